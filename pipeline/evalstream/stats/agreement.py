"""How far a judge's verdicts agree with people's labels."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from evalstream.model.run import Verdict
from evalstream.stats.intervals import wilson


@dataclass(frozen=True)
class Rate:
    """`count` out of `total`, with the 95% Wilson interval. Out of none there is no rate."""

    count: int
    total: int
    rate: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, count: int, total: int) -> "Rate":
        if not total:
            return cls(count, total, None, None, None)
        return cls(count, total, count / total, *wilson(count, total))


@dataclass(frozen=True)
class Agreement:
    """SUSPECT and INFRA are neither right nor wrong, so they are in none of the rates."""

    labelled: int
    agreement: Rate
    false_passes: Rate
    """Of what people failed, how much the judge passed."""
    false_fails: Rate
    """Of what people passed, how much the judge failed."""
    suspect: int
    infra: int


def agreement(pairs: Iterable[tuple[Verdict, Verdict | None]]) -> Agreement:
    """Each pair is a label, PASS or FAIL, and the judge's verdict."""
    seen = Counter(pairs)
    true_passes, false_fails = seen["PASS", "PASS"], seen["PASS", "FAIL"]
    true_fails, false_passes = seen["FAIL", "FAIL"], seen["FAIL", "PASS"]
    right = true_passes + true_fails
    return Agreement(
        labelled=seen.total(),
        agreement=Rate.of(right, right + false_passes + false_fails),
        false_passes=Rate.of(false_passes, false_passes + true_fails),
        false_fails=Rate.of(false_fails, false_fails + true_passes),
        suspect=seen["PASS", "SUSPECT"] + seen["FAIL", "SUSPECT"],
        infra=seen["PASS", "INFRA"] + seen["FAIL", "INFRA"],
    )
