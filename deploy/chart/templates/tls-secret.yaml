{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $name := include "fbs.name" . }}
{{- $host := include "fbs.host" . }}
{{- $names := list $name (trimSuffix ".svc" $host) $host (print $host "." .Values.clusterDomain) "localhost" }}
{{- $names = concat $names .Values.tls.extraNames }}
{{- $old := lookup "v1" "Secret" .Release.Namespace (include "fbs.tlsSecret" .) }}
{{- $data := $old.data }}

{{- /* The authority always stays. The certificate is made anew only when its names change. */}}
{{- if ne (dig "metadata" "annotations" "fbs/names" "" $old) (join "," $names) }}
  {{- $ca := "" }}
  {{- if $data }}
    {{- $ca = buildCustomCert (get $data "ca.crt") (get $data "ca.key") }}
  {{- else }}
    {{- $ca = genCA (print $name "-ca") 3650 }}
  {{- end }}
  {{- $cert := genSignedCert $name (list "127.0.0.1") $names 3650 $ca }}
  {{- $data = dict "ca.crt" (b64enc $ca.Cert) "ca.key" (b64enc $ca.Key) }}
  {{- $data = merge $data (dict "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key)) }}
{{- end -}}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "fbs.metadata" (list . "-tls") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    fbs/names: {{ join "," $names | quote }}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
