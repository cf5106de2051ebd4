"""Every place where we depart from stock Faust. tests/stream/test_overrides.py shows why, one by one.

Faust keeps the app, the agent and its stream, the consumer's thread and the commit timer. We replace
what it fetches (chunks), what it commits (finished prefixes) and its table recovery (we have no tables).
"""

import asyncio
import logging
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import IllegalStateError, KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, AgentT, AppT, ConsumerMessage, Message, ServiceT, TopicT

from evalstream.settings import Settings
from evalstream.stream.claim import Chunk, Claim
from evalstream.stream.cluster import REFUSALS, client_options

T = TypeVar("T")
log = logging.getLogger(__name__)

CHUNK_BYTES = 32 * 2**20
BROKER_PATIENCE = 5.0
LONGEST_DRAIN = 10.0

# Faust logs each step of each of its services. Its failures reach us as exceptions.
for name in ("faust", "mode"):
    logging.getLogger(name).setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Source:
    """A topic, and how much of it makes a chunk: `records`, or what came within `linger` seconds."""

    topic: str
    group: str
    records: int
    linger: float


class Unchanged(faust.Schema):  # type: ignore[type-arg]
    """The stages decode for themselves: Faust would stop the stream at the first invalid record."""

    def loads_value(self, app: AppT, message: Message, **_: Any) -> Any:
        return message.value


class App(faust.App):
    consumer: "Consumer"

    class BootStrategy(faust.App.BootStrategy):
        def server(self) -> Iterable[ServiceT]:
            app: Any = self.app
            return [app.consumer, app.agents, app.topics, app._fetcher]

    def __init__(self, settings: Settings, source: Source) -> None:
        self.settings, self.source = settings, source
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        super().__init__(
            source.group,
            loop=asyncio.get_running_loop(),
            env_prefix="EVALSTREAM_FAUST_",  # or Faust obeys variables such as APP_DATADIR and BROKER_URL
            broker_commit_interval=1.0,
            stream_buffer_maxsize=1,
        )

    def chunks(self) -> TopicT:
        """Without Faust's acks: it commits past a record that is still at work. The claim keeps count."""
        return self.topic(self.source.topic, acks=False, schema=Unchanged())

    async def on_first_start(self) -> None:
        """Makes no data folder, and lets records flow without waiting for tables."""
        self.tables._tables_registered.set()  # type: ignore[attr-defined]
        self.flow_control.resume()

    async def on_stop(self) -> None:
        await self.consumer.release()

    def _new_consumer(self) -> "Consumer":
        unused: Any = None
        return Consumer(self.transport, self.topics.on_message, unused, unused, beacon=self.beacon)

    async def _on_agent_error(self, agent: AgentT, exc: BaseException) -> None:
        """Faust would start the agent again, without the chunk that it was on."""
        self.fail(exc)

    def _crash(self, reason: BaseException) -> None:
        self.fail(reason)

    def fail(self, reason: BaseException) -> None:
        """From any thread."""
        self.loop.call_soon_threadsafe(lambda: self.failure.done() or self.failure.set_result(reason))


class Consumer(driver.Consumer):
    logger = driver.logger
    app: App
    _thread: "ConsumerThread"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.claim: Claim | None = None
        self._claimed = asyncio.Event()
        self._committing = asyncio.Lock()
        self._committed: dict[int, int] = {}

    def _new_consumer_thread(self) -> "ConsumerThread":
        return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def _drain_messages(self, fetcher: ServiceT) -> None:
        """While the agent is busy, the hand-over blocks and nothing more is fetched. Heartbeats go on."""
        while True:
            await self._claimed.wait()
            rebalances, records = await self._thread.run(self._thread.fetch_chunk())
            await self._claimed.wait()
            if records and self.claim and rebalances == self.app.rebalancing_count:
                self.claim.fetched(records)
                chunk: Any = Chunk(self.claim, records)
                topic, partition, offset = records[0].topic, records[0].partition, records[0].offset
                message = ConsumerMessage(topic, partition, offset, 0, 0, None, None, chunk, None, 0, 0)
                message.generation_id = self.app.consumer_generation_id
                await self.callback(message)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        """There is nothing to seek: aiokafka reads a new assignment from its committed offsets."""
        if not self.app.should_stop:
            await self.app.topics.on_partitions_assigned(assigned)
            self.claim, self._committed = Claim(self.app.fail), {}
            self._claimed.set()
            log.info("%s holds partitions %s", self.app.source.group, sorted(tp.partition for tp in assigned))

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.release()

    async def release(self) -> None:
        """Ends the claim: running work gets a moment, then what is finished is committed."""
        self._claimed.clear()
        if claim := self.claim:
            await claim.close(min(LONGEST_DRAIN, self.app.settings.kafka_session_timeout))
            await self.commit()
            self.claim = None

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        """A commit that fails only means that some records come again, so it is no reason to stop."""
        async with self._committing:
            claim = self.claim
            offsets = claim.committable() if claim else {}
            if not offsets or offsets == self._committed:
                return False
            try:
                await asyncio.wait_for(self._thread.run(self._thread.commit_now(offsets)), BROKER_PATIENCE)
            except REFUSALS as error:
                self.app.fail(error)
                return False
            except (KafkaError, TimeoutError):
                return False
            self._committed = offsets
            return True

    async def lag(self) -> dict[int, int] | None:
        """For each of our partitions, the records not yet finished. None while we are not in the group."""
        if not (self.claim and self.claim.open):
            return None
        return await asyncio.wait_for(
            self._thread.run(self._thread.lag(self.claim.first_unfinished())), BROKER_PATIENCE
        )

    async def wait_empty(self) -> None:
        """`release` has waited already, with a deadline."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's own check reads acks that we do not make. The worker watches the lag instead."""


