"""Whether two shares differ by more than chance."""

from math import sqrt


def z_score(hits: int, trials: int, other_hits: int, other_trials: int) -> float:
    """How many standard errors the first share lies above the second, with a continuity correction."""
    pooled = (hits + other_hits) / (trials + other_trials)
    spread = 1 / trials + 1 / other_trials
    difference = hits / trials - other_hits / other_trials
    beyond = abs(difference) - spread / 2
    if beyond <= 0:
        return 0.0
    return (beyond if difference > 0 else -beyond) / sqrt(pooled * (1 - pooled) * spread)
