"""What is failing, since when, where and why. Counts are exact; reasons come from the newest failures."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from evalstream.model.dashboard import Dashboard, EventOutcome
from evalstream.model.resource import Entry
from evalstream.model.time import DAY, HOUR, Window, to_datetime
from evalstream.monitor import advice, silence
from evalstream.monitor.findings import (
    CheckFindings,
    Concentration,
    DashboardFindings,
    Example,
    Investigation,
    ReasonGroup,
)
from evalstream.monitor.tables import add_up
from evalstream.stats import Counts
from evalstream.stats.comparing import z_score
from evalstream.stats.grouping import group_alike
from evalstream.store import counts, failures, runs, tallies
from evalstream.store.counts import Cell
from evalstream.store.database import Database
from evalstream.store.failures import Selection, Shape, Slice
from evalstream.urls import Urls

MAX_GROUPS = 5
_CHANGE_Z = 1.96
# Stricter, since many values are tried and one of them would pass by luck.
_GATHERING_Z = 3.0


@dataclass(frozen=True)
class Investigator:
    """`depth` is about how many of a check's failures are read for their reasons."""

    db: Database
    urls: Urls
    window: Window
    depth: int = 0

    @cached_property
    def _unrouted(self) -> silence.Unrouted:
        return tallies.unrouted(self.db, self.window)

    def investigate(self, targets: Sequence[tuple[Entry, Dashboard]]) -> Investigation:
        window = self.window
        uids = [entry.dashboard_uids[dashboard.config_id] for entry, dashboard in targets]
        earlier = Window(max(0, 2 * window.start - window.end), window.start)
        cells = by_uid(counts.cells(self.db, uids, window, HOUR))
        before = by_uid(counts.cells(self.db, uids, earlier, 7 * DAY))
        events = tallies.of_dashboards(self.db, uids, window)
        found = []
        for (entry, dashboard), uid in zip(targets, uids, strict=True):
            findings = self._dashboard(entry, dashboard, cells[uid], before[uid], events[uid])
            findings.why_empty, findings.warnings = self.explain(
                entry, dashboard, bool(cells[uid]), events[uid]
            )
            findings.next_steps = advice.next_steps(findings)
            found.append(findings)
        found.sort(key=lambda findings: -findings.totals.failed)
        start, end = to_datetime(window.start), to_datetime(window.end)
        return Investigation(
            start, end, self.urls.base, advice.summary(found), found, advice.unrouted_warnings(self._unrouted)
        )

    def explain(
        self, entry: Entry, dashboard: Dashboard, has_runs: bool, events: Counter[EventOutcome]
    ) -> tuple[str | None, list[str]]:
        """Why the dashboard is empty, if it is, and what else is amiss."""
        resource = entry.resource
        if not has_runs:
            latest = runs.latest(self.db, entry.dashboard_uids[dashboard.config_id])
            return silence.why_empty(resource, dashboard, events, self._unrouted, latest), []
        warnings = list(silence.blind_spots(resource, dashboard, events))
        if named := silence.tools_to_confirm(resource, dashboard):
            warnings += silence.never_called(named, tallies.called_tools(self.db, resource.key))
        return None, warnings

    def _dashboard(
        self,
        entry: Entry,
        dashboard: Dashboard,
        cells: list[Cell],
        before: list[Cell],
        events: Counter[EventOutcome],
    ) -> DashboardFindings:
        key, config_id = entry.resource.key, dashboard.config_id
        uid = entry.dashboard_uids[config_id]
        now, then = (add_up(some, lambda cell: cell.check_id) for some in (cells, before))
        names = {check.check_id: check.title for check in entry.resource.checks}
        checks = [
            CheckFindings(
                **compare(now[check_id], then[check_id]),
                check_id=check_id,
                name=names.get(check_id, check_id),
                url=self.urls.dashboard(key, config_id, self.window, failed_check=check_id),
            )
            for check_id in dict.fromkeys([*dashboard.check_ids, *filter(None, now)])
        ]
        checks.sort(key=lambda check: -check.totals.failed)
        if failing := [check for check in checks if check.totals.failed]:
            shapes = self._shapes(uid, "FAIL", cells, [check.check_id for check in failing])
            slices = self._slices(uid, cells)
            for check in failing:
                own = [shape for shape in shapes if shape.check_id == check.check_id]
                check.groups = self._groups(own, check.totals.failed)
                check.concentrations = _concentrations(check.check_id, cells, slices)
        broken = [check for check in checks if check.totals.infra]
        infra = self._shapes(uid, "INFRA", cells, [check.check_id for check in broken]) if broken else []
        return DashboardFindings(
            **compare(now[""], then[""]),
            resource_type=key[0],
            resource_id=key[1],
            config_id=config_id,
            name=dashboard.title,
            url=self.urls.dashboard(key, config_id, self.window),
            checks=checks,
            events={str(outcome): count for outcome, count in events.items()},
            infra_reasons=self._groups(infra, sum(check.totals.infra for check in broken)),
        )

    def _shapes(
        self, uid: int, verdict: Literal["FAIL", "INFRA"], cells: list[Cell], check_ids: list[str]
    ) -> list[Shape]:
        cells = [cell for cell in cells if cell.outcome == verdict]
        hours = {
            check_id: failures.newest_hours(
                Selection(uid, self.window, verdict, [check_id]).by_hour(cells), self.depth
            )
            for check_id in check_ids
        }
        return failures.shapes(self.db, uid, self.window, verdict, hours)

    def _slices(self, uid: int, cells: list[Cell]) -> list[Slice]:
        everything = Selection(uid, self.window)
        by_hour = everything.by_hour(cell for cell in cells if not cell.check_id)
        hours = failures.newest_hours(by_hour, max(1000, 3 * self.depth))
        return failures.slices(
            self.db, everything, hours, 1 + sum(by_hour[hour] for hour in hours) // (self.depth + 1000)
        )

    def _groups(self, shapes: list[Shape], total: int) -> list[ReasonGroup]:
        if not shapes:
            return []
        # Where the list was cut, its rarest shapes stand for those that were left out.
        rarest = [shape for shape in shapes if shape.results == shapes[-1].results]
        listed = sum(shape.results for shape in shapes)
        # More may be listed than were counted a moment ago.
        read = max(listed, sum({shape.check_id: shape.of_check for shape in shapes}.values()))
        unlisted = (read - listed) / len(rarest)
        groups = []
        for members in group_alike([shape.shape for shape in shapes]):
            alike = [shapes[index] for index in members]
            share = sum(s.results + unlisted * (s.results == rarest[0].results) for s in alike) / read
            keys = list(dict.fromkeys(key for shape in alike[:2] for key in shape.examples))[:2]
            examples = [Example(key.eval_run_id, self.urls.run(key.eval_run_id)) for key in keys]
            groups.append(ReasonGroup(alike[0].reason, round(share * total), share, listed < total, examples))
        return sorted(groups, key=lambda group: -group.share)[:MAX_GROUPS]


