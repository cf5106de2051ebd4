"""The geometry of the charts. Coordinates are percentages, so a chart fits any width and its text keeps its size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from math import floor

from evalstream.model.time import DAY, HOUR, MINUTE, Window, to_datetime, to_micros
from evalstream.operations.reports import Point, Timeseries
from evalstream.stats import Counts

MAX_COLUMNS = 48
_STEPS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY)
_TICKS = (MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 2 * DAY, 5 * DAY)
_SMALLEST = {"minute": MINUTE, "hour": HOUR, "day": DAY}
_SUMMED = ("passed", "failed", "suspect", "infra", "pending", "failed_unrated")
# How much of the width a version's label may take, and a tick's on each side.
_LABEL, _MARGIN = 12, 4

Spot = tuple[float, float]


@dataclass
class Column:
    """`height` is its runs as a share of the busiest column's, and `failed` its failed runs likewise."""

    start: datetime
    end: datetime
    counts: Counts
    x: float
    width: float
    height: float = 0
    failed: float = 0


@dataclass
class Mark:
    at: float
    label: str


@dataclass
class Chart:
    columns: list[Column]
    line: str
    band: str
    dots: list[Spot]
    rates: list[Mark]
    times: list[Mark]
    versions: list[Mark]
    limit: float | None


def chart(series: Timeseries, window: Window, max_failure_rate: float | None) -> Chart:
    def x(moment: int) -> float:
        return 100 * (max(window.start, moment) - window.start) / (window.end - window.start)

    length = window.end - window.start
    step = next((s for s in _STEPS if s >= _SMALLEST[series.interval] and length / s <= MAX_COLUMNS), DAY)
    columns = []
    for number, points in groupby(series.points, lambda point: to_micros(point.time) // step):
        start, end = max(window.start, number * step), min(window.end, (number + 1) * step)
        columns.append(
            Column(to_datetime(start), to_datetime(end), _added(list(points)), x(start), x(end) - x(start))
        )
    busiest = max(column.counts.runs for column in columns) or 1
    for column in columns:
        column.height, column.failed = column.counts.runs / busiest, column.counts.failed / busiest

    limits = [] if max_failure_rate is None else [1 - max_failure_rate]
    scores = [column.counts.score for column in columns if column.counts.score is not None]
    # A column of two runs has an interval down to nothing; it is cut off rather than flatten the rest.
    lows = sorted(column.counts.low for column in columns if column.counts.low is not None)
    lowest = min([*scores, *limits, *lows[len(lows) // 10 :][:1]], default=0)
    span = next((s for s in (0.05, 0.1, 0.25, 0.5) if 1 - lowest < s), 1)

    def y(share: float) -> float:
        return min(100, 100 * (1 - share) / span)

    lines, bands, dots = [], [], []
    for stretch in _stretches([column.counts.score for column in columns]):
        own = [(columns[i].x + columns[i].width / 2, columns[i].counts) for i in stretch]
        lines.append(_path([(at, y(counts.score or 0)) for at, counts in own]))
        if len(own) == 1:
            dots.append((own[0][0], y(own[0][1].score or 0)))
            own = [
                (own[0][0] + side * min(0.5, columns[stretch[0]].width / 2), own[0][1]) for side in (-1, 1)
            ]
        edge = [(at, y(c.high or 0)) for at, c in own] + [(at, y(c.low or 0)) for at, c in reversed(own)]
        bands.append(_path(edge) + "Z")

    tick = next((s for s in _TICKS if length / s <= 7.5), 5 * DAY)
    ticks = range(-(-window.start // tick) * tick, window.end, tick)
    return Chart(
        columns,
        "".join(lines),
        "".join(bands),
        dots,
        [Mark(20 * n, f"{1 - span * n / 5:.0%}") for n in range(6)],
        [Mark(x(t), _tick_label(t)) for t in ticks if _MARGIN <= x(t) <= 100 - _MARGIN],
        _spaced([Mark(x(to_micros(seen.first_seen)), seen.version_id) for seen in series.versions]),
        y(limits[0]) if limits else None,
    )


def sparkline(scores: Sequence[float | None]) -> str:
    """Its top is 100%, and it spans ten points at least, so that noise looks like noise."""
    span = max(0.1, 1 - floor(10 * min((s for s in scores if s is not None), default=1)) / 10)
    return "".join(
        _path([(100 * i / (len(scores) - 1), 100 * (1 - (scores[i] or 0)) / span) for i in stretch])
        for stretch in _stretches(scores)
    )


def _added(points: list[Point]) -> Counts:
    return Counts(**{name: sum(getattr(point, name) for point in points) for name in _SUMMED})


def _stretches(scores: Sequence[float | None]) -> Iterator[list[int]]:
    """The indexes of each unbroken series. A line across a gap would show a rate that nobody measured."""
    for rated, indexes in groupby(range(len(scores)), lambda index: scores[index] is not None):
        if rated:
            yield list(indexes)


def _path(spots: list[Spot]) -> str:
    """A single spot is a line of no length, which round ends draw as a dot."""
    return "M" + "L".join(f"{x:.2f} {y:.2f}" for x, y in (spots * 2 if len(spots) == 1 else spots))


def _tick_label(moment: int) -> str:
    when = to_datetime(moment)
    return f"{when:%H:%M}" if moment % DAY else f"{when.day} {when:%b}"


def _spaced(marks: list[Mark]) -> list[Mark]:
    """Of labels that would overlap, the later one stays."""
    edge = 100.0 + _LABEL
    for mark in reversed(marks):
        if edge - mark.at < _LABEL:
            mark.label = ""
        else:
            edge = mark.at
    return marks
