{{/* Short enough for the suffixes that other names add. */}}
{{- define "fbs.name" -}}
{{- contains "fbs" .Release.Name | ternary .Release.Name (print .Release.Name "-fbs") | trunc 47 | trimSuffix "-" -}}
{{- end }}

{{- define "fbs.host" -}}
{{ include "fbs.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "fbs.scheme" -}}
{{ .Values.tls.enabled | ternary "https" "http" }}
{{- end }}

{{- define "fbs.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "fbs.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (print (include "fbs.name" .) "-tls") }}
{{- end }}

{{- define "fbs.tokensSecret" -}}
{{ .Values.tokens.existingSecret | default (print (include "fbs.name" .) "-tokens") }}
{{- end }}

{{/* The `job` label of this release's metrics. */}}
{{- define "fbs.job" -}}
{{ .Release.Namespace }}/{{ include "fbs.name" . }}
{{- end }}

{{- define "fbs.labels" -}}
app.kubernetes.io/name: fbs
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "fbs.serverLabels" -}}
{{ include "fbs.labels" . }}
app.kubernetes.io/component: server
{{- end }}

{{/* Takes the root and a suffix for the name. It ends inside `labels`, so that a caller can add more. */}}
{{- define "fbs.metadata" -}}
{{- $root := first . -}}
name: {{ include "fbs.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "fbs.labels" $root | nindent 2 }}
{{- end }}

{{/* The largest key is 123 MiB while it is uploaded or loaded, and the rest of the process takes under 256. */}}
{{- define "fbs.neededMiB" -}}
{{- with .Values.memory -}}
{{ add .keyCacheMiB .jobsMiB (mul (add .uploads 2) 128) 256 }}
{{- end }}
{{- end }}

{{/* Takes a URL and the port that it has if it names none. */}}
{{- define "fbs.port" -}}
{{ first . | regexFind ":[0-9]+/?$" | trimAll ":/" | default (last .) }}
{{- end }}

{{/* What the `restricted` pod security level asks, and where pods may run. */}}
{{- define "fbs.pod" -}}
serviceAccountName: {{ include "fbs.name" . }}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $name, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ dict $name $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "fbs.container" -}}
image: {{ include "fbs.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes a Secret's name, then pairs of a key and its file's name: one source of a projected volume. */}}
{{- define "fbs.secretFiles" -}}
- secret:
    name: {{ first . | quote }}
    items:
      {{- range rest . | chunk 2 }}
      - {key: {{ first . }}, path: {{ last . }}}
      {{- end }}
{{- end }}
