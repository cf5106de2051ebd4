"""Statistics: plain functions over counts and results."""

from evalstream.stats.intervals import Counts, wilson

__all__ = ["Counts", "wilson"]
