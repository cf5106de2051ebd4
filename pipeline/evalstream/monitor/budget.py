"""The judge as production uses it: every request in the ledger, under the resource's daily budget."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from evalstream.llm import Spend
from evalstream.model.checks import Check
from evalstream.model.resource import Resource
from evalstream.model.run import RuleResult
from evalstream.model.transcript import Transcript
from evalstream.scoring.judge import Judge
from evalstream.store.spend import Activity, Ledger


class Tab:
    """One conversation's dealings with the judge. `costs` has the dollars of each check, as they come in."""

    def __init__(self, judge: Judge, ledger: Ledger, resource: Resource, activity: Activity) -> None:
        self.costs: defaultdict[str, float] = defaultdict(float)
        self.in_flight = 0
        self._judge = judge
        self._ledger = ledger
        self._resource = resource
        self._record: Callable[[Spend], None] = ledger.recorder(resource.key, activity)

    async def judge(
        self, transcript: Transcript, checks: Sequence[Check], **options: Any
    ) -> list[RuleResult]:
        if not checks:
            return []
        return await self._judge.judge(transcript, checks, on_spend=self._spent, admit=self._admit, **options)

    def _spent(self, spend: Spend) -> None:
        self.in_flight -= 1
        self._record(spend)
        for check_id in spend.check_ids:
            self.costs[check_id] += spend.usd / len(spend.check_ids)

    def _admit(self) -> str | None:
        """Asked just before each request. Returns why it may not go."""
        budget = self._resource.daily_budget_usd
        if self._ledger.spent_today(self._resource.key) < budget:
            self.in_flight += 1
            return None
        return f"The daily budget of ${budget:g} is spent (daily_budget_usd); it starts again at 00:00 UTC."
