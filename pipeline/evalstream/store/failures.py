"""Finding a dashboard's runs of one kind. The hourly counts say where to look, so few rows are read."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from evalstream.model.time import HOUR, Window, now
from evalstream.store import counts, runs
from evalstream.store.counts import Cell, Span
from evalstream.store.database import Database
from evalstream.store.runs import RunKey, RunRow

MAX_SHAPES = 1000
# Reasons that differ only in their numbers are one shape.
SHAPE = r"replaceRegexpAll(reason, 'messages? [0-9]+(, [0-9]+)*( and others)?|[0-9]+', '#')"


@dataclass(frozen=True)
class Selection:
    """The runs with that verdict on one of `check_ids`, or on any check. With no verdict, all runs."""

    dashboard_uid: int
    window: Window
    verdict: Literal["FAIL", "INFRA", "SUSPECT"] | None = None
    check_ids: Sequence[str] = ()

    def where(self, spans: Iterable[Span] | None = None) -> str:
        sql = f"dashboard_uid = {self.dashboard_uid:d} AND {counts.within([self.window])}"
        if spans is not None:
            sql += f" AND {counts.within(spans)}"
        if self.verdict and self.check_ids:
            asked = "has({check_ids:Array(String)}, c)"
            return f"{sql} AND arrayExists((c, v) -> v = '{self.verdict}' AND {asked}, check_ids, verdicts)"
        return f"{sql} AND has(verdicts, '{self.verdict}')" if self.verdict else sql

    def by_hour(self, cells: Iterable[Cell]) -> Counter[int]:
        """At least this many runs fit in each hour; an hour with none is left out."""
        found: Counter[tuple[int, str]] = Counter()
        for cell in cells:
            if not self.verdict or (
                cell.outcome.startswith(self.verdict)
                and (not self.check_ids or cell.check_id in self.check_ids)
            ):
                found[cell.time, cell.check_id] += cell.runs
        hours: Counter[int] = Counter()
        for (hour, _), count in found.items():
            hours[hour] = max(hours[hour], count)
        return hours


def newest_hours(by_hour: Counter[int], wanted: int) -> Counter[int]:
    """The fewest, going back in time, that hold so many runs."""
    hours: Counter[int] = Counter()
    for hour in sorted(by_hour, reverse=True):
        if wanted <= 0:
            break
        hours[hour] = by_hour[hour]
        wanted -= by_hour[hour]
    return hours


def page(db: Database, selection: Selection, size: int, before: RunKey | None = None) -> list[RunRow]:
    """The newest runs, or those that follow `before`."""
    window = selection.window
    if before:
        window = Window(window.start, min(window.end, before.completed_at + 1))
    parameters = {"check_ids": list(selection.check_ids)}
    # Most pages are filled by the last hours, which are quicker to read than the counts.
    recent = Window(max(window.start, min(window.end, now()) - 2 * HOUR), window.end)
    found = runs.newest(db, selection.where([recent]), size, before, **parameters)
    if len(found) == size or recent == window:
        return found
    counted = selection.check_ids or ([""] if selection.verdict in (None, "FAIL") else None)
    by_hour = selection.by_hour(counts.cells(db, [selection.dashboard_uid], window, HOUR, counted))
    wanted = size + bool(before)
    while True:
        hours = newest_hours(by_hour, wanted)
        where = selection.where(counts.spans_of(hours))
        found = runs.newest(db, where, size, before, **parameters)
        # Runs that share the cursor's moment, or that changed since they were counted, leave a page short.
        if len(found) == size or len(hours) == len(by_hour):
            return found
        wanted *= 4


class Shape(NamedTuple):
    """`of_check` counts the results of all the check's shapes, listed or not."""

    check_id: str
    shape: str
    results: int
    of_check: int
    reason: str
    examples: list[RunKey]


def shapes(
    db: Database, uid: int, window: Window, verdict: str, hours: Mapping[str, Counter[int]]
) -> list[Shape]:
    """Each check's commonest reasons for the verdict. Among equally common ones, an even sample.

    `hours` has the hours to read for each check, and how many such results each holds.
    """
    read = counts.spans_of(hour for own in hours.values() for hour in own)
    # A run is one number here, since tuples are several times slower to compare.
    rows = db.query(
        f"""SELECT check_id, {SHAPE} AS shape, count() AS results, argMax(reason, run), max(run), min(run) FROM (
            SELECT toUnixTimestamp64Micro(completed_at) AS moment,
                bitShiftLeft(toUInt128(moment), 64) + conversation_hash AS run,
                arrayFilter((_, v) -> v = '{verdict}', check_ids, verdicts) AS own_checks,
                arrayFilter((_, v) -> v = '{verdict}', reasons, verdicts) AS own_reasons
            FROM current_runs WHERE {Selection(uid, window).where(read)}
        ) ARRAY JOIN own_checks AS check_id, own_reasons AS reason
        WHERE moment >= {{since:Array(Int64)}}[indexOf({{ids:Array(String)}}, check_id)]
        GROUP BY check_id, shape ORDER BY results DESC, cityHash64(shape) LIMIT {MAX_SHAPES} BY check_id""",
        ids=list(hours),
        since=[min(own, default=0) for own in hours.values()],
    )
    totals = {check_id: own.total() for check_id, own in hours.items()}
    return [
        Shape(
            check_id,
            shape,
            results,
            totals[check_id],
            reason,
            [RunKey(uid, *divmod(run, 2**64)) for run in ends],
        )
        for check_id, shape, results, reason, *ends in rows
        if check_id in totals
    ]


class Slice(NamedTuple):
    """The rated results of one check where a metadata key has one value. An empty key stands for all."""

    check_id: str
    key: str
    value: str
    rated: int
    failed: int


def slices(db: Database, selection: Selection, hours: Iterable[int], one_in: int) -> list[Slice]:
    """`one_in` thins the runs out, evenly."""
    rows = db.query(
        f"""SELECT check_id, pair.1, pair.2, rated, failed FROM (
            SELECT pair, sumMap(check_ids, is_rated, is_failed) AS sums FROM (
                SELECT arrayPushFront(CAST(metadata, 'Array(Tuple(String, String))'), ('', '')) AS pairs, check_ids,
                    arrayMap(v -> v IN ('PASS', 'FAIL'), verdicts) AS is_rated,
                    arrayMap(v -> v = 'FAIL', verdicts) AS is_failed
                FROM current_runs WHERE {selection.where(counts.spans_of(hours))}
                AND conversation_hash % {one_in:d} = 0
            ) ARRAY JOIN pairs AS pair GROUP BY pair HAVING count() >= 3 ORDER BY count() DESC LIMIT 2000
        ) ARRAY JOIN sums.1 AS check_id, sums.2 AS rated, sums.3 AS failed WHERE failed > 0"""
    )
    return [Slice(*row) for row in rows]


def count(db: Database, selection: Selection) -> int:
    where = selection.where()
    return int(
        db.query(f"SELECT count() FROM current_runs WHERE {where}", check_ids=list(selection.check_ids))[0][0]
    )
