# The defaults give one replica with a volume, a certificate and a first token. See docs/kubernetes.md.

image:
  # Where you pushed the image that deploy/Dockerfile builds.
  repository: fbs
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# More than one needs store.url and queue.url.
replicas: 1

# Each replica's CPU limit, and so its number of workers.
cores: 1
# Default: all of those. Less, such as 500m, lets replicas share cores.
cpuRequest: ""

# Each replica's memory request and limit follow from these: see docs/sizing.md.
memory:
  # A default key takes 224 MiB.
  keyCacheMiB: 1024
  # For the inputs and working values of jobs. One tenant may have half.
  jobsMiB: 1024
  # Key uploads at one time.
  uploads: 4
  # Default: the sum that those need. A smaller one is refused.
  totalMiB: null

# The other limits of `fbs serve`, by the names of their flags, such as {max-wait: 10s, tenant-max-keys: 5}.
limits: {}
log: info

store:
  # s3://BUCKET[/PREFIX]. Without it, the store is a folder on a volume.
  url: ""
  # For a store other than AWS's: https://HOST[:PORT].
  endpoint: ""
  region: us-east-1
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Leave it out for a workload identity.
  credentialsSecret: ""
  # A Secret whose ca.crt signed the store's certificate, if no public authority did.
  caSecret: ""
  volume:
    # The default limits allow 26 GB of keys and 64 GiB of jobs. For less, lower max-keys and max-stored-job-bytes.
    size: 100Gi
    # Default: the cluster's.
    storageClass: ""
    existingClaim: ""

queue:
  # nats://HOST[:PORT] or tls://HOST[:PORT], or several with commas. Without it, the queue is inside the replica.
  url: ""
  # The stream's name, which no other store may use. Default: NAMESPACE-NAME.
  name: ""
  # The copies that NATS keeps of the stream: 3 on a cluster.
  replicas: 1
  # A Secret with FBS_QUEUE_USER and FBS_QUEUE_PASSWORD, or with FBS_QUEUE_TOKEN.
  credentialsSecret: ""
  # A Secret whose key `nats.creds` is a NATS credentials file.
  credsFileSecret: ""
  # A Secret whose ca.crt signed the certificate of NATS, and one with a client's tls.crt and tls.key.
  caSecret: ""
  clientCertSecret: ""

tls:
  enabled: true
  # A Secret with tls.crt and tls.key, such as cert-manager makes. Default: the chart makes one.
  existingSecret: ""
  # More DNS names for the chart's certificate.
  extraNames: []
  # A Secret whose ca.crt must have signed each client's certificate.
  clientCaSecret: ""

tokens:
  enabled: true
  # A Secret whose key `tokens` is a file from `fbs token create`. Default: the chart makes one.
  existingSecret: ""
  # The tenant of the token that the chart makes.
  firstTenant: default

# The pod's grace period is the sum of these, and 10 seconds.
drain:
  # How long a stopping replica still takes calls, while DNS forgets it.
  delaySeconds: 5
  # How long it then gives the calls in progress.
  timeoutSeconds: 25

# A second Service, for clients outside the cluster. It needs networkPolicy.clients.
externalService:
  enabled: false
  type: LoadBalancer
  annotations: {}

# Made when there can be more than one replica.
disruptionBudget:
  maxUnavailable: 10%

networkPolicy:
  enabled: true
  # Peers that may call fbs, besides the pods of its own namespace.
  clients: []
  # Peers that may read the metrics.
  scrapers:
    - namespaceSelector: {}
  # Egress rules besides DNS and the ports in the URLs of the store and the queue. A workload identity needs
  # one. So does a Service that maps its port to another, as a policy sees the pod's: [{ports: [{port: 9000}]}].
  extraEgress: []

# Needs prometheus-adapter with deploy/prometheus-adapter.yaml. It takes the place of `replicas`.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # The seconds of queued work to aim at on each replica, for attached and for detached jobs.
  queuedSeconds: 1
  backlogSeconds: 120

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # The labels by which your Prometheus selects them.
  labels: {}
  # A ConfigMap for the dashboard sidecar of Grafana's chart.
  dashboard: false

# Runs `fbs loadtest` as a Job, at each install or upgrade.
loadtest:
  enabled: false
  args: [--op=add, --type=u8, --rate=5, --duration=30s]
  # A Secret whose key `token` has a token a line. Default: the chart's first token.
  tokenSecret: ""
  # A Secret whose ca.crt signed the certificate of tls.existingSecret, if no public authority did.
  caSecret: ""
  # A Secret with tls.crt and tls.key, for tls.clientCaSecret.
  clientCertSecret: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 1Gi}

serviceAccount:
  annotations: {}
clusterDomain: cluster.local
# More arguments and variables for `fbs serve`.
extraArgs: []
extraEnv: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
