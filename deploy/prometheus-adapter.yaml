# Values for the chart of prometheus-adapter, which gives the autoscaler its two metrics.
rules:
  custom:
    # Capped at the wait past which jobs are refused, so that one long job does not call for every replica.
    - seriesQuery: fbs_queued_work_seconds{namespace!="",pod!=""}
      resources:
        overrides: {namespace: {resource: namespace}, pod: {resource: pod}}
      metricsQuery: max by (<<.GroupBy>>) (avg_over_time(clamp_max(<<.Series>>{<<.LabelMatchers>>}, 5)[1m:5s]))
    # Every replica reports the whole backlog.
    - seriesQuery: fbs_backlog_work_seconds{namespace!="",service!=""}
      resources:
        overrides: {namespace: {resource: namespace}, service: {resource: service}}
      metricsQuery: max by (<<.GroupBy>>) (<<.Series>>{<<.LabelMatchers>>})
