# Turns on every template and every branch that the defaults leave off.
image: {repository: registry.example/fbs, tag: "1", pullSecrets: [pull]}
memory: {totalMiB: 1048576}
limits: {max-job-work: 100000000, max-wait: 2.5, tenant-max-bytes-in-flight: 1GiB}
store: {url: s3://fbs/a, endpoint: "https://s3.example:9000", credentialsSecret: store, caSecret: store-ca}
queue:
  url: tls://a.example,tls://b.example:4333
  replicas: 3
  credsFileSecret: creds
  caSecret: queue-ca
  clientCertSecret: queue-client
tls: {existingSecret: tls, clientCaSecret: client-ca}
tokens: {existingSecret: tokens}
externalService: {enabled: true, annotations: {a: b}}
networkPolicy:
  clients: [{ipBlock: {cidr: 192.0.2.0/24}}]
  extraEgress: [{ports: [{port: 443}]}]
autoscaling: {enabled: true, queuedSeconds: 0.5}
monitoring: {serviceMonitor: true, alerts: true, dashboard: true, labels: {release: prometheus}}
loadtest: {enabled: true, tokenSecret: token, caSecret: ca, clientCertSecret: client}
serviceAccount: {annotations: {a: b}}
extraArgs: [--simd=avx2]
extraEnv: [{name: A, value: b}]
podAnnotations: {a: b}
podLabels: {a: b}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, preference: {matchExpressions: [{key: fast, operator: Exists}]}}
priorityClassName: high
