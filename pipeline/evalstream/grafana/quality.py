"""Agent quality: one production dashboard's runs, from ClickHouse. Its numbers are the API's."""

from evalstream.grafana import parts
from evalstream.grafana.parts import (
    BARS,
    PERCENT,
    RATES,
    SINCE,
    UNTIL,
    Json,
    Site,
    chosen,
    column,
    panel,
    sql,
)
from evalstream.store.failures import SHAPE

ALL_CHECKS = "All checks"
_NEWEST_RUNS, _NEWEST_REASONS = 100, 10_000

_UID = f"toUInt64OrZero({chosen('dashboard')})"
# The empty id stands for runs as a whole.
_CHECK = f"if({chosen('check')} = '{ALL_CHECKS}', '', {chosen('check')})"
_RATE = parts.pass_rate("sum(passed)", "sum(rated)")
_VERDICTS = """sum(passed) AS PASS, sum(failed) AS FAIL, sum(suspect) AS SUSPECT, sum(infra) AS INFRA,
        sum(pending) AS PENDING"""
_RATED = (
    "PASS / (PASS + FAIL), with its 95% Wilson interval. For all checks it is taken over the runs whose checks"
    " all ended PASS or FAIL, so a judge outage does not move it."
)


def _counts(step: str = "3600", where: str = f"check_id = {_CHECK}") -> str:
    return f"""${{database}}.run_counts(uid = {_UID}, since = {SINCE}, until = {UNTIL}, step = {step})
        WHERE {where}"""


def _newest_failures(runs: int) -> str:
    """The failed results of the fewest hours that hold so many failed runs, which spares reading the others."""
    return f"""${{database}}.check_results
        WHERE dashboard_uid = {_UID} AND verdict = 'FAIL' AND ({_CHECK} = '' OR check_id = {_CHECK})
        AND completed_at >= $__fromTime AND completed_at < $__toTime AND completed_at >= (
            SELECT max(time) FROM (
                SELECT time, sum(sum(failed)) OVER (ORDER BY time DESC) AS newer FROM {_counts()} GROUP BY time
            ) WHERE newer >= {runs}
        )"""


def _rate_by(label: str, value: str, counts: str) -> Json:
    query = f"""SELECT time, {value} AS {label}, sum(passed) / nullIf(sum(rated), 0) AS rate
        FROM {counts} GROUP BY time, {label} ORDER BY time"""
    name = f"${{__field.labels.{label}}}"
    return panel("timeseries", f"Pass rate by {label}", sql(query, True), displayName=name, max=1, **PERCENT)


def _table_by(label: str, value: str, counts: str) -> Json:
    query = f"""SELECT {value} AS {label.capitalize()}, {_RATE},
        {_VERDICTS} FROM {counts} GROUP BY 1 ORDER BY `Pass rate`, 1"""
    return panel("table", f"By {label}", sql(query), columns=RATES)


def quality(site: Site) -> Json:
    over_time, version = _counts("$__interval_s"), "if(version_id = '', '(none)', version_id)"
    edge = {
        "custom_lineWidth": 0,
        "custom_showPoints": "never",
        "color": {"mode": "fixed", "fixedColor": "green"},
    }
    variables = [
        parts.choice(
            "resource",
            "SELECT DISTINCT concat(resource_type, '/', resource_id) FROM ${database}.dashboards ORDER BY 1",
        ),
        parts.choice(
            "dashboard",
            f"""SELECT toString(dashboard_uid), name FROM ${{database}}.dashboards
            WHERE concat(resource_type, '/', resource_id) = {chosen("resource")} ORDER BY name""",
        ),
        parts.choice(
            "check",
            f"""SELECT arrayJoin(arrayPushFront(check_ids, '{ALL_CHECKS}')) FROM ${{database}}.dashboards
            WHERE dashboard_uid = {_UID}""",
        ),
    ]
    panels = [
        panel("stat", "Pass rate", sql(f"SELECT {_RATE} FROM {_counts()}"), width=9, about=_RATED, **PERCENT),
        panel(
            "stat",
            "Runs",
            sql(f"SELECT sum(runs) AS Runs, {_VERDICTS} FROM {_counts()}"),
            width=15,
            unit="locale",
        ),
        panel(
            "timeseries",
            "Pass rate and its interval",
            sql(f"SELECT time, {_RATE} FROM {over_time} GROUP BY time ORDER BY time", True),
            about=_RATED,
            columns=[
                column("Low", **edge),
                column("High", custom_fillBelowTo="Low", custom_fillOpacity=15, **edge),
            ],
            max=1,
            **PERCENT,
        ),
        panel(
            "timeseries",
            "Verdicts",
            sql(f"SELECT time, {_VERDICTS} FROM {over_time} GROUP BY time ORDER BY time", True),
            columns=parts.VERDICTS,
            custom=BARS,
        ),
        _rate_by("check", "check_id", _counts("$__interval_s", "check_id != ''")),
        _table_by("check", "check_id", _counts(where="check_id != ''")),
        _rate_by("version", version, over_time),
        _table_by("version", version, _counts()),
        panel(
            "table",
            "Top reasons",
            sql(
                f"""SELECT check_id AS Check, count() AS Failures, argMax(reason, completed_at) AS Reason,
                    argMax(eval_run_id, completed_at) AS Example
                FROM {_newest_failures(_NEWEST_REASONS)}
                GROUP BY check_id, {SHAPE}
                ORDER BY Failures DESC, Check, Reason LIMIT 50"""
            ),
            width=18,
            about=f"Reasons that differ only in numbers count as one. Past {_NEWEST_REASONS:,} failed runs, only"
            " the newest hours are read. `evalstream failures` also groups reasons that are worded differently.",
            columns=[parts.linked("Example", "runs")],
        ),
        panel(
            "table",
            "What became of events",
            sql(
                f"""SELECT outcome AS Outcome, sum(events) AS Events FROM ${{database}}.event_counts
                WHERE dashboard_uid = {_UID} AND toUnixTimestamp(hour) > {SINCE} - 3600 AND hour < $__toTime
                GROUP BY outcome ORDER BY Events DESC"""
            ),
            width=6,
            about="Over whole hours. Unlike runs, an event that is delivered again is counted again.",
        ),
        panel(
            "table",
            "Newest failed runs",
            sql(
                f"""SELECT completed_at AS Time, eval_run_id AS Run, conversation_id AS Conversation,
                    version_id AS Version, arrayStringConcat(groupArray(check_id), ', ') AS Checks,
                    arrayStringConcat(groupArray(reason), ' ') AS Reasons
                FROM {_newest_failures(_NEWEST_RUNS)}
                GROUP BY Time, Run, Conversation, Version ORDER BY Time DESC, Run DESC LIMIT {_NEWEST_RUNS}"""
            ),
            width=24,
            columns=[parts.linked("Run", "runs")],
        ),
    ]
    return parts.dashboard(site, "quality", "Agent quality", "7d", variables, panels)
