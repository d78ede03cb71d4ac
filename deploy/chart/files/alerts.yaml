# The chart puts its release's own job in place of each `job` matcher.
groups:
  - name: fbs
    rules:
      - alert: FbsDown
        expr: absent(up{job="fbs"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No fbs replica answers.
      - alert: FbsReplicaDown
        expr: up{job="fbs"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: FbsJobsFailing
        expr: |
          sum by (job) (rate(fbs_jobs_total{job="fbs", outcome="failed"}[5m]))
            / sum by (job) (rate(fbs_jobs_total{job="fbs"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of jobs fail by the server's fault."
      - alert: FbsOverloaded
        expr: |
          sum by (job) (rate(fbs_jobs_total{job="fbs", outcome="rejected"}[5m]))
            / sum by (job) (rate(fbs_jobs_total{job="fbs"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of jobs are refused. Add replicas, or raise the limit."
      - alert: FbsBacklogLong
        expr: |
          max by (job) (fbs_backlog_work_seconds{job="fbs"})
            / count by (job) (fbs_backlog_work_seconds{job="fbs"}) > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The replicas together need {{ $value | humanizeDuration }} for the detached jobs."
      - alert: FbsBacklogStuck
        expr: |
          max by (job) (fbs_backlog_work_seconds{job="fbs"}) > 0
            and sum by (job) (rate(fbs_rotations_total{job="fbs"}[5m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Detached jobs wait, and no replica computes.
      - alert: FbsStoreDown
        expr: count by (job) (fbs_store_up{job="fbs"} == 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Replicas that cannot use the store: {{ $value }}."
      - alert: FbsQueueDown
        expr: count by (job) (fbs_queue_up{job="fbs"} == 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Replicas that cannot reach the queue: {{ $value }}."
      - alert: FbsDiskFull
        expr: sum by (job) (increase(fbs_failures_total{job="fbs", reason="disk_full"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The store has no room left.
      - alert: FbsDamageOrDefect
        expr: |
          sum by (job, reason) (
            increase(fbs_failures_total{job="fbs", reason=~"stored_key_damaged|stored_job_damaged|internal"}[30m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "A call failed with {{ $labels.reason }}. The log has the cause."
      - alert: FbsKeyCacheThrashing
        expr: rate(fbs_key_loads_total{job="fbs"}[10m]) * 60 > 6
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} loads {{ $value | humanize }} keys a minute. Enlarge its key cache."
      - alert: FbsReloadFailing
        expr: fbs_reload_failing{job="fbs"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read its changed {{ $labels.files }} files."
