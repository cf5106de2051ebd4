"""Runs a batch: so many runs at a time, reported as they end, until it is done or told to stop."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from evalstream.errors import EvalstreamError, RetryLater
from evalstream.model.batch import UNDER_WAY, Batch
from evalstream.scenarios.progress import Progress, RunRecord
from evalstream.scenarios.runner import Runner

REPORT_SECONDS = 0.5
# By then the store has given the batch up, so there is no use in trying on.
_OUTAGE_SECONDS = 30.0
_REPORT_BYTES = 2 * 2**20

Report = Callable[[Progress], Awaitable[Batch]]


class Driver:
    """`report` stores progress, and its answer tells whether someone has cancelled the batch."""

    def __init__(self, runner: Runner, eval_batch_id: str, report: Report) -> None:
        self._runner, self._eval_batch_id, self._report = runner, eval_batch_id, report
        self._to_run = enumerate(runner.plan.runs)
        self._started: set[int] = set()
        self._ended: deque[RunRecord] = deque()

    async def drive(self, concurrency: int) -> Batch:
        """Closes the runner. However it ends, it tries to leave the batch ended."""
        lanes = self._lanes = [asyncio.create_task(self._lane()) for _ in range(concurrency)]
        last = Progress(end="cancelled", cause="Its process was told to stop.")
        try:
            await self._watch(lanes)
            stopped = self._runner.stopped
            last = (
                Progress(end="failed", cause=f"Stopped: {stopped}") if stopped else Progress(end="completed")
            )
        except Exception as error:
            last = Progress(end="failed", cause=f"The runner broke: {error}")
            raise
        finally:
            for lane in lanes:
                lane.cancel()
            await asyncio.gather(*lanes, return_exceptions=True)
            await self._runner.close()
            if last.end != "completed":
                with suppress(EvalstreamError):
                    await self._flush(last, patience=0)
        return await self._flush(last)

    async def _watch(self, lanes: list[asyncio.Task[None]]) -> None:
        pending = set(lanes)
        while True:
            done, pending = await asyncio.wait(
                pending, timeout=REPORT_SECONDS, return_when=asyncio.FIRST_EXCEPTION
            )
            if self._runner.stopped:
                return
            for lane in done:
                lane.result()
            if not pending or (await self._flush(Progress())).status not in UNDER_WAY:
                return

    async def _lane(self) -> None:
        for number, (case, repeat) in self._to_run:
            record = RunRecord(number)
            self._started.add(number)
            try:
                await self._runner.run(record, self._eval_batch_id, case, repeat)
            finally:
                self._started.discard(number)
                self._ended.append(record)
            if self._runner.stopped:
                for lane in self._lanes:
                    lane.cancel()
            await asyncio.sleep(0)  # A run that waits for nothing would keep the loop to itself.

    async def _flush(self, last: Progress, patience: float = _OUTAGE_SECONDS) -> Batch:
        """In as many reports as the size takes. A record is dropped only once it is stored."""
        left = len(self._ended)
        while True:
            progress, size = Progress(started=list(self._started)), 0
            for record in self._ended:
                if size > _REPORT_BYTES or len(progress.ended) == left:
                    break
                progress.ended.append(record)
                size += len(record.transcript) + sum(len(result.reason) for result in record.results)
                size += 200 * (len(record.results) + len(record.spends))
            if not (left := left - len(progress.ended)):
                progress.end, progress.cause = last.end, last.cause
            batch = await self._patiently(progress, patience)
            self._started.difference_update(progress.started)
            for _ in progress.ended:
                self._ended.popleft()
            if not left:
                return batch

    async def _patiently(self, progress: Progress, patience: float) -> Batch:
        deadline = time.monotonic() + patience
        while True:
            try:
                return await self._report(progress)
            except RetryLater:
                if time.monotonic() >= deadline:
                    raise
                await asyncio.sleep(REPORT_SECONDS)
