{{- if .Values.networkPolicy.enabled }}
{{- $ports := list }}
{{- with .Values.store }}
{{- if .url }}
  {{- $ports = append $ports (include "fbs.port" (list .endpoint (hasPrefix "http:" .endpoint | ternary 80 443))) }}
{{- end }}
{{- end }}
{{- range splitList "," .Values.queue.url | compact }}
  {{- $ports = append $ports (include "fbs.port" (list . 4222)) }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "fbs.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "fbs.serverLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 50051}]
      from:
        {{- prepend .Values.networkPolicy.clients (dict "podSelector" dict) | toYaml | nindent 8 }}
    - ports: [{port: 9464}]
      from:
        {{- toYaml .Values.networkPolicy.scrapers | nindent 8 }}
  {{- if or $ports .Values.networkPolicy.extraEgress }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53}
        {{- range $ports | uniq }}
        - {port: {{ . }}}
        {{- end }}
    {{- with .Values.networkPolicy.extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- end }}
{{- end }}
