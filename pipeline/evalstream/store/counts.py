"""Counts of runs over time: exact, and quick because most hours come from a rollup.

The rollup has a mark: it holds every row written before it, for the hours that ended before it. Any other
hour is counted from the runs, so an answer never depends on how far the rollup has come.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from evalstream.model.time import HOUR, SECOND, Window
from evalstream.store.database import Database, at, numbers, stamp

Span = tuple[int, int]

_MARK = "SELECT toUnixTimestamp64Micro(max(written_to)) FROM rollup_mark"
_HOUR = "toStartOfHour(completed_at)"
# How long an insert that this server does not list as running may yet take to show, as on a replica.
_GRACE = {True: 1 * SECOND, False: 30 * SECOND}
_HOURS_AT_ONCE = 1000


class Cell(NamedTuple):
    """`check_id` is empty for runs as a whole."""

    dashboard_uid: int
    time: int
    version_id: str
    check_id: str
    outcome: str
    runs: int


def within(spans: Iterable[Span], column: str = "completed_at") -> str:
    parts = [f"({column} >= {at(start)} AND {column} < {at(end)})" for start, end in spans if start < end]
    return f"({' OR '.join(parts) or '0'})"


def spans_of(hours: Iterable[int]) -> list[Span]:
    """Joins neighbouring hours."""
    runs = groupby(enumerate(sorted(set(hours))), lambda pair: pair[1] - pair[0] * HOUR)
    return [(joined[0][1], joined[-1][1] + HOUR) for joined in (list(group) for _, group in runs)]


def cells(
    db: Database, uids: Sequence[int], window: Window, step: int, check_ids: Sequence[str] | None = None
) -> list[Cell]:
    """The counts in buckets of `step`, which start at multiples of it. `check_ids` of None means all."""
    chosen = f"dashboard_uid IN {numbers(uids)}"
    rolled, raw = _split(db, chosen, window) if step % HOUR == 0 else ([], [window])
    only = "1" if check_ids is None else "check_id IN {check_ids:Array(String)}"
    bucket = f"dashboard_uid, intDiv(toUnixTimestamp({{}}), {step // SECOND}) * {step}"
    # Two plain queries are quicker than their union. A bucket may have cells from both.
    queries = {
        f"""SELECT {bucket.format("hour")}, cell.version_id, cell.check_id AS check_id, cell.outcome AS outcome,
            sum(cell.runs) FROM hour_rows FINAL ARRAY JOIN cells AS cell
        WHERE {chosen} AND {within(rolled, "hour")} AND {only} AND outcome != 'ERASED' GROUP BY ALL""": rolled,
        f"""SELECT {bucket.format("completed_at")}, version_id, check_id, outcome, count()
        FROM run_cells WHERE {chosen} AND {within(raw)} AND {only} GROUP BY ALL""": raw,
    }
    needed = [sql for sql, spans in queries.items() if any(start < end for start, end in spans)]
    return [Cell(*row) for sql in needed for row in db.query(sql, check_ids=list(check_ids or ()))]


def _split(db: Database, chosen: str, window: Window) -> tuple[list[Span], list[Span]]:
    """The parts of the window that the rollup answers, and the rest."""
    ((mark, changed),) = db.query(
        f"""WITH ({_MARK}) AS mark SELECT mark, groupUniqArray(toUInt64({_HOUR}) * {SECOND}) FROM run_rows
        WHERE {chosen} AND {within([window])}
        AND written_at > fromUnixTimestamp64Micro(assumeNotNull(mark))"""
    )
    first, last = -(-window.start // HOUR) * HOUR, min(window.end, mark) // HOUR * HOUR
    if first >= last:
        return [], [window]
    raw = [(window.start, first), *spans_of(h for h in changed if first <= h < last), (last, window.end)]
    return [(before[1], after[0]) for before, after in pairwise(raw)], raw


def roll_up(db: Database) -> None:
    """Recomputes the hours that changed or ended since the mark, then moves it. Any process may, at any time."""
    ((old, oldest_insert),) = db.query(
        f"""SELECT ({_MARK}), toUnixTimestamp64Micro(now64(6)) - toInt64(max(elapsed) * {SECOND})
        FROM system.processes WHERE query_kind = 'Insert'"""
    )
    mark = (oldest_insert - _GRACE[db.embedded]) // 1000 * 1000
    if mark <= old:
        return
    hours = f"SELECT DISTINCT dashboard_uid, toUInt64({_HOUR}) * {SECOND} FROM run_rows WHERE"
    ended = f"completed_at < {at(mark // HOUR * HOUR)}"
    changed = db.query(
        f"{hours} {ended} AND written_at > {at(old)}"
        f" UNION DISTINCT {hours} {ended} AND completed_at >= {at(old // HOUR * HOUR)}"
    )
    ordered = sorted(map(tuple, changed))
    for index in range(0, len(ordered), _HOURS_AT_ONCE):
        _recompute(db, ordered[index : index + _HOURS_AT_ONCE], mark)
    db.insert("rollup_mark", "written_to", [[stamp(mark)]])


def _recompute(db: Database, hours: Sequence[Sequence[int]], mark: int) -> None:
    where = " OR ".join(
        f"(dashboard_uid = {uid:d} AND {within(spans_of(hour for _, hour in own))})"
        for uid, own in groupby(hours, lambda pair: pair[0])
    )
    # The second part gives a row to an hour whose runs were all erased.
    db.command(
        f"""INSERT INTO hour_rows
        SELECT dashboard_uid, hour, {at(mark)}, groupArray((version_id, check_id, outcome, runs)) FROM (
            SELECT dashboard_uid, {_HOUR} AS hour, version_id, check_id, outcome, count() AS runs
            FROM run_cells WHERE {where} GROUP BY ALL
            UNION ALL
            SELECT dashboard_uid, {_HOUR}, '', '', 'ERASED', 0
            FROM run_rows WHERE ({where}) AND outcome = 'ERASED' GROUP BY dashboard_uid, {_HOUR}
        ) GROUP BY dashboard_uid, hour"""
    )
