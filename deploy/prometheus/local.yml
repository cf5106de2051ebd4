# For one `evalstream serve` on this machine.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [records.yml, alerts.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: evalstream
    # Where the server has a token:
    # authorization: {credentials_file: /path/to/read_token}
    static_configs:
      - targets: ["127.0.0.1:8321"]
