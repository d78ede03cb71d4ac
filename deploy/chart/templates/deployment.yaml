{{- $values := .Values -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fbs.metadata" (list . "") | nindent 2 }}
spec:
  {{- if not $values.autoscaling.enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  {{- if $values.queue.url }}
  # Lets clients find a new replica before an old one goes.
  minReadySeconds: 10
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  {{- else }}
  # Without a shared queue, two servers must never have one store.
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels:
      {{- include "fbs.serverLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "fbs.serverLabels" . | fromYaml) $values.podLabels | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "fbs.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $values.drain.delaySeconds $values.drain.timeoutSeconds 10 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "fbs.serverLabels" . | nindent 14 }}
      containers:
        - name: fbs
          {{- include "fbs.container" . | nindent 10 }}
          args:
            {{- include "fbs.args" . | nindent 12 }}
          {{- with concat (include "fbs.env" . | fromYamlArray) $values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with list $values.store.credentialsSecret $values.queue.credentialsSecret | compact | uniq }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          resources:
            {{- $memory := $values.memory.totalMiB | default (include "fbs.neededMiB" .) | int }}
            requests: {cpu: "{{ $values.cpuRequest | default $values.cores }}", memory: {{ $memory }}Mi}
            limits: {cpu: "{{ $values.cores }}", memory: {{ $memory }}Mi}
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
          {{- if $values.store.url }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ $values.store.volume.existingClaim | default (include "fbs.name" .) | quote }}
          {{- end }}
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              {{- include "fbs.secrets" . | trim | default "[]" | nindent 14 }}