class ConsumerThread(driver.AIOKafkaConsumerThread):
    """Apart from `run`, these methods run in the thread."""

    logger = driver.logger
    app: App

    async def run(self, call: Coroutine[Any, Any, T]) -> T:
        """Unlike Faust's `call_thread`, it can be cancelled, and a stuck call holds up no other."""
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self.thread_loop))

    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        session_ms = int(self.app.settings.kafka_session_timeout * 1000)
        return AIOKafkaConsumer(
            group_id=self.app.source.group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 4),
            rebalance_timeout_ms=60_000,
            # A stage may wait for hours on purpose. Past this interval Faust would leave the group for good.
            max_poll_interval_ms=2**52,
            fetch_max_bytes=CHUNK_BYTES // 2,
            max_partition_fetch_bytes=2 * 2**20,
            fetch_max_wait_ms=250,
            metadata_max_age_ms=30_000,
            **client_options(self.app.settings) | {"request_timeout_ms": 65_000},
        )

    async def fetch_chunk(self) -> tuple[int, list[ConsumerRecord]]:
        """The records, and the number of rebalances before them."""
        consumer, source, now = self._ensure_consumer(), self.app.source, self.thread_loop.time
        rebalances, size, deadline = self.app.rebalancing_count, 0, now() + 1
        records: list[ConsumerRecord] = []
        while len(records) < source.records and size < CHUNK_BYTES and (left := deadline - now()) > 0:
            # A few at a time, because a small compressed fetch can hold many large records.
            fetched = await consumer.getmany(timeout_ms=left * 1000, max_records=32)
            if rebalances != self.app.rebalancing_count:
                rebalances, size, records = self.app.rebalancing_count, 0, []
            if fetched and not records:
                deadline = now() + source.linger
            for some in fetched.values():
                records += some
                size += sum([record.serialized_value_size for record in some])
        return rebalances, records

    async def commit_now(self, offsets: dict[int, int]) -> None:
        topic = self.app.source.topic
        await self._ensure_consumer().commit({TopicPartition(topic, p): at for p, at in offsets.items()})

    async def lag(self, first_unfinished: dict[int, int]) -> dict[int, int] | None:
        consumer = self._ensure_consumer()
        # Raises what ended our membership, which otherwise only the next fetch would.
        consumer._coordinator.check_errors()
        if not consumer.partitions_for_topic(self.app.source.topic):
            return None
        partitions = list(consumer.assignment())
        ends = await consumer.end_offsets(partitions) if partitions else {}
        with suppress(IllegalStateError):  # a rebalance has begun
            return {
                tp.partition: max(0, end - first_unfinished.get(tp.partition, await consumer.position(tp)))
                for tp, end in ends.items()
            }
        return None

    async def on_thread_stop(self) -> None:
        """Leaving the group is a courtesy: with the broker away it must not hold up the exit."""
        with suppress(TimeoutError, KafkaError, asyncio.CancelledError):
            await asyncio.wait_for(super().on_thread_stop(), BROKER_PATIENCE)
        if self._consumer:
            await self._consumer._client.close()

    def on_crash(self, msg: str, *fmt: Any, **kwargs: Any) -> None:
        """The error is raised to the caller, so it is not printed here too."""
