"""The first stage with no broker: requests share inserts, and each is answered once its events are stored."""

import time
from collections.abc import Callable, Sequence

from evalstream.errors import RetryLater
from evalstream.formats.records import Record
from evalstream.monitor.batcher import Batcher
from evalstream.monitor.sampling import Outcome, Sampler

BATCH_BYTES = 8 * 2**20
_STALLED_SECONDS = 30.0


class Ingest:
    def __init__(self, sampler: Sampler, on_pending: Callable[[], None]) -> None:
        self._sampler = sampler
        self._on_pending = on_pending
        self._batches = Batcher("Storing events", self._process, BATCH_BYTES)
        self._failure: tuple[float, str] | None = None

    async def take(self, records: Sequence[Record]) -> Outcome:
        """Give it about `BATCH_BYTES` at most."""
        outcome = await self._batches.submit(records, sum([len(data or b"") + 256 for data, _ in records]))
        if outcome.judge_requests:
            self._on_pending()
        return outcome

    async def drain(self) -> None:
        await self._batches.drain()

    def problem(self) -> str | None:
        busy_since, moment = self._batches.busy_since, time.monotonic()
        if busy_since and moment - busy_since > _STALLED_SECONDS:
            return f"one batch of events has taken {moment - busy_since:.0f} s"
        # Forgotten after a while: a load balancer sends nothing to an unhealthy server, so nothing would clear it.
        return self._failure[1] if self._failure and moment - self._failure[0] < _STALLED_SECONDS else None

    def _process(self, requests: list[Sequence[Record]]) -> list[Outcome]:
        try:
            whole = self._sampler.process([record for records in requests for record in records])
        except RetryLater:
            self._failure = time.monotonic(), "the last events could not be stored"
            raise
        self._failure = None
        outcomes, start = [], 0
        for records in requests:
            own = range(start, start := start + len(records))
            rejected = {i - own.start: whole.rejected[i] for i in own if i in whole.rejected}
            unknown = {i - own.start: whole.unknown[i] for i in own if i in whole.unknown}
            outcomes.append(Outcome(whole.judge_requests, rejected, unknown))
        return outcomes
