"""What a runner reports. It is the same whether the runner is in the server or in a CI job."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from evalstream.llm import Spend
from evalstream.model.run import RuleResult

Number = Annotated[int, Field(ge=0, lt=2**32)]


@dataclass
class RunRecord:
    """A run that has ended. Without results, it was cancelled. `transcript` is JSON, and masked."""

    number: Number
    results: list[RuleResult] = field(default_factory=list)
    transcript: str = ""
    seconds: float = 0.0
    spends: list[Spend] = field(default_factory=list)


@dataclass
class Progress:
    """What is new since the last report. With nothing new, it is a sign of life."""

    started: list[Number] = field(default_factory=list)
    ended: list[RunRecord] = field(default_factory=list)
    end: Literal["completed", "failed", "cancelled"] | None = None
    cause: str | None = None
