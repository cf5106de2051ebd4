# deploy/make-env && docker compose up --build --detach      (docs/deployment.md)
name: evalstream

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "3"}

x-image: &image
  build: {context: ., dockerfile: deploy/Dockerfile}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# A variable with no value here is passed on from .env if it is set there.
x-models: &models
  ANTHROPIC_API_KEY:
  ANTHROPIC_BASE_URL:
  OPENAI_API_KEY:
  OPENAI_BASE_URL:
  EVALSTREAM_JUDGE_MODEL:
  EVALSTREAM_JUDGE_CONCURRENCY:
  EVALSTREAM_PRICES:

x-settings: &settings
  EVALSTREAM_HOST: 0.0.0.0
  EVALSTREAM_PORT: "8321"
  EVALSTREAM_KAFKA: kafka:19092
  EVALSTREAM_CLICKHOUSE: http://evalstream:${CLICKHOUSE_PASSWORD:?run deploy/make-env}@clickhouse:8123/evalstream
  EVALSTREAM_TOKEN: ${EVALSTREAM_TOKEN:?run deploy/make-env}
  EVALSTREAM_READ_TOKEN: ${EVALSTREAM_READ_TOKEN:?run deploy/make-env}
  EVALSTREAM_MASK:
  EVALSTREAM_RETENTION_DAYS:

x-evalstream: &evalstream
  <<: [*service, *image]
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8321/healthz', timeout=8)"]
    interval: 10s
    timeout: 10s
    start_period: 60s
  depends_on:
    clickhouse: {condition: service_healthy}
    topics: {condition: service_completed_successfully}

services:
  server:
    <<: *evalstream
    command: [serve]
    environment:
      <<: [*settings, *models]
      EVALSTREAM_INGEST_TOKEN: ${EVALSTREAM_INGEST_TOKEN:?run deploy/make-env}
      EVALSTREAM_PUBLIC_URL: ${EVALSTREAM_PUBLIC_URL:-http://localhost:8321}
    ports: ["127.0.0.1:8321:8321"]

  sample-worker:
    <<: *evalstream
    command: [worker, --role, sample]
    environment: *settings
    deploy: {replicas: "${SAMPLE_WORKERS:-1}"}

  judge-worker:
    <<: *evalstream
    command: [worker, --role, judge]
    environment:
      <<: [*settings, *models]
    deploy: {replicas: "${JUDGE_WORKERS:-1}"}

  demo:
    <<: *image
    profiles: [demo]
    command: [demo, --into, "http://server:8321"]
    environment:
      <<: *models
      EVALSTREAM_TOKEN: ${EVALSTREAM_TOKEN:?run deploy/make-env}
    depends_on:
      server: {condition: service_healthy}
      sample-worker: {condition: service_healthy}

  kafka:
    <<: *service
    image: &kafka apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 20s
      timeout: 20s
      start_period: 60s

  # The source topic holds unmasked text, so it is kept for three days. The workers make the judge topic.
  topics:
    image: *kafka
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: >-
      --bootstrap-server kafka:19092 --create --if-not-exists --topic conversation-completed --partitions 12
      --config retention.ms=259200000 --config segment.ms=21600000 --config max.message.bytes=17825792
    depends_on:
      kafka: {condition: service_healthy}

  clickhouse:
    <<: *service
    image: clickhouse/clickhouse-server:26.8.34.13
    environment:
      CLICKHOUSE_USER: evalstream
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?run deploy/make-env}
      CLICKHOUSE_ANALYST_PASSWORD: ${CLICKHOUSE_ANALYST_PASSWORD:?run deploy/make-env}
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./deploy/clickhouse/server.xml:/etc/clickhouse-server/config.d/evalstream.xml:ro
      - ./deploy/clickhouse/analyst.xml:/etc/clickhouse-server/users.d/analyst.xml:ro
    ports: ["127.0.0.1:8123:8123"]
    ulimits:
      nofile: 262144
    stop_grace_period: 60s
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8123/ping"]
      interval: 5s
      start_period: 60s

  prometheus:
    <<: *service
    image: prom/prometheus:v3.15.1
    command:
      - --config.file=/etc/prometheus/evalstream/compose.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=35d
    volumes: ["prometheus:/prometheus", "./deploy/prometheus:/etc/prometheus/evalstream:ro"]
    secrets: [read_token]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/evalstream/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes: ["alertmanager:/alertmanager", "./deploy/alertmanager:/etc/alertmanager/evalstream:ro"]
    configs:
      - {source: slack_webhook_url, target: /run/secrets/slack_webhook_url}
    ports: ["127.0.0.1:9093:9093"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]
      interval: 10s

  grafana:
    <<: *service
    image: grafana/grafana:13.2.5
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/make-env}
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource@4.23.4
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/evalstream-quality.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      CLICKHOUSE_ANALYST_PASSWORD: ${CLICKHOUSE_ANALYST_PASSWORD:?run deploy/make-env}
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 120s

secrets:
  read_token: {environment: EVALSTREAM_READ_TOKEN}

# A config, since a secret may not be unset.
configs:
  slack_webhook_url: {content: "${SLACK_WEBHOOK_URL:-set-SLACK_WEBHOOK_URL-in-.env}"}

volumes:
  kafka:
  clickhouse:
  prometheus:
  alertmanager:
  grafana:
