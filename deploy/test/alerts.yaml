# Unit tests of the alerts, for `promtool test rules`. Each has a series that must not fire, or a time before it does.
rule_files: [../chart/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: one replica goes, and then the other
    interval: 1m
    input_series:
      - {series: 'up{job="fbs", instance="a"}', values: 1 0x20}
      - {series: 'up{job="fbs", instance="b"}', values: 1x10 0x10}
      - {series: 'up{job="other", instance="c"}', values: 1x20}
    alert_rule_test:
      - {alertname: FbsReplicaDown, eval_time: 5m}
      - alertname: FbsReplicaDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: fbs, instance: a}
            exp_annotations: {summary: a does not answer.}
      - {alertname: FbsDown, eval_time: 12m}
      - alertname: FbsDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No fbs replica answers.}

  - name: a few jobs fail or are refused, and then many
    interval: 1m
    input_series:
      - {series: 'fbs_jobs_total{job="fbs", outcome="ok"}', values: 0+900x20 18700+700x20}
      - {series: 'fbs_jobs_total{job="fbs", outcome="invalid"}', values: 0+75x20 1500x20}
      - {series: 'fbs_jobs_total{job="fbs", outcome="failed"}', values: 0+5x20 200+100x20}
      - {series: 'fbs_jobs_total{job="fbs", outcome="rejected"}', values: 0+20x20 600+200x20}
    alert_rule_test:
      - {alertname: FbsJobsFailing, eval_time: 20m}
      - {alertname: FbsOverloaded, eval_time: 20m}
      - alertname: FbsJobsFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, job: fbs}
            exp_annotations: {summary: 10% of jobs fail by the server's fault.}
      - alertname: FbsOverloaded
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: fbs}
            exp_annotations: {summary: "20% of jobs are refused. Add replicas, or raise the limit."}

  - name: the backlog counts once, is shared out, and is stuck only when no replica computes
    interval: 1m
    input_series:
      - {series: 'fbs_backlog_work_seconds{job="fbs", instance="a"}', values: 6000x20 14400x30}
      - {series: 'fbs_backlog_work_seconds{job="fbs", instance="b"}', values: 6000x20 14400x30}
      - {series: 'fbs_rotations_total{job="fbs", instance="a"}', values: 0x50}
      - {series: 'fbs_rotations_total{job="fbs", instance="b"}', values: 0+1000x35 35000x15}
    alert_rule_test:
      - {alertname: FbsBacklogLong, eval_time: 35m}
      - {alertname: FbsBacklogStuck, eval_time: 35m}
      - alertname: FbsBacklogLong
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: warning, job: fbs}
            exp_annotations: {summary: The replicas together need 2h 0m 0s for the detached jobs.}
      - alertname: FbsBacklogStuck
        eval_time: 46m
        exp_alerts:
          - exp_labels: {severity: critical, job: fbs}
            exp_annotations: {summary: "Detached jobs wait, and no replica computes."}

  - name: an idle server is not stuck
    interval: 1m
    input_series:
      - {series: 'fbs_backlog_work_seconds{job="fbs"}', values: 0x20}
      - {series: 'fbs_rotations_total{job="fbs"}', values: 5x20}
    alert_rule_test:
      - {alertname: FbsBacklogStuck, eval_time: 20m}

  - name: a short outage passes, and a long one does not
    interval: 1m
    input_series:
      - {series: 'fbs_store_up{job="fbs", instance="a"}', values: 1 0 0 1 0x10}
      - {series: 'fbs_store_up{job="fbs", instance="b"}', values: 1x14}
      - {series: 'fbs_queue_up{job="fbs", instance="a"}', values: 1 0 0 1 0x10}
      - {series: 'fbs_queue_up{job="fbs", instance="b"}', values: 1 0 0 1 0x10}
      - {series: 'fbs_reload_failing{job="fbs", instance="a", files="tls"}', values: 1 1 1 0 1x10}
      - {series: 'fbs_reload_failing{job="fbs", instance="a", files="tokens"}', values: 0x14}
    alert_rule_test:
      - {alertname: FbsStoreDown, eval_time: 2m}
      - {alertname: FbsQueueDown, eval_time: 2m}
      - {alertname: FbsReloadFailing, eval_time: 2m}
      - alertname: FbsStoreDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: fbs}
            exp_annotations: {summary: "Replicas that cannot use the store: 1."}
      - alertname: FbsQueueDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: fbs}
            exp_annotations: {summary: "Replicas that cannot reach the queue: 2."}
      - alertname: FbsReloadFailing
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, job: fbs, instance: a, files: tls}
            exp_annotations: {summary: a cannot read its changed tls files.}

  - name: one failure of the server's is enough, and none of the client's is
    interval: 1m
    input_series:
      - {series: 'fbs_failures_total{job="fbs", reason="unknown_key"}', values: 0+100x50}
      - {series: 'fbs_failures_total{job="fbs", reason="disk_full"}', values: 0x5 1x45}
      - {series: 'fbs_failures_total{job="fbs", reason="stored_key_damaged"}', values: 0x5 1x45}
    alert_rule_test:
      - {alertname: FbsDiskFull, eval_time: 5m}
      - {alertname: FbsDamageOrDefect, eval_time: 5m}
      - alertname: FbsDiskFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: fbs}
            exp_annotations: {summary: The store has no room left.}
      - alertname: FbsDamageOrDefect
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: fbs, reason: stored_key_damaged}
            exp_annotations: {summary: A call failed with stored_key_damaged. The log has the cause.}
      - {alertname: FbsDamageOrDefect, eval_time: 40m}

  - name: keys come and go on one replica
    interval: 1m
    input_series:
      - {series: 'fbs_key_loads_total{job="fbs", instance="a"}', values: 0+12x30}
      - {series: 'fbs_key_loads_total{job="fbs", instance="b"}', values: 0+2x30}
    alert_rule_test:
      - alertname: FbsKeyCacheThrashing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: fbs, instance: a}
            exp_annotations: {summary: a loads 12 keys a minute. Enlarge its key cache.}
