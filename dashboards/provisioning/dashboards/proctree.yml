apiVersion: 1
providers:
  - name: proctree
    type: file
    folder: Process trees
    options:
      path: /etc/grafana/dashboards/proctree # where fleet.json and host.json are
