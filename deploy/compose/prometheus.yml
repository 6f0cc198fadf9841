global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [/etc/prometheus/alerts.yml]

scrape_configs:
  - job_name: proctree
    static_configs:
      - targets: [exporter:10137]
        labels:
          instance: localhost:10137 # where a browser finds it, for the links in alerts and dashboards
