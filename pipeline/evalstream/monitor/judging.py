"""The second stage: finishes the pending runs of one stored conversation at a time."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import msgspec

from evalstream.errors import RetryLater
from evalstream.model.checks import Check
from evalstream.model.event import conversation_hash
from evalstream.model.run import ConversationKey, RuleResult
from evalstream.model.time import DAY, SECOND, now
from evalstream.monitor.batcher import Batcher
from evalstream.monitor.budget import Tab
from evalstream.monitor.measuring import count_verdicts
from evalstream.monitor.patience import patiently
from evalstream.monitor.routing import Plan, Plans
from evalstream.scoring.judge import Judge
from evalstream.sensitive import Masker
from evalstream.settings import Settings
from evalstream.store import conversations, runs
from evalstream.store.conversations import Conversation
from evalstream.store.database import Database
from evalstream.store.runs import RunKey, RunRow
from evalstream.store.spend import Ledger

PATIENCE = 6 * 3600.0
# How long a stop waits for the answers that are being paid for.
GRACE_SECONDS = 10.0
# Larger conversations are loaded singly and judged a few at a time, or a backlog of them would fill memory.
_LARGE_BYTES, _LARGE_AT_ONCE = 256 * 2**10, 16
_FEED_PAGE = 2000
_IDLE_SECONDS = 30.0
_SWEEP_SECONDS = 60.0
log = logging.getLogger(__name__)

# Runs as they now stand, each with the results that are new in it.
News = list[tuple[RunRow, list[RuleResult]]]


@dataclass
class _Job:
    plan: Plan
    runs: list[RunRow]
    conversation: Conversation | None = None


class Judging:
    """Enter it before use; leaving it stores the answers that have arrived."""

    def __init__(self, db: Database, plans: Plans, judge: Judge, ledger: Ledger, settings: Settings) -> None:
        self._db = db
        self._plans = plans
        self._judge = judge
        self._ledger = ledger
        self._concurrency = settings.judge_concurrency
        self._masker = Masker(settings.mask)
        # A query or an insert costs as much as a judged conversation, so many conversations share each.
        self._loads = Batcher("Loading conversations for the judge", self._load, limit=256, interval=0.2)
        self._saves = Batcher("Storing the judge's answers", self._save, limit=1024, interval=0.2)
        self._running: dict[ConversationKey, asyncio.Event] = {}
        self._large = asyncio.Semaphore(_LARGE_AT_ONCE)
        self._wake = asyncio.Event()

    async def __aenter__(self) -> Self:
        await patiently(lambda: asyncio.to_thread(self._ledger.refresh))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._loads.drain()
        await self._saves.drain()

    async def handle(self, key: ConversationKey) -> None:
        """Returns once the conversation has no pending run. One that is finished costs no request."""
        if not 0 <= key.completed_at <= now() + 1000 * DAY:
            return  # No event has such a time, and it could fail the query that others share.
        while earlier := self._running.get(key):
            await earlier.wait()
        self._running[key] = asyncio.Event()
        try:
            await self._handle(key)
        except Exception as error:
            # Raising would end the worker, and then the next one, on this same conversation.
            cause = self._masker.text(repr(error).encode(errors="replace").decode())[:400]
            log.error("A conversation of %s could not be judged: %s", key.resource_id, cause)
            await patiently(lambda: asyncio.to_thread(self._give_up, key, cause), quiet=True)
        finally:
            self._running.pop(key).set()

    def wake(self) -> None:
        """Tells `feed` that there are new pending runs."""
        self._wake.set()

    async def feed(self) -> None:
        """With no broker, the stored pending runs are the queue. Runs until it is cancelled."""
        # Twice the model's limit, so that the next conversations are loaded while these are judged.
        slots = asyncio.Semaphore(2 * self._concurrency)
        async with self, asyncio.TaskGroup() as tasks:
            while True:
                self._wake.clear()
                after = (0, 0)
                while page := await self._pending(after, now() + DAY):
                    for key, hashed in page:
                        after = key.completed_at, hashed
                        if key not in self._running:
                            await slots.acquire()
                            tasks.create_task(self.handle(key)).add_done_callback(lambda _: slots.release())
                    if len(page) < _FEED_PAGE:
                        break
                await asyncio.sleep(0.25)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wake.wait(), _IDLE_SECONDS)

    async def sweep(self) -> None:
        """With a broker: finishes runs whose request never came, as when the topic's retention took it."""
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            # While there is work, an old run is more likely to be in the backlog than to be lost.
            if not self._running:
                overdue = await self._pending((0, 0), now() - int(PATIENCE * SECOND))
                await asyncio.gather(*(self.handle(key) for key, _ in overdue[: self._concurrency]))

    async def _pending(self, after: tuple[int, int], received_by: int) -> list[tuple[ConversationKey, int]]:
        return await patiently(
            lambda: asyncio.to_thread(runs.pending, self._db, after, _FEED_PAGE, received_by)
        )

    async def _handle(self, key: ConversationKey) -> None:
        job = await patiently(lambda: self._loads.submit(key), quiet=True)
        if job and job.conversation:
            await self._finish(job)
        elif job:
            async with self._large:
                found = await patiently(
                    lambda: asyncio.to_thread(conversations.load, self._db, [key]), quiet=True
                )
                await self._finish(replace(job, conversation=found.get(key)))

    def _load(self, keys: list[ConversationKey]) -> list[_Job | None]:
        jobs = self._jobs(keys)
        # One that cannot be read fails only itself, when it is loaded singly.
        with suppress(msgspec.DecodeError):
            for key, conversation in conversations.load(self._db, jobs, _LARGE_BYTES).items():
                if key in jobs:
                    jobs[key].conversation = conversation
        return [jobs.get(key) for key in keys]

    def _jobs(self, keys: list[ConversationKey]) -> dict[ConversationKey, _Job]:
        # A fresh catalog, since the sampler's may be newer than ours.
        plans = self._plans.current({(key.resource_type, key.resource_id) for key in keys}, max_age=0)
        wanted = [
            RunKey(route.uid, key.completed_at, conversation_hash(key.conversation_id))
            for key in keys
            if (plan := plans.get((key.resource_type, key.resource_id)))
            for route in plan.routes
        ]
        jobs: dict[ConversationKey, _Job] = {}
        for run in runs.load(self._db, wanted):
            if any(result.verdict is None for result in run.results):
                plan = plans[run.resource_type, run.resource_id]
                jobs.setdefault(run.conversation, _Job(plan, [])).runs.append(run)
        return jobs

    async def _finish(self, job: _Job) -> None:
        tab = Tab(self._judge, self._ledger, job.plan.entry.resource, "production")
        work = asyncio.create_task(self._ask(job, tab))
        try:
            await asyncio.shield(work)
        finally:
            try:
                if tab.in_flight and not work.done():
                    await asyncio.wait([work], timeout=GRACE_SECONDS)
            finally:
                work.cancel()
                await asyncio.gather(work, return_exceptions=True)

    async def _ask(self, job: _Job, tab: Tab) -> None:
        async with asyncio.TaskGroup() as saving:

            def answered(results: list[RuleResult]) -> None:
                # Saved at once: another model may keep the rest of this conversation waiting for hours.
                news = _with_answers(job.runs, results, tab.costs)
                saving.create_task(self._saved(news, self._saves.submit(news)))

            settled, to_judge = _sort_out(job)
            if settled:
                answered(settled)
            if job.conversation:
                since = min(run.received_at for run in job.runs) / SECOND
                transcript = job.conversation.transcript
                await tab.judge(transcript, to_judge, patience=PATIENCE, since=since, on_results=answered)

    async def _saved(self, news: News, first_try: Awaitable[None]) -> None:
        try:
            await first_try
        except RetryLater:
            await patiently(lambda: self._saves.submit(news), quiet=True)

    def _give_up(self, key: ConversationKey, cause: str) -> None:
        for job in self._jobs([key]).values():
            reason = f"evalstream failed on this conversation: {cause}"
            broken = [replace(result, verdict="INFRA", reason=reason) for result in _waiting(job).values()]
            self._save([_with_answers(job.runs, broken, {})])

    def _save(self, batch: list[News]) -> list[None]:
        news = [item for items in batch for item in items]
        self._ledger.flush()
        runs.insert(self._db, [run for run, _ in news])
        count_verdicts(news)
        return [None] * len(batch)


