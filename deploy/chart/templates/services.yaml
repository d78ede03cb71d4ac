# Headless, so that a client sees each replica's address and balances over them.
apiVersion: v1
kind: Service
metadata:
  {{- include "fbs.metadata" (list . "") | nindent 2 }}
    app.kubernetes.io/component: server
spec:
  clusterIP: None
  selector:
    {{- include "fbs.serverLabels" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ .Values.tls.enabled | ternary "tls" "grpc" }}}
    - {name: metrics, port: 9464, targetPort: metrics}
{{- if .Values.externalService.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "fbs.metadata" (list . "-external") | nindent 2 }}
  annotations: {{ toJson .Values.externalService.annotations }}
spec:
  type: {{ .Values.externalService.type }}
  selector:
    {{- include "fbs.serverLabels" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
{{- end }}