def by_uid(cells: list[Cell]) -> defaultdict[int, list[Cell]]:
    found = defaultdict(list)
    for cell in cells:
        found[cell.dashboard_uid].append(cell)
    return found


def compare(now: Counter[str], then: Counter[str]) -> dict[str, Any]:
    totals, previous = Counts(**now), Counts(**then)
    if totals.score is None or previous.score is None:
        return {"totals": totals, "previous": previous, "change": None, "trend": "unknown"}
    z = z_score(totals.passed, totals.rated, previous.passed, previous.rated)
    trend = "steady" if abs(z) < _CHANGE_Z else "better" if z > 0 else "worse"
    return {"totals": totals, "previous": previous, "change": totals.score - previous.score, "trend": trend}


def _concentrations(check_id: str, cells: list[Cell], slices: list[Slice]) -> list[Concentration]:
    by_version = add_up((cell for cell in cells if cell.check_id == check_id), lambda cell: cell.version_id)
    versions = [
        Slice(check_id, "version_id", v, n["passed"] + n["failed"], n["failed"])
        for v, n in by_version.items()
    ]
    whole = Slice(check_id, "", "", sum(v.rated for v in versions), sum(v.failed for v in versions))
    own = [part for part in slices if part.check_id == check_id]
    sampled = next((part for part in own if not part.key), None)
    found = [*_gathering([version for version in versions if version.value], whole)]
    found += _gathering(own, sampled) if sampled else []
    strongest = {gathering.key: (z, gathering) for z, gathering in sorted(found, key=lambda pair: pair[0])}
    return [gathering for _, gathering in sorted(strongest.values(), key=lambda pair: -pair[0])[:3]]


def _gathering(parts: list[Slice], whole: Slice) -> Iterator[tuple[float, Concentration]]:
    for part in parts:
        rated, failed = whole.rated - part.rated, whole.failed - part.failed
        if not rated or part.failed < 3 or part.rated < 10:
            continue
        rate, elsewhere = part.failed / part.rated, failed / rated
        z = z_score(part.failed, part.rated, failed, rated)
        if z >= _GATHERING_Z and rate >= 1.5 * elsewhere and part.failed >= 0.1 * whole.failed:
            yield z, Concentration(part.key, part.value, rate, elsewhere, part.failed / whole.failed)
