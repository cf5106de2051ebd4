"""A batch: what it is to run, and what came of it."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from typing import Literal, Self

from pydantic import model_validator

from evalstream.model.base import Id, Name, Strict, refuse
from evalstream.model.event import ResourceType
from evalstream.model.resource import Resource
from evalstream.model.scenario import TestCase
from evalstream.model.simulation import Simulation

BatchStatus = Literal["queued", "running", "completed", "failed", "cancelled"]
UNDER_WAY = ("queued", "running")


class BatchPlan(Strict):
    """All that a runner needs but the code. `resource` has only its tools, its nodes and the cases' checks."""

    resource: Resource
    name: Name = ""
    test_set_id: Id | None = None
    version_id: Id | None = None
    for_gate: bool = False
    cases: list[TestCase]
    # The set of each case, and by set the config that its cases' own win over: the set's, or the batch's.
    homes: dict[str, str]
    inherited: dict[str, Simulation] = {}
    # The active version of each agent in a workforce's nodes, where that agent is a resource too.
    agent_versions: dict[str, str] = {}
    notes: list[str] = []

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        checks = {check.check_id for check in self.resource.checks}
        if not self.cases or not all(
            case.check_ids and checks.issuperset(case.check_ids) for case in self.cases
        ):
            raise refuse("needs a case, and each case its checks", "cases")
        return self

    @property
    def runs(self) -> list[tuple[TestCase, int]]:
        """Each with its repeat, from 1. A run's number is its place here."""
        return [(c, repeat + 1) for c in self.cases for repeat in range(c.scenario.runs_per_scenario)]

    @property
    def fingerprint(self) -> str:
        return sha256(self.model_dump_json(exclude={"name", "notes", "agent_versions"}).encode()).hexdigest()


def run_id(eval_batch_id: str, number: int) -> str:
    return f"run_{eval_batch_id.removeprefix('batch_')}_{number}"


def read_run_id(eval_run_id: str) -> tuple[str, int] | None:
    """The batch and the number of a scenario's run."""
    match = re.fullmatch(r"run_([0-9a-f]{12})_(0|[1-9][0-9]{0,8})", eval_run_id)
    return (f"batch_{match[1]}", int(match[2])) if match else None


@dataclass(kw_only=True)
class Tally:
    """How many runs, or results of one check, had each verdict."""

    passed: int = 0
    failed: int = 0
    suspect: int = 0
    infra: int = 0

    @property
    def rated(self) -> int:
        return self.passed + self.failed + self.suspect


@dataclass(kw_only=True)
class RuleTally(Tally):
    check_id: str
    rule_name: str


@dataclass(kw_only=True)
class CaseRule(RuleTally):
    """One check on one case. The reason and the run are those of its worst result."""

    reason: str
    eval_run_id: str


@dataclass(kw_only=True)
class CaseResult(Tally):
    """A case is flaky if it both passed and failed."""

    test_case_id: str
    name: str
    runs: int
    flaky: bool
    cost_usd: float
    rules: list[CaseRule] = field(default_factory=list)


@dataclass(kw_only=True)
class Batch(Tally):
    """`failed_runs` broke, and are INFRA; `failed` are the agent's failures. `cause` says why it ended early.

    `pass_rate` is of the runs that are not INFRA, and `low` to `high` its 95% interval.
    """

    eval_batch_id: str
    resource_type: ResourceType
    resource_id: str
    name: str
    test_set_id: str | None
    version_id: str | None
    for_gate: bool
    fingerprint: str
    status: BatchStatus
    cause: str | None = None
    created_at: datetime
    updated_at: datetime
    tasks_evaluated: int = 0
    total_runs: int = 0
    completed_runs: int = 0
    failed_runs: int = 0
    cancelled_runs: int = 0
    summary_score: float | None = None
    pass_rate: float | None = None
    low: float | None = None
    high: float | None = None
    pass_hat_k: list[float] = field(default_factory=list)
    flaky_cases: list[str] = field(default_factory=list)
    cost_usd: float = 0.0
    url: str = ""


@dataclass(kw_only=True)
class BatchSummary(Batch):
    is_terminal: bool
    rules: list[RuleTally]
    cases: list[CaseResult]


Change = Literal["broken", "flaky", "fixed", "unchanged", "unknown", "added", "removed"]


@dataclass
class CaseChange:
    """`unknown` is a case that one of the batches left open."""

    test_case_id: str
    name: str
    change: Change
    before: Tally | None
    after: Tally | None


GateOutcome = Literal["passed", "failed", "inconclusive"]


@dataclass
class SetOutcome:
    test_set_id: str
    outcome: GateOutcome
    reason: str
    batch: Batch | None
