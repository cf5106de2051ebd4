"""Group commit: many callers, one blocking call at a time for all that are waiting."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from evalstream.errors import RetryLater

T = TypeVar("T")
R = TypeVar("R")

# Callers that were just answered get a moment to come back, or they would split into two batches that take turns.
_SECONDS_A_CALLER, _LONGEST_GATHERING = 0.0005, 0.03
log = logging.getLogger(__name__)


class Batcher(Generic[T, R]):
    """`work` runs in a thread and answers each item in order. Calls start at least `interval` seconds apart."""

    def __init__(
        self, doing: str, work: Callable[[list[T]], Sequence[R]], limit: int, interval: float = 0
    ) -> None:
        self._doing = doing
        self._failing = False
        self._work = work
        self._limit = limit
        self._interval = interval
        self._waiting: deque[tuple[T, int, asyncio.Future[R]]] = deque()
        self._running: asyncio.Task[None] | None = None
        self.busy_since: float | None = None

    def submit(self, item: T, weight: int = 1) -> asyncio.Future[R]:
        """A batch takes items until their weights reach the limit."""
        answer: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, weight, answer))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run())
        return answer

    async def drain(self) -> None:
        """Items are worked on even if their callers were cancelled."""
        if self._running:
            await self._running

    async def _run(self) -> None:
        while self._waiting:
            batch, total = [], 0
            while self._waiting and total < self._limit:
                batch.append(self._waiting.popleft())
                total += batch[-1][1]
            started = self.busy_since = time.monotonic()
            await self._answer([item for item, _, _ in batch], [answer for _, _, answer in batch])
            gathering = min((len(batch) - 1) * _SECONDS_A_CALLER, _LONGEST_GATHERING)
            self.busy_since, batch = None, []
            if total < self._limit:
                await asyncio.sleep(max(gathering, started + self._interval - time.monotonic()))

    async def _answer(self, items: list[T], answers: list[asyncio.Future[R]]) -> None:
        try:
            results = await asyncio.to_thread(self._work, items)
        except Exception as error:
            if isinstance(error, RetryLater) and not self._failing:
                self._failing = True
                log.error("%s fails. %s", self._doing, error)
            for answer in answers:
                if not answer.done():
                    answer.set_exception(error)
        else:
            if self._failing:
                self._failing = False
                log.info("%s works again", self._doing)
            for answer, result in zip(answers, results, strict=True):
                if not answer.done():
                    answer.set_result(result)
