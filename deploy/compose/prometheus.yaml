global: {scrape_interval: 5s, evaluation_interval: 5s}
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: fbs
    static_configs:
      - targets: ["fbs-1:9464", "fbs-2:9464"]
