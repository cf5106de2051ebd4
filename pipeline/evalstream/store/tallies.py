"""What became of events, and which tools agents were seen to call: how an empty dashboard explains itself."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from evalstream.model.dashboard import EventOutcome
from evalstream.model.event import ResourceKey
from evalstream.model.time import HOUR, SECOND, Window
from evalstream.store.conversations import OF_RESOURCE, of
from evalstream.store.counts import within
from evalstream.store.database import Database, numbers

# The resource, the dashboard's uid or 0, the hour as a count of hours, and the outcome.
Tally = tuple[ResourceKey, int, int, EventOutcome]


def insert(db: Database, tallies: Mapping[Tally, int]) -> None:
    rows = [
        (*resource, uid, hour * HOUR // SECOND, outcome, events)
        for (resource, uid, hour, outcome), events in tallies.items()
    ]
    db.insert("tallies", "resource_type resource_id dashboard_uid hour outcome events", rows)


def _hours(window: Window) -> str:
    return within([(window.start // HOUR * HOUR, window.end)], "hour")


def of_dashboards(db: Database, uids: Sequence[int], window: Window) -> dict[int, Counter[EventOutcome]]:
    """Over the whole hours that the window touches."""
    found: dict[int, Counter[EventOutcome]] = {uid: Counter() for uid in uids}
    for uid, outcome, events in db.query(
        f"""SELECT dashboard_uid, outcome, sum(events) FROM tallies
        WHERE dashboard_uid IN {numbers(uids)} AND {_hours(window)} GROUP BY ALL"""
    ):
        found[uid][outcome] = events
    return found


def unrouted(db: Database, window: Window) -> list[tuple[ResourceKey, EventOutcome, int]]:
    """The events that reached no dashboard, commonest first."""
    rows = db.query(
        f"""SELECT resource_type, resource_id, outcome, sum(events) AS total FROM tallies
        WHERE dashboard_uid = 0 AND {_hours(window)} GROUP BY ALL ORDER BY total DESC, resource_id LIMIT 1000"""
    )
    return [((resource_type, resource_id), outcome, n) for resource_type, resource_id, outcome, n in rows]


def insert_tools(db: Database, tools: Collection[tuple[ResourceKey, str]]) -> None:
    db.insert("called_tools", "resource_type resource_id tool", [(*key, tool) for key, tool in tools])


def called_tools(db: Database, resource: ResourceKey) -> list[str]:
    rows = db.query(f"SELECT DISTINCT tool FROM called_tools WHERE {OF_RESOURCE} LIMIT 10000", **of(resource))
    return [tool for (tool,) in rows]
