"""Reading production dashboards: counts over time, runs, and the investigation."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evalstream.errors import BadInput, NotFound, unknown
from evalstream.model.base import Id, refuse
from evalstream.model.resource import Entry
from evalstream.model.run import Run
from evalstream.model.time import DAY, HOUR, MINUTE, SECOND, to_datetime
from evalstream.monitor.findings import Investigation
from evalstream.monitor.investigation import Investigator
from evalstream.monitor.tables import add_up, add_up_all
from evalstream.operations.common import Cursor, InRecentWindow, InWindow, MaybeOnResource, PageSize, paged
from evalstream.operations.dashboards import OnDashboard
from evalstream.operations.definition import operation
from evalstream.operations.resources import chosen
from evalstream.runtime import Runtime
from evalstream.stats import Counts
from evalstream.store import counts, failures, tallies
from evalstream.store.failures import Selection
from evalstream.store.runs import RunKey

MAX_TIMESERIES_DAYS = 31
Interval = Literal["minute", "hour", "day"]
_STEPS: dict[Interval, int] = {"minute": MINUTE, "hour": HOUR, "day": DAY}


class GetTimeseries(InWindow, OnDashboard):
    check_id: Annotated[
        Id | None, Field(description="Count this check's results in place of whole runs.")
    ] = None
    interval: Annotated[Interval | None, Field(description="By default, one that suits the window.")] = None

    @model_validator(mode="after")
    def _is_short_enough(self) -> Self:
        # `31d` and `now` are read a moment apart.
        if self.window.end - self.window.start >= MAX_TIMESERIES_DAYS * DAY + SECOND // 2:
            raise refuse(f"must be at most {MAX_TIMESERIES_DAYS} days after start_date", "end_date")
        return self


@dataclass(kw_only=True)
class Point(Counts):
    """A bucket starts at a whole minute, hour or day in UTC, and counts only runs inside the window."""

    time: datetime


@dataclass
class VersionSeen:
    version_id: str
    first_seen: datetime
    totals: Counts


@dataclass
class Timeseries:
    """`events` counts what became of the window's events, and `why_empty` explains a window with no runs."""

    url: str
    interval: Interval
    totals: Counts
    points: list[Point]
    versions: list[VersionSeen]
    events: dict[str, int]
    why_empty: str | None
    warnings: list[str]


