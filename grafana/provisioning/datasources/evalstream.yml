apiVersion: 1
datasources:
  - name: evalstream ClickHouse
    uid: evalstream-clickhouse
    type: grafana-clickhouse-datasource
    access: proxy
    jsonData:
      host: clickhouse
      port: 9000
      protocol: native
      username: analyst
      defaultDatabase: evalstream
    secureJsonData:
      password: $CLICKHOUSE_ANALYST_PASSWORD

  - name: evalstream Prometheus
    uid: evalstream-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    jsonData:
      timeInterval: 15s
