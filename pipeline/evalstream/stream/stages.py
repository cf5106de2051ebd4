"""What the two agents do with a chunk. A record is finished only when all that it causes is safe elsewhere."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

import msgspec
from aiokafka import ConsumerRecord

from evalstream.errors import EvalstreamError, RetryLater
from evalstream.model.run import ConversationKey
from evalstream.stream.claim import Chunk
from evalstream.stream.overrides import Source
from evalstream.stream.publish import Publisher

if TYPE_CHECKING:
    from evalstream.runtime import Runtime

T = TypeVar("T")
log = logging.getLogger(__name__)

# A chunk takes a second or two. Past the first limit /healthz says so; past the second the worker
# ends, so that another takes its partitions.
STALLED_SECONDS = 30.0
HUNG_SECONDS = 600.0


class SampleStage:
    name = "sample"

    def __init__(self, runtime: "Runtime", judge_requests: Publisher) -> None:
        settings = runtime.settings
        # Each call of the sampler pays for its inserts, so chunks are large.
        self.source = Source(settings.kafka_topic, f"{settings.kafka_group}-sample", 10_000, linger=0.4)
        self._sampler = runtime.sampler
        self._judge_requests = judge_requests
        self._busy_since: float | None = None

    def stalled(self) -> bool:
        return self._busy_since is not None and time.monotonic() - self._busy_since > STALLED_SECONDS

    async def take(self, chunk: Chunk) -> None:
        self._busy_since = time.monotonic()
        await asyncio.wait([chunk.claim.start(self._sample(chunk.records), chunk.records)])
        self._busy_since = None

    async def _sample(self, records: list[ConsumerRecord]) -> None:
        events = [(record.value, _place(record)) for record in records]

        async def process() -> list[ConversationKey]:
            try:
                async with asyncio.timeout(HUNG_SECONDS) as limit:
                    return (await asyncio.to_thread(self._sampler.process, events)).judge_requests
            except TimeoutError:
                if not limit.expired():
                    raise
                raise EvalstreamError(f"scoring hangs on the events from {events[0][1]} on") from None

        requests = [(key.conversation_id, msgspec.json.encode(key)) for key in await patiently(process)]
        for cause in (await patiently(lambda: self._judge_requests.publish(requests))).values():
            raise EvalstreamError(f"a judge request was refused: {cause}")


class JudgeStage:
    name = "judge"

    def __init__(self, runtime: "Runtime") -> None:
        settings = runtime.settings
        self.source = Source(settings.kafka_judge_topic, f"{settings.kafka_group}-judge", 256, linger=0.02)
        self._judging = runtime.judging
        # Twice the model's limit, so that the next conversations are loaded while these are judged.
        self._slots = asyncio.Semaphore(2 * settings.judge_concurrency)

    def stalled(self) -> bool:
        """Waiting out the model's outage is this stage's job, and a restart would not shorten it."""
        return False

    async def take(self, chunk: Chunk) -> None:
        for record in chunk.records:
            await self._slots.acquire()
            chunk.claim.start(self._judge(record), [record]).add_done_callback(
                lambda _: self._slots.release()
            )

    async def _judge(self, record: ConsumerRecord) -> None:
        try:
            key = msgspec.json.decode(record.value or b"", type=ConversationKey)
        except (ValueError, msgspec.DecodeError, RecursionError):
            log.error("%s is not a judge request, and is skipped", _place(record))
        else:
            await self._judging.handle(key)


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    """Tries for as long as the store or the broker is away."""
    pause = 0.25
    while True:
        try:
            return await attempt()
        except RetryLater as error:
            log.warning("%s. Trying again in %g s.", str(error).rstrip("."), pause)
        await asyncio.sleep(pause)
        pause = min(2 * pause, 8.0)


def _place(record: ConsumerRecord) -> str:
    return f"{record.topic}/{record.partition}/{record.offset}"
