{{- /* Refuses settings that cannot work together. The schema checks each by itself. */ -}}
{{- with .Values }}
{{- $isShared := and .store.url .queue.url }}
{{- $isInsecure := has "--insecure" .extraArgs }}
{{- $neededMiB := include "fbs.neededMiB" $ | int }}
{{- $request := toString .cpuRequest }}
{{- $requestedCores := divf (trimSuffix "m" $request | float64) (hasSuffix "m" $request | ternary 1000 1) }}

{{- if regexMatch "^[a-z][-a-z0-9]*$" (include "fbs.name" $) | not }}
  {{- fail "the release's name becomes a Service's, so it must start with a letter and have no dot" }}
{{- else if gt $requestedCores (float64 .cores) }}
  {{- fail "cpuRequest is above cores, which is the limit" }}
{{- else if and (gt (int .replicas) 1) (not $isShared) }}
  {{- fail "more than one replica needs both store.url and queue.url" }}
{{- else if and .autoscaling.enabled (not $isShared) }}
  {{- fail "autoscaling needs both store.url and queue.url" }}
{{- else if and .queue.url (not .store.url) }}
  {{- fail "queue.url needs store.url: the queue holds only references to the store" }}
{{- else if and (or .store.endpoint .store.credentialsSecret .store.caSecret) (not .store.url) }}
  {{- fail "store.endpoint, store.credentialsSecret and store.caSecret need store.url" }}
{{- else if and (omit .queue "replicas" | values | compact) (not .queue.url) }}
  {{- fail "the other settings of queue need queue.url" }}
{{- else if and .queue.url (not .queue.name) (gt (len (include "fbs.job" $)) 63) }}
  {{- fail "set queue.name: NAMESPACE-NAME is past its limit of 63 characters" }}
{{- else if and .queue.credentialsSecret .queue.credsFileSecret }}
  {{- fail "queue.credentialsSecret and queue.credsFileSecret are two ways to log in; give one" }}
{{- else if and .store.url .store.volume.existingClaim }}
  {{- fail "store.url and store.volume.existingClaim name two stores; give one" }}
{{- else if and .store.endpoint (not .store.credentialsSecret) }}
  {{- fail "store.endpoint needs store.credentialsSecret" }}
{{- else if gt (int .autoscaling.minReplicas) (int .autoscaling.maxReplicas) }}
  {{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas" }}
{{- else if and .memory.totalMiB (lt (int .memory.totalMiB) $neededMiB) }}
  {{- fail (printf "memory.totalMiB is %d, and the key cache, jobs and uploads need %d" (int .memory.totalMiB) $neededMiB) }}
{{- end }}

{{- /* A rolling update would run the lone replica beside the new ones, and even start more like it. */}}
{{- $running := lookup "apps/v1" "Deployment" $.Release.Namespace (include "fbs.name" $) }}
{{- if and .queue.url (eq (dig "spec" "strategy" "type" "" $running) "Recreate") }}
  {{- $command := printf "kubectl -n %s delete deployment %s" $.Release.Namespace (include "fbs.name" $) }}
  {{- fail (print "before adding queue.url, stop the lone replica, whose store stays: " $command) }}
{{- end }}

{{- if and (not .tls.enabled) (or .tls.existingSecret .tls.clientCaSecret .tls.extraNames) }}
  {{- fail "tls.existingSecret, tls.clientCaSecret and tls.extraNames need tls.enabled" }}
{{- else if and .tls.existingSecret .tls.extraNames }}
  {{- fail "tls.extraNames is for the chart's own certificate, and tls.existingSecret replaces that" }}
{{- else if and (not .tokens.enabled) (or .tokens.existingSecret (keys .limits | join " " | contains "tenant-")) }}
  {{- fail "tokens.existingSecret and the limits on each tenant need tokens.enabled" }}
{{- else if not (or $isInsecure (and .tls.enabled (or .tokens.enabled .tls.clientCaSecret))) }}
  {{- fail "the server needs tls.enabled, and tokens.enabled or tls.clientCaSecret, unless you put --insecure in extraArgs" }}
{{- else if and .externalService.enabled .networkPolicy.enabled (not .networkPolicy.clients) }}
  {{- fail "externalService needs networkPolicy.clients, or the policy would keep its callers out" }}
{{- else if and .monitoring.alerts (not .monitoring.serviceMonitor) }}
  {{- fail "monitoring.alerts needs monitoring.serviceMonitor, whose labels the alerts select" }}
{{- else if and .loadtest.enabled .tokens.existingSecret (not .loadtest.tokenSecret) }}
  {{- fail "with tokens.existingSecret, loadtest needs loadtest.tokenSecret" }}
{{- else if and .loadtest.enabled .tls.clientCaSecret (not .loadtest.clientCertSecret) }}
  {{- fail "with tls.clientCaSecret, loadtest needs loadtest.clientCertSecret" }}
{{- end }}
{{- end }}
