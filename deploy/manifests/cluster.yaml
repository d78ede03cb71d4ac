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
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53}
        - {port: 443}
        - {port: 4222}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fbs
  namespace: "fbs"
  labels:
    app.kubernetes.io/name: fbs
    app.kubernetes.io/instance: "fbs"
spec:
  maxUnavailable: 10%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: fbs
      app.kubernetes.io/instance: "fbs"
      app.kubernetes.io/component: server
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
  replicas: 3
  # Lets clients find a new replica before an old one goes.
  minReadySeconds: 10
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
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
            - "--store=s3://my-bucket/fbs"
            - "--queue=nats://nats:4222"
            - --queue-name=fbs-fbs
            - --queue-replicas=1
          env:
            - name: AWS_REGION
              value: us-east-1
          envFrom:
            - secretRef: {name: "fbs-store"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          resources:
            requests: {cpu: "4", memory: 3072Mi}
            limits: {cpu: "4", memory: 3072Mi}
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
          emptyDir: {}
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
