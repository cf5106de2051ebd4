# For docker-compose.yml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [records.yml, alerts.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: evalstream
    authorization:
      credentials_file: /run/secrets/read_token
    # Docker's DNS answers a service's name with the address of each of its replicas.
    dns_sd_configs:
      - names: [server, sample-worker, judge-worker]
        type: A
        port: 8321
        refresh_interval: 10s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
