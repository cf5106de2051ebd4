"""What an investigation reports."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from evalstream.model.event import ResourceType
from evalstream.stats import Counts


@dataclass
class Example:
    eval_run_id: str
    url: str


@dataclass
class ReasonGroup:
    """Similar reasons, shown by the commonest. `estimated` says that `failures` is scaled up from a sample."""

    reason: str
    failures: int
    share: float
    estimated: bool
    examples: list[Example]


@dataclass
class Concentration:
    """Where failures gather: a version (`key` is `version_id`) or a metadata value."""

    key: str
    value: str
    failure_rate: float
    failure_rate_elsewhere: float
    share_of_failures: float


@dataclass
class Comparison:
    """`trend` names a change only if chance is unlikely to explain it."""

    totals: Counts
    previous: Counts
    change: float | None
    trend: Literal["worse", "better", "steady", "unknown"]


@dataclass
class CheckFindings(Comparison):
    check_id: str
    name: str
    url: str
    groups: list[ReasonGroup] = field(default_factory=list)
    concentrations: list[Concentration] = field(default_factory=list)


@dataclass
class DashboardFindings(Comparison):
    """`checks` has the most failed first. `events` counts what became of the window's events."""

    resource_type: ResourceType
    resource_id: str
    config_id: str
    name: str
    url: str
    checks: list[CheckFindings]
    events: dict[str, int]
    why_empty: str | None = None
    infra_reasons: list[ReasonGroup] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)


@dataclass
class Investigation:
    start_date: datetime
    end_date: datetime
    url: str
    summary: str
    dashboards: list[DashboardFindings]
    warnings: list[str]
