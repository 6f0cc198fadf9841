apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL # from Grafana's environment
    jsonData:
      timeInterval: 15s # the scrape interval, from which $__rate_interval follows
