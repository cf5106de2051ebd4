"""Verdicts, and the run: one conversation scored by a list of checks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import msgspec

from evalstream.model.checks import Check
from evalstream.model.event import ResourceType

Verdict = Literal["PASS", "FAIL", "SUSPECT", "INFRA"]
RunStatus = Literal["queued", "running", "pending", "completed", "failed", "cancelled"]

_PASSED: dict[Verdict | None, bool] = {"PASS": True, "FAIL": False}
_PRECEDENCE: tuple[Verdict | None, ...] = ("FAIL", None, "INFRA", "SUSPECT")


@dataclass(slots=True)
class RuleResult:
    """One check's answer. The verdict is null while a judge check is pending."""

    check_id: str
    rule_name: str
    verdict: Verdict | None
    passed: bool | None
    reason: str
    cited_messages: Sequence[int]
    revision: int

    @classmethod
    def of(
        cls, check: Check, verdict: Verdict | None, reason: str, cited: Sequence[int] = ()
    ) -> "RuleResult":
        return cls(check.check_id, check.title, verdict, passed(verdict), reason, cited, check.revision)


@dataclass(slots=True)
class Result:
    rule_results: list[RuleResult]


@dataclass(slots=True)
class Run:
    """A production run has `config_id`; a scenario's has `eval_batch_id` and `test_case_id`."""

    eval_run_id: str
    conversation_id: str
    status: RunStatus
    verdict: Verdict | None
    result: Result
    resource_type: ResourceType
    resource_id: str
    version_id: str | None = None
    completed_at: datetime | None = None
    url: str | None = None
    config_id: str | None = None
    eval_batch_id: str | None = None
    test_case_id: str | None = None
    cost_usd: float = 0.0


class ConversationKey(msgspec.Struct, frozen=True):
    """Names a stored conversation; it is also the whole of a judge request."""

    resource_type: ResourceType
    resource_id: str
    conversation_id: str
    completed_at: int


def passed(verdict: Verdict | None) -> bool | None:
    return _PASSED.get(verdict)


def overall(results: Iterable[RuleResult]) -> Verdict | None:
    verdicts = {result.verdict for result in results}
    for verdict in _PRECEDENCE:
        if verdict in verdicts:
            return verdict
    return "PASS" if verdicts else "SUSPECT"  # Nothing checked is not a pass.


def status_of(results: Iterable[RuleResult]) -> RunStatus:
    return "pending" if any(result.verdict is None for result in results) else "completed"


def exit_code(verdicts: Iterable[Verdict | None]) -> int:
    """0 if all passed, 1 if something failed, 3 if it is left open. Nothing scored is not a pass."""
    seen = set(verdicts)
    return 1 if "FAIL" in seen else 0 if seen == {"PASS"} else 3
