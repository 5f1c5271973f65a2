global:
  scrape_interval: 1s

scrape_configs:
  - job_name: shop
    static_configs:
      - targets: ["127.0.0.1:9101"]
  # Nothing listens there, and the calendar says that this job is in maintenance.
  - job_name: staging
    static_configs:
      - targets: ["127.0.0.1:9102"]

remote_write:
  - url: http://127.0.0.1:9100/inputs/metrics
