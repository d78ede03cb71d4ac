# Made by deploy/render-manifests. See docs/kubernetes.md for the Secrets that it needs.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fbs
  namespace: "fbs"
  labels:
    app.kubernetes.io/name: fbs
    app.kubernetes.io/instance: "fbs"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: fbs
      app.kubernetes.io/instance: "fbs"
      app.kubernetes.io/component: server
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 50051}]
      from:
        - podSelector: {}
    - ports: [{port: 9464}]
      from:
        - namespaceSelector: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fbs
  namespace: "fbs"
  labels:
    app.kubernetes.io/name: fbs
    app.kubernetes.io/instance: "fbs"
automountServiceAccountToken: false
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: fbs
  namespace: "fbs"
  labels:
    app.kubernetes.io/name: fbs
    app.kubernetes.io/instance: "fbs"
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 100Gi}
---
# Headless, so that a client sees each replica's address and balances over them.
apiVersion: v1
kind: Service
metadata:
  name: fbs
  namespace: "fbs"
  labels:
    app.kubernetes.io/name: fbs
    app.kubernetes.io/instance: "fbs"
    app.kubernetes.io/component: server
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: fbs
    app.kubernetes.io/instance: "fbs"
    app.kubernetes.io/component: server
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: tls}
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fbs
  namespace: "fbs"
  labels:
    app.kubernetes.io/name: fbs
    app.kubernetes.io/instance: "fbs"
spec:
  replicas: 1
  # Without a shared queue, two servers must never have one store.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: fbs
      app.kubernetes.io/instance: "fbs"
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/component: server
        app.kubernetes.io/instance: fbs
        app.kubernetes.io/name: fbs
    spec:
      serviceAccountName: fbs
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: fbs
              app.kubernetes.io/instance: "fbs"
              app.kubernetes.io/component: server
      containers:
        - name: fbs
          image: "fbs:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - serve
            - --log=info
            - --drain-delay=5s
            - --drain-timeout=25s
            - --key-cache-bytes=1024MiB
            - --max-bytes-in-flight=1024MiB
            - --max-uploads=4
            - --tokens=/etc/fbs/tokens
            - --tenant-max-bytes-in-flight=512MiB
            - --tls-cert=/etc/fbs/tls.crt
            - --tls-key=/etc/fbs/tls.key
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          resources:
            requests: {cpu: "1", memory: 3072Mi}
            limits: {cpu: "1", memory: 3072Mi}
          # At its start a replica reads the record of every stored job.
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: data, mountPath: /var/lib/fbs}
            - {name: secrets, mountPath: /etc/fbs, readOnly: true}
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: "fbs"
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret:
                  name: "fbs-tls"
                  items:
                    - {key: tls.crt, path: tls.crt}
                    - {key: tls.key, path: tls.key}
              - secret:
                  name: "fbs-tokens"
                  items:
                    - {key: tokens, path: tokens}
