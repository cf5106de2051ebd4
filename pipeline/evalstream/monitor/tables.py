"""Adds cells up into counts with a pass rate."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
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


def add_up_all(cells: Iterable[Cell]) -> Counter[str]:
    return add_up(cells, lambda _: None)[None]


def counts_of(outcomes: Iterable[str]) -> Counts:
    return Counts(**Counter(name for outcome in outcomes for name in _FIELDS[outcome]))
