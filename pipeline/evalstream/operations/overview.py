"""Every dashboard at a glance, in the same few queries however many there are."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from evalstream.model.dashboard import Dashboard, EventOutcome
from evalstream.model.event import ResourceType
from evalstream.model.resource import Resource
from evalstream.model.time import DAY, HOUR, Window, now, to_datetime
from evalstream.monitor import advice, silence
from evalstream.monitor.findings import Comparison
from evalstream.monitor.investigation import by_uid, compare
from evalstream.monitor.tables import add_up, add_up_all
from evalstream.operations.common import MaybeOnResource
from evalstream.operations.definition import operation
from evalstream.operations.resources import chosen
from evalstream.runtime import Runtime
from evalstream.stats import Counts
from evalstream.store import counts, tallies

DAYS = 7
_STEP = 12 * HOUR
_NEARLY_SPENT = 0.8
# With this many runs in the week, a day with none is unlikely to be chance, even on a weekend.
_BUSY = 100

Severity = Literal["error", "warning"]


@dataclass(kw_only=True)
class DashboardOverview(Comparison):
    """`scores` is the pass rate of each 12 hours, oldest first. `last_day` counts the last 24 hours."""

    resource_type: ResourceType
    resource_id: str
    config_id: str
    name: str
    enabled: bool
    url: str
    last_day: Counts
    scores: list[float | None]


@dataclass
class ResourceOverview:
    """`spent_today_usd` is what the budget covers: production, by UTC day."""

    resource_type: ResourceType
    resource_id: str
    name: str
    active_version: str | None
    spent_today_usd: float
    daily_budget_usd: float
    url: str


@dataclass
class Attention:
    severity: Severity
    subject: str
    message: str
    url: str | None


@dataclass
class Overview:
    start_date: datetime
    end_date: datetime
    resources: list[ResourceOverview]
    dashboards: list[DashboardOverview]
    attention: list[Attention]


@operation(
    "read",
    "dashboards overview",
    "resource_id config_id totals trend spent_today_usd severity subject message",
)
def get_overview(runtime: Runtime, request: MaybeOnResource) -> Overview:
    """Each dashboard's pass rate, trend and volume over 7 days, today's spend, and what needs attention."""
    db, urls, entries, end = runtime.db, runtime.urls, chosen(runtime, request), now()
    week = Window(end - DAYS * DAY, end)
    uids = [uid for entry in entries for uid in entry.dashboard_uids.values()]
    cells, before, today = (
        by_uid(counts.cells(db, uids, window, _STEP, [""]))
        for window in (week, Window(week.start - DAYS * DAY, week.start), Window(end - DAY, end))
    )
    events, unrouted = tallies.of_dashboards(db, uids, week), tallies.unrouted(db, week)
    runtime.ledger.refresh()
    found = Overview(to_datetime(week.start), to_datetime(end), [], [], [])
    for entry in entries:
        resource = entry.resource
        key, title = resource.key, resource.name or resource.resource_id
        spent, url = runtime.ledger.spent_today(key), urls.resource(key)
        found.resources.append(
            ResourceOverview(*key, title, resource.active_version, spent, resource.daily_budget_usd, url)
        )
        found.attention += [Attention(s, title, text, url) for s, text in _of_resource(resource, spent)]
        for dashboard in resource.dashboards:
            uid = entry.dashboard_uids[dashboard.config_id]
            whole, earlier, latest = (add_up_all(c[uid]) for c in (cells, before, today))
            by_time = add_up(cells[uid], lambda cell: cell.time)
            view = DashboardOverview(
                **compare(whole, earlier),
                resource_type=key[0],
                resource_id=key[1],
                config_id=dashboard.config_id,
                name=dashboard.title,
                enabled=dashboard.enabled,
                url=urls.dashboard(key, dashboard.config_id),
                last_day=Counts(**latest),
                scores=[Counts(**by_time[t]).score for t in range(week.start // _STEP * _STEP, end, _STEP)],
            )
            found.dashboards.append(view)
            if dashboard.enabled:
                troubles = [*_of_runs(view, dashboard), *_of_gaps(view, resource, events[uid], unrouted)]
                found.attention += [Attention(s, f"{title} / {view.name}", t, view.url) for s, t in troubles]
    for model, problem in runtime.models.problems().items():
        found.attention.append(Attention("error", model, str(problem), None))
    lost = advice.unrouted_warnings([row for row in unrouted if request.fits(row[0])])
    found.attention += [Attention("warning", "Events that were not scored", text, None) for text in lost]
    found.attention.sort(key=lambda item: item.severity != "error")
    return found


def _of_resource(resource: Resource, spent: float) -> Iterator[tuple[Severity, str]]:
    budget = resource.daily_budget_usd
    if spent and spent >= budget:
        yield "error", f"The daily budget of ${budget:g} is spent, so judge checks are INFRA until 00:00 UTC."
    elif spent and spent >= _NEARLY_SPENT * budget:
        yield "warning", f"{spent / budget:.0%} of the daily budget of ${budget:g} is spent."
    if proposed := sum(case.status == "proposed" for case in resource.test_cases):
        yield "warning", f"Proposed test cases that do not run until they are approved: {proposed:,}."


def _of_runs(view: DashboardOverview, dashboard: Dashboard) -> Iterator[tuple[Severity, str]]:
    day, limit = view.last_day, dashboard.max_failure_rate
    if limit is not None and day.rated and (rate := 1 - day.passed / day.rated) > limit + 1e-9:
        yield "error", f"{rate:.1%} of runs failed in the last 24 hours; its limit is {limit * 100:g}%."
    if view.trend == "worse":
        rates = f"from {view.previous.score:.1%} to {view.totals.score:.1%}"
        yield "warning", f"The pass rate fell {rates}, against the week before."
    if day.infra:
        yield "warning", f"INFRA runs in the last 24 hours: {day.infra:,}. They have no verdict on the agent."
    if view.totals.pending > day.pending:
        yield (
            "warning",
            f"Runs over a day old that wait for the judge: {view.totals.pending - day.pending:,}.",
        )
    if view.totals.runs >= _BUSY and not day.runs:
        yield "warning", f"No runs in the last 24 hours, after {view.totals.runs:,} in the days before."


def _of_gaps(
    view: DashboardOverview, resource: Resource, events: Counter[EventOutcome], unrouted: silence.Unrouted
) -> Iterator[tuple[Severity, str]]:
    dashboard = resource.dashboard(view.config_id)
    if view.totals.runs:
        yield from (("warning", text) for text in silence.blind_spots(resource, dashboard, events))
    else:
        # Tallies are by the hour, so those that were scored may lie just before the window.
        del events["scored"]
        why = silence.why_empty(resource, dashboard, events, unrouted, None)
        yield "warning", f"No runs in {DAYS} days. {why}"
