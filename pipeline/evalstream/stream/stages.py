"""What the two agents do with a chunk. A record is finished when all that it causes is safe elsewhere."""

import asyncio
import logging
import time
from typing import TYPE_CHECKING

import msgspec
from aiokafka import ConsumerRecord

from evalstream.errors import EvalstreamError
from evalstream.model.run import ConversationKey
from evalstream.monitor.patience import patiently
from evalstream.scoring.time_limit import in_daemon_thread
from evalstream.stream import cluster
from evalstream.stream.claim import Chunk
from evalstream.stream.events import publish_judge_requests
from evalstream.stream.publish import Publisher
from evalstream.stream.reader import Source

if TYPE_CHECKING:
    from evalstream.runtime import Runtime

log = logging.getLogger(__name__)

# A python check may be slow, so a chunk is taken in steps of as many records as fit in this time.
STEP_SECONDS, FIRST_STEP = 3.0, 16
# A step takes a few seconds. Past the first limit /healthz says so; past the second the worker
# ends, so that another takes its partitions.
STALLED_SECONDS = 30.0
HUNG_SECONDS = 600.0


class SampleStage:
    name = "sample"

    def __init__(self, runtime: "Runtime", judge_requests: Publisher) -> None:
        self._settings = settings = runtime.settings
        # Each call of the sampler pays for its inserts, so chunks are large.
        self.source = Source(settings.kafka_topic, f"{settings.kafka_group}-sample", 10_000, linger=0.4)
        self._sampler = runtime.sampler
        self._judge_requests = judge_requests
        self._busy_since: float | None = None
        self._step = FIRST_STEP

    async def prepare(self) -> None:
        await cluster.require_topic(self._settings, "kafka_topic")
        if self._settings.kafka_start == "latest":
            await cluster.start_new_group_at_end(self._settings, self.source.group)
        await cluster.create_judge_topic(self._settings)

    def stalled(self) -> bool:
        return self._busy_since is not None and time.monotonic() - self._busy_since > STALLED_SECONDS

    async def take(self, chunk: Chunk) -> None:
        left = chunk.records
        while left and chunk.claim.open:
            records, left = left[: self._step], left[self._step :]
            self._busy_since = started = time.monotonic()
            try:
                work = chunk.claim.start(self._sample(records), records)
                await asyncio.wait([work])
            finally:
                self._busy_since = None
            if work.cancelled() or work.exception():
                return
            fitting = int(len(records) * STEP_SECONDS / (time.monotonic() - started))
            slow = fitting < len(records)
            self._step = max(1, fitting) if slow else max(self._step, min(fitting, 16 * len(records)))

    async def _sample(self, records: list[ConsumerRecord]) -> None:
        events = [(record.value, _place(record)) for record in records]

        async def process() -> list[ConversationKey]:
            try:
                async with asyncio.timeout(HUNG_SECONDS) as limit:
                    answer, _ = in_daemon_thread(lambda: self._sampler.process(events).judge_requests)
                    return await asyncio.wrap_future(answer)
            except TimeoutError:
                if not limit.expired():
                    raise
                raise EvalstreamError(f"scoring hangs on the events from {events[0][1]} on") from None

        pending = await patiently(process)
        await patiently(lambda: publish_judge_requests(self._judge_requests, pending))


class JudgeStage:
    name = "judge"

    def __init__(self, runtime: "Runtime") -> None:
        self._settings = settings = runtime.settings
        self.source = Source(settings.kafka_judge_topic, f"{settings.kafka_group}-judge", 256, linger=0.02)
        self._judging = runtime.judging
        # Twice the model's limit, so that the next conversations are loaded while these are judged.
        self._slots = asyncio.Semaphore(2 * settings.judge_concurrency)

    async def prepare(self) -> None:
        await cluster.create_judge_topic(self._settings)

    def stalled(self) -> bool:
        """Waiting out the model's outage is this stage's job, and a restart would not shorten it."""
        return False

    async def take(self, chunk: Chunk) -> None:
        for record in chunk.records:
            await self._slots.acquire()
            task = chunk.claim.start(self._judge(record), [record])
            task.add_done_callback(lambda _: self._slots.release())

    async def _judge(self, record: ConsumerRecord) -> None:
        try:
            key = msgspec.json.decode(record.value or b"", type=ConversationKey)
        except (ValueError, msgspec.DecodeError, RecursionError):
            log.error("%s is not a judge request, and is skipped", _place(record))
        else:
            await self._judging.handle(key)


def _place(record: ConsumerRecord) -> str:
    return f"{record.topic}/{record.partition}/{record.offset}"
