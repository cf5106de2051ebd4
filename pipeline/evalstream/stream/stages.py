"""What the two agents do with a chunk. A record is finished when all that it causes is safe elsewhere."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

import msgspec
from aiokafka import ConsumerRecord

from evalstream.errors import EvalstreamError
from evalstream.model.run import ConversationKey
from evalstream.monitor.patience import patiently
from evalstream.stream import cluster
from evalstream.stream.claim import Chunk
from evalstream.stream.publish import Publisher
from evalstream.stream.reader import Source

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
        self._settings = settings = runtime.settings
        # Each call of the sampler pays for its inserts, so chunks are large.
        self.source = Source(settings.kafka_topic, f"{settings.kafka_group}-sample", 10_000, linger=0.4)
        self._sampler = runtime.sampler
        self._judge_requests = judge_requests
        self._busy_since: float | None = None

    async def prepare(self) -> None:
        await cluster.require_topic(self._settings, "kafka_topic")
        if self._settings.kafka_start == "latest":
            await cluster.start_new_group_at_end(self._settings, self.source.group)
        await cluster.create_judge_topic(self._settings)

    def stalled(self) -> bool:
        return self._busy_since is not None and time.monotonic() - self._busy_since > STALLED_SECONDS

    async def take(self, chunk: Chunk) -> None:
        self._busy_since = time.monotonic()
        try:
            await asyncio.wait([chunk.claim.start(self._sample(chunk.records), chunk.records)])
        finally:
            self._busy_since = None

    async def _sample(self, records: list[ConsumerRecord]) -> None:
        events = [(record.value, _place(record)) for record in records]

        async def process() -> list[ConversationKey]:
            try:
                async with asyncio.timeout(HUNG_SECONDS) as limit:
                    return (await _in_thread(lambda: self._sampler.process(events))).judge_requests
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


async def _in_thread(call: Callable[[], T]) -> T:
    """Not `asyncio.to_thread`: a call that hangs there keeps the process from ever ending."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="sampler", daemon=True).start()
    return await asyncio.wrap_future(future)


def _place(record: ConsumerRecord) -> str:
    return f"{record.topic}/{record.partition}/{record.offset}"