def _waiting(job: _Job) -> dict[str, RuleResult]:
    return {r.check_id: r for run in job.runs for r in run.results if r.verdict is None}


def _sort_out(job: _Job) -> tuple[list[RuleResult], list[Check]]:
    """The pending results that need no judge, since things changed while they waited, and the checks that do."""
    # An answer that another dashboard's run has already is not paid for again.
    known = {
        (r.check_id, r.revision): r
        for run in job.runs
        for r in run.results
        if r.verdict not in (None, "INFRA")
    }
    settled, to_judge = [], []
    for check_id, result in _waiting(job).items():
        check = job.plan.checks.get(check_id)
        if check is None or job.conversation is None:
            gone = "check" if check is None else "conversation"
            settled.append(
                replace(result, verdict="INFRA", reason=f"The {gone} was deleted before it was judged.")
            )
        elif (check_id, check.revision) in known:
            settled.append(known[check_id, check.revision])
        elif check.is_judged:
            to_judge.append(check)
        else:
            settled.append(job.plan.scorer.score_stored(job.conversation.transcript, check))
    return settled, to_judge


def _with_answers(stored: list[RunRow], answers: list[RuleResult], costs: dict[str, float]) -> News:
    """Fills the answers in, and splits each one's cost among the runs that waited for it."""
    new: defaultdict[int, list[RuleResult]] = defaultdict(list)
    for answer in answers:
        places = [
            (number, index)
            for number, run in enumerate(stored)
            for index, result in enumerate(run.results)
            if result.check_id == answer.check_id and result.verdict is None
        ]
        for number, index in places:
            stored[number].results[index] = answer
            stored[number].cost_usd += costs.get(answer.check_id, 0) / len(places)
            new[number].append(answer)
    return [
        (replace(stored[number], results=stored[number].results[:]), added) for number, added in new.items()
    ]
