"""Pipeline health and spend. All but the last row is from Prometheus, so it works with the embedded store too."""

from typing import Any

from evalstream.grafana import parts
from evalstream.grafana.parts import BARS, DOLLARS, PERCENT, Json, Site, label_choice, panel, promql, sql

_RESOURCE = 'resource_id=~"$resource"'
_DASHBOARD = f'{_RESOURCE}, dashboard=~"$dashboard"'
_CHECK = f'{_DASHBOARD}, check=~"$check"'
_LEDGER = "${database}.spend WHERE requested_at >= $__fromTime AND requested_at < $__toTime"


def _rate(metric: str, by: str, where: str = "") -> str:
    return f"sum by ({by}) (rate(evalstream_{metric}{{{where}}}[$__rate_interval]))"


def _stored(gauge: str) -> str:
    """Every process reports these from the one store, so adding processes up would multiply them."""
    return f"max by (resource_type, resource_id, dashboard) (evalstream_{gauge})"


def _now(title: str, expression: str, legend: str, **more: Any) -> Json:
    return panel("stat", title, promql(expression, legend, instant=True), width=6, **more)


def _graph(title: str, expression: str, legend: str, **more: Any) -> Json:
    return panel("timeseries", title, promql(expression, legend), width=8, min=0, **more)


def pipeline(site: Site) -> Json:
    variables = [
        label_choice("resource", "evalstream_daily_budget_usd", "resource_id"),
        label_choice("dashboard", f"evalstream_runs_total{{{_RESOURCE}}}", "dashboard"),
        label_choice("check", f"evalstream_results_total{{{_DASHBOARD}}}", "check"),
    ]
    failed, rated = (
        _rate("results_total", "resource_id, dashboard, check", f'{_CHECK}, verdict=~"{verdicts}"')
        for verdicts in ("FAIL", "PASS|FAIL")
    )
    pending, spent = _stored(f"pending_runs{{{_DASHBOARD}}}"), _stored(f"spent_today_usd{{{_RESOURCE}}}")
    seconds = _rate("model_request_seconds_bucket", "model, le")
    panels = [
        _now(
            "Alerts", 'count(ALERTS{alertname=~"Evalstream.+", alertstate="firing"}) or vector(0)', "firing"
        ),
        _now("Waiting for the judge", f"sum({pending})", "runs"),
        _now("Longest wait", f"max(evalstream_pending_age_seconds{{{_DASHBOARD}}})", "oldest run", unit="s"),
        _now("Spent today", f"sum({spent})", "production, UTC day", **DOLLARS),
        _graph(
            "Events a second",
            _rate("events_total", "outcome", 'resource_id=~"$resource|", dashboard=~"$dashboard|"'),
            "{{outcome}}",
            about="Counted by each dashboard that they reach, and again when they are delivered again.",
        ),
        _graph(
            "Results a second",
            _rate("results_total", "verdict", _CHECK),
            "{{verdict}}",
            columns=parts.VERDICTS,
        ),
        _graph(
            "Failure rate, as alerts see it",
            f"{failed} / ({rated} > 0)",
            "{{resource_id}} {{dashboard}} {{check}}",
            about="By when conversations were scored. Agent quality has the exact counts, by when they ended.",
            **PERCENT,
        ),
        _graph(
            "Consumer lag",
            "sum by (stage) (max by (stage, partition) (evalstream_consumer_lag))",
            "{{stage}}",
        ),
        _graph("Healthy Kafka workers", "sum by (stage) (evalstream_stage_up)", "{{stage}}", decimals=0),
        _graph("Pending runs", pending, "{{resource_id}} {{dashboard}}"),
        _graph(
            "Model requests a second",
            f"{_rate('model_requests_total', 'model, outcome')} > 0",
            "{{model}} {{outcome}}",
        ),
        panel(
            "timeseries",
            "Model latency",
            *(promql(f"histogram_quantile(0.{p}, {seconds}) >= 0", f"{{{{model}}}} p{p}") for p in (50, 95)),
            width=8,
            unit="s",
        ),
        _graph(
            "Store errors a second", "sum(rate(evalstream_store_errors_total[$__rate_interval]))", "errors"
        ),
        _graph("Tokens a second", _rate("model_tokens_total", "kind"), "{{kind}}"),
        _graph(
            "Dollars an hour", f"3600 * {_rate('model_spend_usd_total', 'purpose')}", "{{purpose}}", **DOLLARS
        ),
        _graph(
            "Share of today's budget",
            f"{spent} / ({_stored('daily_budget_usd')} > 0)",
            "{{resource_id}}",
            **PERCENT,
        ),
        panel(
            "timeseries",
            "Ledger: spend of all resources",
            sql(
                f"""SELECT $__timeInterval(requested_at) AS time, activity, sum(usd) AS dollars
                FROM {_LEDGER} GROUP BY time, activity ORDER BY time""",
                True,
            ),
            displayName="${__field.labels.activity}",
            custom=BARS,
            **DOLLARS,
        ),
        panel(
            "table",
            "Ledger: by resource and model",
            sql(
                f"""SELECT resource_id AS Resource, activity AS Activity, model AS Model, count() AS Requests,
                    sum(input_tokens + cache_read_tokens + cache_write_tokens) AS `Tokens in`,
                    sum(output_tokens) AS `Tokens out`, sum(usd) AS Dollars
                FROM {_LEDGER} GROUP BY resource_type, Resource, Activity, Model ORDER BY Dollars DESC"""
            ),
            columns=[parts.column("Dollars", **DOLLARS)],
        ),
    ]
    return parts.dashboard(site, "pipeline", "Pipeline health and spend", "6h", variables, panels)
