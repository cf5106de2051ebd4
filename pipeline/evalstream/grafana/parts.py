"""The pieces of Grafana's dashboard JSON that ours are made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from inspect import cleandoc
from typing import Any

from evalstream.stats.intervals import Z95

Json = dict[str, Any]

PLUGINS = {"clickhouse": "grafana-clickhouse-datasource", "prometheus": "prometheus"}
CLICKHOUSE, PROMETHEUS = ({"type": plugin, "uid": f"${{{name}}}"} for name, plugin in PLUGINS.items())
SINCE, UNTIL = "toUnixTimestamp($__fromTime)", "toUnixTimestamp($__toTime)"
PERCENT: Json = {"unit": "percentunit", "decimals": 1}
DOLLARS: Json = {"unit": "currencyUSD"}
COLOURS = {"PASS": "green", "FAIL": "red", "SUSPECT": "yellow", "INFRA": "purple", "PENDING": "blue"}
_WIDTH = 24
_HIDDEN = 2


@dataclass(frozen=True)
class Site:
    """What differs between installations. With no `url`, links go to the one that Prometheus has from the server."""

    database: str = "evalstream"
    url: str | None = None
    # The uid of each data source. Where Grafana has no such one, it takes its first of that kind.
    sources: dict[str, str] = field(default_factory=lambda: {name: f"evalstream-{name}" for name in PLUGINS})


def chosen(variable: str) -> str:
    """A variable's value as SQL. Grafana's own quoting leaves backslashes alone, and an id may hold them."""
    return f"decodeURLComponent('${{{variable}:percentencode}}')"


def pass_rate(passed: str, rated: str) -> str:
    """Three columns: the share, and its Wilson interval as stats/intervals.py has it."""
    n = f"nullIf({rated}, 0)"
    centre, scale = f"{passed} + {Z95**2 / 2}", f"({n} + {Z95**2})"
    spread = f"{Z95} * sqrt({passed} * (1 - {passed} / {n}) + {Z95**2 / 4})"
    return f"""{passed} / {n} AS `Pass rate`,
        abs({centre} - {spread}) / {scale} AS Low, ({centre} + {spread}) / {scale} AS High"""


def sql(query: str, series: bool = False) -> Json:
    """A query for series has `time` first, in order, and a text column names each series."""
    kind = {"queryType": "timeseries", "format": 0} if series else {"queryType": "table", "format": 1}
    return {"datasource": CLICKHOUSE, "editorType": "sql", "rawSql": cleandoc(query)} | kind


def promql(expression: str, legend: str, instant: bool = False) -> Json:
    query = {"expr": expression, "legendFormat": legend, "instant": instant, "range": not instant}
    return {"datasource": PROMETHEUS} | query


def column(name: str, **properties: Any) -> Json:
    """How one field is shown. `custom_x` stands for Grafana's `custom.x`."""
    listed = [{"id": key.replace("_", "."), "value": value} for key, value in properties.items()]
    return {"matcher": {"id": "byName", "options": name}, "properties": listed}


def linked(name: str, page: str) -> Json:
    """A column of ids, each of which opens its page in evalstream."""
    url = f"${{pages:raw}}/{page}/${{__value.raw}}"
    return column(name, links=[{"title": "Open in evalstream", "url": url, "targetBlank": True}])


RATES = [column(name, **PERCENT) for name in ("Pass rate", "Low", "High")]
VERDICTS = [column(name, color={"mode": "fixed", "fixedColor": colour}) for name, colour in COLOURS.items()]
BARS = {"drawStyle": "bars", "fillOpacity": 80, "lineWidth": 0, "stacking": {"mode": "normal"}}

_OPTIONS: dict[str, Json] = {
    "stat": {
        "reduceOptions": {"calcs": ["lastNotNull"]},
        "textMode": "value_and_name",
        "colorMode": "none",
        "graphMode": "none",
    },
    "timeseries": {"legend": {"showLegend": True, "placement": "bottom"}, "tooltip": {"mode": "multi"}},
    "table": {"showHeader": True},
}


def panel(
    kind: str,
    title: str,
    *targets: Json,
    width: int = 12,
    about: str = "",
    columns: Sequence[Json] = (),
    **defaults: Any,
) -> Json:
    return {
        "type": kind,
        "title": title,
        "description": about,
        "gridPos": {"w": width, "h": 4 if kind == "stat" else 9},
        "datasource": targets[0]["datasource"],
        "targets": [target | {"refId": chr(ord("A") + n)} for n, target in enumerate(targets)],
        # Buckets wide enough for a rate to mean something, and whole hours from a few days up.
        "maxDataPoints": 60,
        "fieldConfig": {"defaults": defaults, "overrides": list(columns)},
        "options": _OPTIONS[kind],
    }


def choice(name: str, query: str) -> Json:
    """A drop-down from SQL: a column of values, and perhaps one of labels."""
    return _query(name, CLICKHOUSE, cleandoc(query)) | {"label": name.replace("_", " ").capitalize()}


def label_choice(name: str, series: str, label: str) -> Json:
    """A drop-down of a Prometheus label's values, for use with `=~`."""
    everything = {
        "includeAll": True,
        "multi": True,
        "allValue": ".*",
        "current": {"text": "All", "value": "$__all"},
    }
    return (
        _query(name, PROMETHEUS, f"label_values({series}, {label})")
        | {"label": name.capitalize()}
        | everything
    )


def _query(name: str, source: Json, query: str) -> Json:
    return {"type": "query", "name": name, "datasource": source, "query": query, "refresh": 1}


def _constant(name: str, value: str) -> Json:
    return {"type": "constant", "name": name, "query": value, "hide": _HIDDEN}


def dashboard(
    site: Site, name: str, title: str, span: str, variables: list[Json], panels: list[Json]
) -> Json:
    """Lays the panels out in reading order."""
    x = y = 0
    for number, each in enumerate(panels, 1):
        each["id"] = number
        each["gridPos"] |= {"x": x, "y": y}
        x = (x + each["gridPos"]["w"]) % _WIDTH
        y += 0 if x else each["gridPos"]["h"]
    sources = [
        {"type": "datasource", "name": source, "query": plugin, "refresh": 1}
        | {"current": {"text": site.sources[source], "value": site.sources[source]}}
        for source, plugin in PLUGINS.items()
    ]
    # Only the address of now, and not those that the server had earlier in the time range.
    reported = _query("pages", PROMETHEUS, "query_result(last_over_time(evalstream_server_info[2m]))")
    pages = (
        _constant("pages", site.url) if site.url else reported | {"regex": '/url="([^"]+)"/', "hide": _HIDDEN}
    )
    return {
        "uid": f"evalstream-{name}",
        "title": title,
        "tags": ["evalstream"],
        "schemaVersion": 39,
        "time": {"from": f"now-{span}", "to": "now"},
        "refresh": "1m",
        "graphTooltip": 1,
        "links": [{"type": "dashboards", "tags": ["evalstream"], "title": "evalstream"}],
        "templating": {"list": [*sources, _constant("database", site.database), pages, *variables]},
        "panels": panels,
    }
