"""Every place where we depart from stock Faust. tests/stream/test_overrides.py shows why, one by one.

Faust keeps the app, the agent and its stream, the consumer's thread and the commit timer. We replace
what it fetches (chunks), what it commits (finished prefixes) and its table recovery (we have no tables).
"""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import faust
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, AgentT, ConsumerMessage, ServiceT
from mode.utils.futures import maybe_set_result

from evalstream.errors import BadInput, EvalstreamError, RetryLater
from evalstream.settings import Settings
from evalstream.stream.claim import Chunk, Claim
from evalstream.stream.cluster import brokers, explained
from evalstream.stream.reader import Reader, Source

T = TypeVar("T")
log = logging.getLogger(__name__)

BROKER_PATIENCE = 5.0
COMMIT_SECONDS = 1.0
LONGEST_DRAIN = 10.0

# Faust logs each step of each of its services. Its failures reach us as exceptions.
FAUST_LOG = logging.getLogger("faust")
FAUST_LOG.setLevel(logging.CRITICAL)
logging.getLogger("mode").setLevel(logging.CRITICAL)


class App(faust.App):
    """One agent, which gives each chunk of the source to `take`. `failure` gets the first error."""

    logger = FAUST_LOG
    consumer: "Consumer"

    class BootStrategy(faust.app.BootStrategy):
        def server(self) -> Iterable[ServiceT]:
            """No producer, web server or tables; and no fetcher, since each claim feeds the agent."""
            return [self.app.consumer, self.app.agents, self.app.topics]

    def __init__(self, settings: Settings, source: Source, take: Callable[[Chunk], Awaitable[None]]) -> None:
        loop = asyncio.get_running_loop()
        self.settings, self.source = settings, source
        self.failure: asyncio.Future[BaseException] = loop.create_future()
        super().__init__(
            source.group,
            loop=loop,
            broker=[f"kafka://{host}" for host in brokers(settings)],
            env_prefix="EVALSTREAM_FAUST_",  # or variables such as BROKER_COMMIT_INTERVAL beat these
            broker_commit_interval=COMMIT_SECONDS,
            stream_buffer_maxsize=1,
            stream_wait_empty=False,
            value_serializer="raw",
        )

        @self.agent(self.topic(source.topic, acks=False), name=source.group)
        async def agent(chunks: AsyncIterable[Chunk]) -> None:
            async for chunk in chunks:
                if chunk.claim.open:
                    await take(chunk)

    def fail(self, reason: BaseException) -> None:
        """From any thread."""
        self.loop.call_soon_threadsafe(maybe_set_result, self.failure, reason)

    async def on_first_start(self) -> None:
        """Makes no data folder, and lets records flow without waiting for tables."""
        self.tables._tables_registered.set()  # type: ignore[attr-defined]
        self.flow_control.resume()

    async def on_stop(self) -> None:
        await self.consumer.release()

    def _new_consumer(self) -> "Consumer":
        return Consumer(
            self.transport,
            self.topics.on_message,
            self._on_partitions_revoked,
            self._on_partitions_assigned,
            beacon=self.beacon,
        )

    async def _on_agent_error(self, agent: AgentT[Any], exc: BaseException) -> None:
        """Faust would start the agent again, without the chunk that it was on."""
        self.fail(exc)

    def _crash(self, reason: BaseException) -> None:
        """Faust would only set a flag."""
        self.fail(reason)


class Consumer(driver.Consumer):
    logger = FAUST_LOG
    app: App
    _thread: "ConsumerThread"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._claim: Claim | None = None
        self._committing = asyncio.Lock()

    def _new_consumer_thread(self) -> "ConsumerThread":
        return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        """There is nothing to seek: aiokafka reads a new assignment from its committed offsets."""
        await self.app.topics.on_partitions_assigned(assigned)
        if not self.app.should_stop:
            self._claim = Claim(self._feed, self.app.fail)
            log.info("%s holds partitions %s", self.app.source.group, sorted(tp.partition for tp in assigned))

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.release()

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        """Faust's own goes past a record that is still at work."""
        async with self._committing:
            claim = self._claim
            if not claim or (offsets := claim.committable()) == claim.committed:
                return False
            places = {TopicPartition(self.app.source.topic, number): at for number, at in offsets.items()}
            try:
                await self._thread.run(self._thread.reader.commit(places), BROKER_PATIENCE)
            except RetryLater:
                return False  # the timer tries again
            except BadInput as error:
                self.app.fail(error)
                return False
            claim.committed = offsets
            return True

    async def release(self) -> None:
        """Ends the claim: running work gets a moment, then what is finished is committed."""
        if claim := self._claim:
            await claim.close(min(LONGEST_DRAIN, self.app.settings.kafka_session_timeout))
            await self.commit()
            if claim.committed != claim.committable():
                log.warning("%s could not commit, so some records will be read again", self.app.source.group)
            self._claim = None

    async def lag(self) -> dict[int, int] | None:
        """None if the broker is away, or a rebalance takes long."""
        first_unfinished = self._claim.first_unfinished() if self._claim else {}
        with suppress(TimeoutError):
            async with asyncio.timeout(BROKER_PATIENCE):
                return await self._thread.run(self._thread.reader.lag(first_unfinished))
        return None

    async def _feed(self, claim: Claim) -> None:
        """While the agent is busy the hand-over blocks, and nothing more is fetched."""
        while True:
            records = await self._thread.run(self._thread.reader.chunk())
            claim.fetched(records)
            first = records[0]
            chunk: Any = Chunk(claim, records)
            message = ConsumerMessage(
                first.topic, first.partition, first.offset, 0, 0, None, None, chunk, None
            )
            message.generation_id = self.app.consumer_generation_id
            await self.callback(message)


class ConsumerThread(driver.AIOKafkaConsumerThread):
    """The reader lives in this thread, so heartbeats go on whatever the stages do."""

    logger = FAUST_LOG
    app: App
    reader: Reader

    async def run(self, call: Coroutine[Any, Any, T], seconds: float | None = None) -> T:
        """Unlike Faust's `call_thread`, it can be cancelled, and a stuck call holds up no other."""
        with explained(self.app.settings):
            async with asyncio.timeout(seconds):
                return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self.thread_loop))

    def _create_worker_consumer(self, transport: driver.Transport) -> Reader:
        """Faust's own delivers aborted transactions, and has no setting for the size of a whole fetch."""
        self.reader = Reader(self.app.settings, self.app.source)
        return self.reader

    async def on_start(self) -> None:
        """With the broker away, Faust's thread would die with a traceback."""
        self.thread_loop.set_exception_handler(_report_unless_from_kafka)
        try:
            with explained(self.app.settings):
                async with asyncio.timeout(BROKER_PATIENCE):
                    await super().on_start()
        except EvalstreamError as error:
            self.app.fail(error)

    async def on_thread_stop(self) -> None:
        """Leaving the group is a courtesy: with the broker away it must not hold up the exit."""
        with suppress(TimeoutError, KafkaError, asyncio.CancelledError):
            async with asyncio.timeout(BROKER_PATIENCE):
                await super().on_thread_stop()
        if self._consumer:
            await self._consumer._client.close()


def _report_unless_from_kafka(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A commit that we have given up on fails later, with nobody waiting for it."""
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)
