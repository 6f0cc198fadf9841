global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: proctree # ProctreeExporterDown looks for this word in the job's name
    static_configs:
      - targets: [localhost:10137]