@operation(
    "read", "dashboards timeseries CONFIG_ID", "time runs passed failed suspect infra pending score low high"
)
def get_performance_dashboard_timeseries(runtime: Runtime, request: GetTimeseries) -> Timeseries:
    """A dashboard's pass rate over time, with its 95% interval and the other counts. At most 31 days."""
    entry, window, db = runtime.catalog.get(request.key), request.window, runtime.db
    uid, length = entry.dashboard_uid(request.config_id), window.end - window.start
    interval = request.interval or (
        "minute" if length <= 3 * HOUR + SECOND else "hour" if length <= 8 * DAY else "day"
    )
    step = _STEPS[interval]
    cells = counts.cells(db, [uid], window, step, [request.check_id or ""])
    if request.check_id and not cells:
        _require_attached(entry, request.config_id, [request.check_id], "check_id")
    by_time, by_version = add_up(cells, lambda cell: cell.time), add_up(cells, lambda cell: cell.version_id)
    first_seen = {cell.version_id: cell.time for cell in sorted(cells, key=lambda cell: -cell.time)}
    events = tallies.of_dashboards(db, [uid], window)[uid]
    why_empty, warnings = Investigator(db, runtime.urls, window).explain(
        entry, entry.resource.dashboard(request.config_id), bool(cells), events
    )
    return Timeseries(
        runtime.urls.dashboard(request.key, request.config_id, window),
        interval,
        Counts(**add_up_all(cells)),
        [
            Point(**by_time[t], time=to_datetime(t))
            for t in range(window.start // step * step, window.end, step)
        ],
        [
            VersionSeen(version_id, to_datetime(moment), Counts(**by_version[version_id]))
            for version_id, moment in sorted(first_seen.items(), key=lambda item: item[1])[-50:]
            if version_id
        ],
        {str(outcome): count for outcome, count in events.items()},
        why_empty,
        warnings,
    )


def _require_attached(entry: Entry, config_id: str, check_ids: list[str], field: str) -> None:
    """Asked only of an empty answer: a check that was detached still has its past results."""
    attached = entry.resource.dashboard(config_id).check_ids
    for check_id in check_ids:
        if check_id not in attached:
            raise NotFound(unknown("check of this dashboard", check_id, attached), field)


class ListRuns(InWindow, OnDashboard):
    failed_only: bool = False
    check_ids: Annotated[
        list[Id] | None,
        Field(max_length=100, description="With `failed_only`: only failures of these checks."),
    ] = None
    page_size: PageSize = 50
    cursor: Cursor = None


@dataclass
class RunPage:
    runs: list[Run]
    next_cursor: str | None
    url: str


@operation("read", "runs list", quotes_conversations=True)
def list_performance_dashboard_runs(runtime: Runtime, request: ListRuns) -> RunPage:
    """List a dashboard's runs, newest first, with each check's verdict and reason."""
    entry = runtime.catalog.get(request.key)
    uid, check_ids = entry.dashboard_uid(request.config_id), request.check_ids or []
    selection = (
        Selection(uid, request.window, "FAIL", check_ids)
        if request.failed_only
        else Selection(uid, request.window)
    )
    found = failures.page(runtime.db, selection, request.page_size + 1, after_cursor(request.cursor, uid))
    seen = {result.check_id for run in found for result in run.results}
    if not request.cursor:
        _require_attached(entry, request.config_id, [c for c in check_ids if c not in seen], "check_ids")
    page, cursor = paged(found, request.page_size, lambda run: run.key.eval_run_id)
    return RunPage(
        [run.as_run(runtime.urls.run(run.key.eval_run_id)) for run in page],
        cursor,
        runtime.urls.dashboard(request.key, request.config_id, request.window),
    )


def after_cursor(cursor: str | None, uid: int) -> RunKey | None:
    key = RunKey.read(cursor) if cursor else None
    if cursor and (key is None or key.dashboard_uid != uid):
        raise BadInput("is not a `next_cursor` of this dashboard", "cursor")
    return key


class Investigate(InRecentWindow, MaybeOnResource):
    config_id: Annotated[Id | None, Field(description="Only this dashboard, even if it is disabled.")] = None
    depth: Annotated[
        int,
        Field(ge=1, le=1_000_000, description="How many of a check's newest failures to read for reasons."),
    ] = 100_000


@operation("read", "failures", quotes_conversations=True)
def investigate_failures(runtime: Runtime, request: Investigate) -> Investigation:
    """What is failing in production, and why. By default the last 7 days, on every enabled dashboard.

    For each check: grouped reasons with example runs, the change from the window before, and the version or
    metadata value where failures gather. With no data it says why.
    """
    dashboards = [
        (entry, dashboard) for entry in chosen(runtime, request) for dashboard in entry.resource.dashboards
    ]
    if request.config_id:
        targets = [pair for pair in dashboards if pair[1].config_id == request.config_id]
        if not targets:
            raise NotFound(
                unknown("dashboard", request.config_id, (d.config_id for _, d in dashboards)), "config_id"
            )
    else:
        # Where all are disabled, that is the answer.
        targets = [pair for pair in dashboards if pair[1].enabled] or dashboards
    found = Investigator(runtime.db, runtime.urls, request.window, request.depth).investigate(targets)
    if targets and runtime.is_passing and runtime.db.embedded:
        found.warnings.append(
            "No server holds this data folder. The links open once `evalstream serve` runs."
        )
    return found
