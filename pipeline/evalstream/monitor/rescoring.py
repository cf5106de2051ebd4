"""Scoring stored conversations again: a dashboard's runs, or a check that is not saved yet."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalstream.model.checks import Check
from evalstream.model.resource import Resource
from evalstream.model.run import ConversationKey, RuleResult
from evalstream.model.transcript import Transcript
from evalstream.monitor.budget import Tab
from evalstream.monitor.routing import Plan, Route
from evalstream.scoring import Scorer
from evalstream.scoring.judge import Judge
from evalstream.store import conversations, failures, runs
from evalstream.store.database import Database
from evalstream.store.failures import Selection
from evalstream.store.runs import RunKey, RunRow
from evalstream.store.spend import Activity, Ledger

# One call starts no new page after this long, so that it ends before clients and proxies give up on it.
CALL_SECONDS = 20.0
_PAGE = 256
_ESTIMATE_SAMPLE = 50


@dataclass
class Rescored:
    """`kept` counts the results whose old answer stayed, because the new one was INFRA."""

    rescored: int = 0
    changed: int = 0
    kept: int = 0
    infra: int = 0
    skipped_pending: int = 0
    cost_usd: float = 0.0


@dataclass
class _Scoring:
    """A conversation whose deterministic checks are done."""

    transcript: Transcript
    results: list[RuleResult]
    to_judge: list[Check]

    @classmethod
    def begin(
        cls, scorer: Scorer, transcript: Transcript, checks: Sequence[Check], old: Sequence[RuleResult] = ()
    ) -> "_Scoring":
        """It may block for long, on a user's function, so keep it off the event loop."""
        first = {result.check_id: result for result in old}
        results = [
            scorer.score_stored(transcript, c, first.get(c.check_id)) for c in checks if not c.is_judged
        ]
        return cls(transcript, results, [check for check in checks if check.is_judged])


class Rescorer:
    def __init__(self, db: Database, judge: Judge, ledger: Ledger) -> None:
        self._db = db
        self._judge = judge
        self._ledger = ledger

    def estimate(self, route: Route, selection: Selection) -> tuple[int, float]:
        """How many runs there are to rescore, and the dollars that the newest of them suggest."""
        total = failures.count(self._db, selection)
        if not total or not any(check.is_judged for check in route.checks):
            return total, 0.0
        sample = failures.page(self._db, selection, _ESTIMATE_SAMPLE)
        stored = conversations.load(self._db, [run.conversation for run in sample])
        costs = [
            self._judge.estimate(conversation.transcript, judged)
            for run in sample
            if (conversation := stored.get(run.conversation))
            and (judged := [check for check in _to_redo(route, run, selection) if check.is_judged])
        ]
        return total, sum(costs) / max(1, len(sample)) * total

    async def rescore(
        self, plan: Plan, route: Route, selection: Selection, after: RunKey | None
    ) -> tuple[Rescored, RunKey | None]:
        """Goes back in time from `after`, and returns where to go on from if it did not reach the end."""
        done, deadline = Rescored(), time.monotonic() + CALL_SECONDS
        await asyncio.to_thread(self._ledger.refresh)
        while True:
            page = await asyncio.to_thread(failures.page, self._db, selection, _PAGE, after)
            finished = [run for run in page if all(result.verdict for result in run.results)]
            done.skipped_pending += len(page) - len(finished)
            begun = await asyncio.to_thread(self._begin, plan, route, selection, finished)
            redone = await asyncio.gather(*(self._redo(plan, run, scoring, done) for run, scoring in begun))
            await asyncio.to_thread(self._save, [_attached_only(run, route, selection) for run in redone])
            if len(page) < _PAGE:
                return done, None
            after = page[-1].key
            if time.monotonic() >= deadline:
                return done, after

    async def preview(
        self, resource: Resource, scorer: Scorer, check: Check, keys: Sequence[ConversationKey], dry: bool
    ) -> tuple[list[tuple[ConversationKey, RuleResult]], float]:
        """Each conversation's result and the cost; if `dry`, only what it would cost."""
        stored = await asyncio.to_thread(conversations.load, self._db, keys)
        found = [stored[key] for key in keys if key in stored]
        if dry:
            return [], sum(self._judge.estimate(c.transcript, [check]) for c in found if check.is_judged)
        await asyncio.to_thread(self._ledger.refresh)
        begun = await asyncio.to_thread(
            lambda: [_Scoring.begin(scorer, c.transcript, [check]) for c in found]
        )
        scored = await asyncio.gather(*(self._finish(resource, scoring, "preview") for scoring in begun))
        await asyncio.to_thread(self._ledger.flush)
        results = [(c.key, answers[0]) for c, (answers, _) in zip(found, scored, strict=True)]
        return results, sum(cost for _, cost in scored)

    def _begin(
        self, plan: Plan, route: Route, selection: Selection, page: list[RunRow]
    ) -> list[tuple[RunRow, _Scoring]]:
        stored = conversations.load(self._db, [run.conversation for run in page])
        return [
            (run, _Scoring.begin(plan.scorer, found.transcript, _to_redo(route, run, selection), run.results))
            for run in page
            if (found := stored.get(run.conversation))
        ]

    async def _finish(
        self, resource: Resource, scoring: _Scoring, activity: Activity
    ) -> tuple[list[RuleResult], float]:
        tab = Tab(self._judge, self._ledger, resource, activity)
        judged = await tab.judge(scoring.transcript, scoring.to_judge)
        return scoring.results + judged, sum(tab.costs.values())

    async def _redo(self, plan: Plan, run: RunRow, scoring: _Scoring, done: Rescored) -> RunRow:
        results = {result.check_id: result for result in run.results}
        answers, cost = await self._finish(plan.entry.resource, scoring, "rescore")
        before = {check_id: result.verdict for check_id, result in results.items()}
        for answer in answers:
            if answer.verdict == "INFRA" and before.get(answer.check_id) not in (None, "INFRA"):
                done.kept += 1
            else:
                results[answer.check_id] = answer
        done.rescored += 1
        done.changed += before != {check_id: result.verdict for check_id, result in results.items()}
        done.infra += any(result.verdict == "INFRA" for result in results.values())
        done.cost_usd += cost
        return replace(
            run, results=list(results.values()), cost_usd=run.cost_usd + cost, generation=run.generation + 1
        )

    def _save(self, redone: list[RunRow]) -> None:
        self._ledger.flush()
        runs.insert(self._db, redone)


def _to_redo(route: Route, run: RunRow, selection: Selection) -> list[Check]:
    if selection.verdict is None:
        return route.checks
    broken = {result.check_id for result in run.results if result.verdict == "INFRA"}
    return [check for check in route.checks if check.check_id in broken]


def _attached_only(run: RunRow, route: Route, selection: Selection) -> RunRow:
    """A full rescore leaves the dashboard's checks of today. Any other drops only INFRA results that it cannot redo."""
    order = {check.check_id: index for index, check in enumerate(route.checks)}
    left = [r for r in run.results if r.check_id in order or (selection.verdict and r.verdict != "INFRA")]
    return replace(run, results=sorted(left, key=lambda r: order.get(r.check_id, len(order))) or run.results)
