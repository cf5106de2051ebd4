"""The answer to events that were sent."""

from dataclasses import dataclass, field

MAX_ERRORS_LISTED = 1000


@dataclass
class Rejection:
    """`index` counts the request's events from 0; `source` says where the event starts."""

    index: int
    source: str
    cause: str


@dataclass
class Receipt:
    """Accepted events would survive a crash. `errors` lists the first thousand of the rejected."""

    accepted: int = 0
    rejected: int = 0
    errors: list[Rejection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, sources: list[str], causes: dict[int, str]) -> None:
        """Takes in the next events: where each is from, and why some were rejected, by index."""
        first = self.accepted + self.rejected
        listed = sorted(causes)[: MAX_ERRORS_LISTED - len(self.errors)]
        self.errors += [Rejection(first + index, sources[index], causes[index]) for index in listed]
        self.accepted += len(sources) - len(causes)
        self.rejected += len(causes)
