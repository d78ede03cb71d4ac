{{- if .Values.autoscaling.enabled -}}
# CPU is no guide: it is at 100 % whenever there is any job.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "fbs.metadata" (list . "") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "fbs.name" . }}}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: Pods
      pods:
        metric: {name: fbs_queued_work_seconds}
        target: {type: AverageValue, averageValue: {{ mulf .Values.autoscaling.queuedSeconds 1000 | int }}m}
    - type: Object
      object:
        describedObject: {apiVersion: v1, kind: Service, name: {{ include "fbs.name" . }}}
        metric: {name: fbs_backlog_work_seconds}
        target: {type: AverageValue, averageValue: "{{ int .Values.autoscaling.backlogSeconds }}"}
  behavior:
    # Each new replica loads its keys from the store, so they come and go by degrees.
    scaleUp:
      policies: [{type: Percent, value: 100, periodSeconds: 60}]
    scaleDown:
      policies: [{type: Percent, value: 25, periodSeconds: 60}]
{{- end }}
