"""Every Prometheus metric. Label values come from the catalog or a closed list, never from an event."""

from prometheus_client import Counter, Gauge, Histogram

DASHBOARD = ("resource_type", "resource_id", "dashboard")

EVENTS = Counter("evalstream_events", "Events by what became of them.", (*DASHBOARD, "outcome"))
DRAFT_EVENTS = Counter(
    "evalstream_draft_events", "Live events from a draft.", ("resource_type", "resource_id")
)
RUNS = Counter("evalstream_runs", "Finished runs by verdict.", (*DASHBOARD, "verdict"))
RESULTS = Counter("evalstream_results", "Check results by verdict.", (*DASHBOARD, "check", "verdict"))
MAX_FAILURE_RATE = Gauge("evalstream_max_failure_rate", "A dashboard's own alert threshold.", DASHBOARD)
PENDING_RUNS = Gauge("evalstream_pending_runs", "Runs that wait for a judge.", DASHBOARD)
PENDING_SECONDS = Gauge("evalstream_pending_age_seconds", "How long the oldest has waited.", DASHBOARD)
BUDGET = Gauge("evalstream_daily_budget_usd", "What a resource may spend in a UTC day.", DASHBOARD[:2])
SPENT_TODAY = Gauge("evalstream_spent_today_usd", "What it has spent, by all workers.", DASHBOARD[:2])
STORE_ERRORS = Counter("evalstream_store_errors", "Failed ClickHouse calls.")
CONSUMER_LAG = Gauge("evalstream_consumer_lag", "Kafka records not yet finished.", ("stage", "partition"))
STAGE_UP = Gauge("evalstream_stage_up", "1 while a stage that reads Kafka is getting on.", ("stage",))
STAGE_NEEDED = Gauge(
    "evalstream_stage_needed", "1 for a stage that the server leaves to workers.", ("stage",)
)
SERVER = Gauge("evalstream_server_info", "Always 1. Alerts and Grafana link to its address.", ("url",))

MODEL_REQUESTS = Counter(
    "evalstream_model_requests", "Model requests by how they ended.", ("model", "outcome")
)
MODEL_SECONDS = Histogram(
    "evalstream_model_request_seconds",
    "How long model requests take.",
    ("model",),
    buckets=(0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120),
)
MODEL_TOKENS = Counter("evalstream_model_tokens", "Tokens billed, by kind.", ("model", "kind"))
MODEL_USD = Counter("evalstream_model_spend_usd", "Dollars spent on models.", ("model", "purpose"))
MODEL_STATE = Gauge("evalstream_model_state", "1 for the state that a model is in.", ("model", "state"))
MODEL_IN_FLIGHT = Gauge("evalstream_model_in_flight", "Model requests awaiting an answer.", ("model",))
MODEL_CONCURRENCY = Gauge("evalstream_model_concurrency", "Requests allowed in flight now.", ("model",))
