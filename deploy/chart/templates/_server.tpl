{{/* The settings of `fbs serve`: its arguments, its variables and the files under /etc/fbs. */}}

{{- define "fbs.args" -}}
{{- with .Values -}}
- serve
- --log={{ .log }}
- --drain-delay={{ int .drain.delaySeconds }}s
- --drain-timeout={{ int .drain.timeoutSeconds }}s
- --key-cache-bytes={{ int .memory.keyCacheMiB }}MiB
- --max-bytes-in-flight={{ int .memory.jobsMiB }}MiB
- --max-uploads={{ int .memory.uploads }}
{{- if .tokens.enabled }}
- --tokens=/etc/fbs/tokens
{{- if not (hasKey .limits "tenant-max-bytes-in-flight") }}
- --tenant-max-bytes-in-flight={{ div .memory.jobsMiB 2 }}MiB
{{- end }}
{{- end }}
{{- if .tls.enabled }}
- --tls-cert=/etc/fbs/tls.crt
- --tls-key=/etc/fbs/tls.key
{{- end }}
{{- if .tls.clientCaSecret }}
- --tls-client-ca=/etc/fbs/client-ca.crt
{{- end }}
{{- with .store.url }}
- {{ print "--store=" . | quote }}
{{- end }}
{{- if .store.caSecret }}
- --store-ca-cert=/etc/fbs/store-ca.crt
{{- end }}
{{- with .queue }}
{{- if .url }}
- {{ print "--queue=" .url | quote }}
- --queue-name={{ .name | default (include "fbs.job" $ | replace "/" "-") }}
- --queue-replicas={{ int .replicas }}
{{- end }}
{{- if .credsFileSecret }}
- --queue-credentials=/etc/fbs/nats.creds
{{- end }}
{{- if .caSecret }}
- --queue-ca-cert=/etc/fbs/queue-ca.crt
{{- end }}
{{- if .clientCertSecret }}
- --queue-client-cert=/etc/fbs/queue.crt
- --queue-client-key=/etc/fbs/queue.key
{{- end }}
{{- end }}
{{- range $flag, $value := .limits }}
{{- /* As JSON, because a large number would print as 1e+08. */}}
- {{ printf "--%s=%s" $flag (toJson $value | trimAll "\"") | quote }}
{{- end }}
{{- range .extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "fbs.env" -}}
{{- with .Values.store }}
{{- if .url }}
- {name: AWS_REGION, value: {{ quote .region }}}
{{- end }}
{{- with .endpoint }}
- {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "fbs.secrets" -}}
{{- if .Values.tls.enabled }}
{{ include "fbs.secretFiles" (list (include "fbs.tlsSecret" .) "tls.crt" "tls.crt" "tls.key" "tls.key") }}
{{- end }}
{{- if .Values.tokens.enabled }}
{{ include "fbs.secretFiles" (list (include "fbs.tokensSecret" .) "tokens" "tokens") }}
{{- end }}
{{- with .Values.tls.clientCaSecret }}
{{ include "fbs.secretFiles" (list . "ca.crt" "client-ca.crt") }}
{{- end }}
{{- with .Values.store.caSecret }}
{{ include "fbs.secretFiles" (list . "ca.crt" "store-ca.crt") }}
{{- end }}
{{- with .Values.queue.caSecret }}
{{ include "fbs.secretFiles" (list . "ca.crt" "queue-ca.crt") }}
{{- end }}
{{- with .Values.queue.credsFileSecret }}
{{ include "fbs.secretFiles" (list . "nats.creds" "nats.creds") }}
{{- end }}
{{- with .Values.queue.clientCertSecret }}
{{ include "fbs.secretFiles" (list . "tls.crt" "queue.crt" "tls.key" "queue.key") }}
{{- end }}
{{- end }}
