route:
  receiver: pager
  group_by: [alertname]
  group_wait: 1s
  group_interval: 2s

receivers:
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:9101/
