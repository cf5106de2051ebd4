"""A pass rate never travels without its interval and the other counts."""

from dataclasses import dataclass
from math import sqrt

Z95 = 1.959963984540054


def wilson(hits: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a share; with no trials, anything is possible."""
    if not trials:
        return 0.0, 1.0
    centre = hits + Z95**2 / 2
    spread = Z95 * sqrt(hits * (trials - hits) / trials + Z95**2 / 4)
    scale = trials + Z95**2
    return (centre - spread) / scale if hits else 0.0, (centre + spread) / scale if hits < trials else 1.0


@dataclass(kw_only=True)
class Counts:
    """Verdicts, and what follows from them: `runs`, and the pass rate with its 95% interval.

    A run that failed one check is `failed` even while another is pending, SUSPECT or INFRA, but it is left
    out of the rate: its passing twins are too, and a judge outage would otherwise read as 0%.
    """

    runs: int = 0
    passed: int = 0
    failed: int = 0
    suspect: int = 0
    infra: int = 0
    pending: int = 0
    failed_unrated: int = 0
    score: float | None = None
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        self.runs = self.passed + self.failed + self.suspect + self.infra + self.pending
        rated = self.rated
        self.score = self.passed / rated if rated else None
        self.low, self.high = wilson(self.passed, rated) if rated else (None, None)

    @property
    def rated(self) -> int:
        return self.passed + self.failed - self.failed_unrated
