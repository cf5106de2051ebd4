"""What repeated runs of the same cases say about reliability."""

from collections.abc import Iterable
from math import comb
from statistics import fmean


def pass_hat_k(cases: Iterable[tuple[int, int]]) -> list[float]:
    """From each case's (passes, runs): the chance that k of its runs all pass, averaged over cases.

    It goes up to the fewest runs of any case that has one, so that every k speaks of the same cases.
    """
    rated = [(passes, runs) for passes, runs in cases if runs]
    most = min((runs for _, runs in rated), default=0)
    return [fmean(comb(passes, k) / comb(runs, k) for passes, runs in rated) for k in range(1, most + 1)]
