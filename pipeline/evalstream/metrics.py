"""Every Prometheus metric. Label values come from the catalog or a closed list, never from an event."""

from prometheus_client import Counter

DASHBOARD = ("resource_type", "resource_id", "dashboard")

EVENTS = Counter("evalstream_events", "Events by what became of them.", (*DASHBOARD, "outcome"))
DRAFT_EVENTS = Counter("evalstream_draft_events", "Live events from a draft.", ("resource_type", "resource_id"))
RUNS = Counter("evalstream_runs", "Finished runs by verdict.", (*DASHBOARD, "verdict"))
RESULTS = Counter("evalstream_results", "Check results by verdict.", (*DASHBOARD, "check", "verdict"))
STORE_ERRORS = Counter("evalstream_store_errors", "Failed ClickHouse calls.")
