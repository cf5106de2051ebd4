"""Adds cells up into counts with a pass rate."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

from evalstream.stats import Counts
from evalstream.store.counts import Cell

K = TypeVar("K", bound=Hashable)

_FIELDS = {
    "PASS": ("passed",), "FAIL": ("failed",), "SUSPECT": ("suspect",), "INFRA": ("infra",),
    "PENDING": ("pending",), "FAIL_UNRATED": ("failed", "failed_unrated"),
}  # fmt: skip


def add_up(cells: Iterable[Cell], by: Callable[[Cell], K]) -> defaultdict[K, Counter[str]]:
    """For each key, the arguments of `Counts`."""
    sums: defaultdict[K, Counter[str]] = defaultdict(Counter)
    for cell in cells:
        own = sums[by(cell)]
        for name in _FIELDS[cell.outcome]:
            own[name] += cell.runs
    return sums


def counts_of(outcomes: Mapping[str, int]) -> Counts:
    cells = (Cell(0, 0, "", "", outcome, runs) for outcome, runs in outcomes.items())
    return Counts(**add_up(cells, lambda _: None)[None])
