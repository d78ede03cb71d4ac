apiVersion: 1
providers:
  - name: fbs
    options: {path: /etc/grafana/dashboards}
