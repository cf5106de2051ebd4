"""Why a dashboard shows nothing, or less than it should."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from evalstream.errors import nearest
from evalstream.model.checks import ToolOrder, ToolUsage
from evalstream.model.dashboard import Dashboard, EventOutcome
from evalstream.model.event import ResourceKey
from evalstream.model.resource import Resource
from evalstream.model.time import to_datetime
from evalstream.scoring.tools import names_tool

Unrouted = Sequence[tuple[ResourceKey, EventOutcome, int]]


def publish_hint(resource: Resource) -> str | None:
    if resource.versions and not resource.active_version:
        first = resource.versions[0].version_id
        return f"Every version is unpublished, so nothing is scored. Run `evalstream publish {first}`."
    return None


def why_empty(
    resource: Resource,
    dashboard: Dashboard,
    events: Counter[EventOutcome],
    unrouted: Unrouted,
    latest: int | None,
) -> str:
    """`events` and `unrouted` are of the window; `latest` is the dashboard's newest run at any time."""
    skipped = _skipped(resource, dashboard)
    causes = [
        f"{_events(count)} {skipped[outcome]}"
        for outcome, count in events.most_common()
        if outcome in skipped
    ]
    causes += _standing(resource, dashboard, events)
    if not events:
        causes += _lost_on_the_way(resource, unrouted)
    if latest is not None:
        causes.append(f"Its newest run is outside this window, at {to_datetime(latest):%Y-%m-%d %H:%M} UTC.")
    elif events["scored"]:
        causes.append(f"{_events(events['scored'])} scored, and the runs have since been erased.")
    return " ".join(causes)


def blind_spots(resource: Resource, dashboard: Dashboard, events: Counter[EventOutcome]) -> Iterator[str]:
    """What a dashboard that has runs is missing, other than by its own sampling and filter."""
    yield from _standing(resource, dashboard, Counter())
    if count := events["other_version"]:
        yield f"{_events(count)} {_skipped(resource, dashboard)['other_version']}"


def _events(count: int) -> str:
    return "1 event was" if count == 1 else f"{count:,} events were"


def _skipped(resource: Resource, dashboard: Dashboard) -> dict[EventOutcome, str]:
    wanted = " and ".join(f"{key} in {values}" for key, values in dashboard.filter.items())
    return {
        "not_sampled": f"not sampled (sample_rate is {dashboard.sample_rate:g}).",
        "filtered": f"filtered out by metadata (the filter wants {wanted or 'nothing now'}).",
        "disabled": "skipped while the dashboard was disabled.",
        "no_checks": "skipped while the dashboard had no checks.",
        "unpublished": "skipped while every version was unpublished.",
        "other_version": f"from another version than the active one, {resource.active_version};"
        " publish it, or set include_drafts to score drafts.",
    }


def _standing(resource: Resource, dashboard: Dashboard, events: Counter[EventOutcome]) -> Iterator[str]:
    """What would stop the next event too."""
    if not dashboard.enabled:
        yield "The dashboard is disabled."
    if not dashboard.check_ids:
        yield "The dashboard has no checks left; attach one."
    if dashboard.sample_rate == 0 and not events["not_sampled"]:
        yield "Its sample_rate is 0, which scores nothing."
    if hint := publish_hint(resource):
        yield hint


def _lost_on_the_way(resource: Resource, unrouted: Unrouted) -> Iterator[str]:
    yield "No events reached it in this window."
    unknown = {key: count for key, outcome, count in unrouted if outcome == "unknown_resource"}
    undirected = sum(
        count for key, outcome, count in unrouted if (key, outcome) == (resource.key, "no_dashboard")
    )
    if early := unknown.pop(resource.key, 0) + undirected:
        yield f"{_events(early)} sent before this dashboard existed."
    alike = get_close_matches(resource.resource_id, [resource_id for _, resource_id in unknown], n=3)
    for (kind, resource_id), count in sorted(unknown.items(), key=lambda item: item[0][1] not in alike)[:3]:
        yield f"{_events(count)} for the unknown resource {resource_id!r} ({kind})."
    if invalid := sum(count for _, outcome, count in unrouted if outcome == "invalid"):
        yield f"{_events(invalid)} invalid; `evalstream dead-letters list` says why."


def tools_to_confirm(resource: Resource, dashboard: Dashboard) -> list[tuple[str, str]]:
    """The (check id, tool id) that nothing vouches for, since the resource declares no tools."""
    if next(resource.all_tools(), None):
        return []
    named = []
    for check in map(resource.check, dashboard.check_ids):
        config = check.check_config
        if isinstance(config, ToolUsage):
            named.append((check.check_id, config.tool_id))
        elif isinstance(config, ToolOrder):
            named += [(check.check_id, config.before), (check.check_id, config.after)]
    return named


def never_called(named: list[tuple[str, str]], called: list[str]) -> list[str]:
    """A mistyped tool makes "never calls it" pass for ever."""
    return [
        f"The check {check_id} names the tool {tool_id!r}, which no scored conversation has called"
        + (f"; the nearest that one has is {nearest(tool_id, called)!r}." if called else ".")
        for check_id, tool_id in named
        if not any(names_tool(tool_id, tool) for tool in called)
    ]
