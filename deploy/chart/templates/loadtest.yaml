{{- if .Values.loadtest.enabled }}
{{- $test := .Values.loadtest }}
{{- $tokenSecret := .Values.tokens.enabled | ternary ($test.tokenSecret | default (include "fbs.tokensSecret" .)) "" }}
{{- $hasOwnCa := and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $caSecret := $hasOwnCa | ternary (include "fbs.tlsSecret" .) $test.caSecret -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, so each revision has its own. */}}
  {{- include "fbs.metadata" (list . (print "-loadtest-" .Release.Revision)) | nindent 2 }}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        {{- include "fbs.labels" . | nindent 8 }}
        app.kubernetes.io/component: loadtest
    spec:
      {{- include "fbs.pod" . | nindent 6 }}
      restartPolicy: Never
      {{- $containers := dict "initContainers" (list "health" "--retries=60") }}
      {{- range $list, $args := set $containers "containers" (prepend $test.args "loadtest") }}
      {{ $list }}:
        - name: {{ first $args }}
          {{- include "fbs.container" $ | nindent 10 }}
          args: {{ toJson $args }}
          env:
            - {name: FBS_SERVER, value: "{{ include "fbs.scheme" $ }}://{{ include "fbs.host" $ }}:50051"}
            {{- if $tokenSecret }}
            - {name: FBS_TOKEN_FILE, value: /etc/fbs/token}
            {{- end }}
            {{- if $caSecret }}
            - {name: FBS_CA_CERT, value: /etc/fbs/ca.crt}
            {{- end }}
            {{- if $test.clientCertSecret }}
            - {name: FBS_CLIENT_CERT, value: /etc/fbs/tls.crt}
            - {name: FBS_CLIENT_KEY, value: /etc/fbs/tls.key}
            {{- end }}
          resources: {{ toJson $test.resources }}
          volumeMounts:
            - {name: secrets, mountPath: /etc/fbs, readOnly: true}
      {{- end }}
      volumes:
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              {{- with $tokenSecret }}
              {{- include "fbs.secretFiles" (list . "token" "token") | nindent 14 }}
              {{- end }}
              {{- with $caSecret }}
              {{- include "fbs.secretFiles" (list . "ca.crt" "ca.crt") | nindent 14 }}
              {{- end }}
              {{- with $test.clientCertSecret }}
              {{- include "fbs.secretFiles" (list . "tls.crt" "tls.crt" "tls.key" "tls.key") | nindent 14 }}
              {{- end }}
{{- end }}
