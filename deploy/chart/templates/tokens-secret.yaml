{{- /* A hook, made only when it is missing, so that no upgrade or rollback brings a revoked token back. */}}
{{- if and .Values.tokens.enabled (not .Values.tokens.existingSecret) }}
{{- if not (lookup "v1" "Secret" .Release.Namespace (include "fbs.tokensSecret" .)) }}
{{- $token := print "fbs_" (randBytes 32 | sha256sum) -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "fbs.metadata" (list . "-tokens") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
data:
  token: {{ b64enc $token }}
  tokens: {{ printf "sha256:%s %s %s\n" (sha256sum $token) .Values.tokens.firstTenant (now | unixEpoch) | b64enc }}
{{- end }}
{{- end }}
