"""The aiokafka consumer under a Faust app: how it joins its group, makes a chunk, and measures its lag."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import IllegalStateError

from evalstream.errors import RetryLater
from evalstream.settings import Settings
from evalstream.stream.cluster import client_options

log = logging.getLogger(__name__)

CHUNK_BYTES = 32 * 2**20
# Sizes are known only once records are unpacked, and a small compressed fetch can hold many large ones.
RECORDS_A_STEP = 8
POLL_LIMIT_SECONDS = 300.0


@dataclass(frozen=True)
class Source:
    """A topic, and how much of it makes a chunk: `records`, or what came within `linger` seconds."""

    topic: str
    group: str
    records: int
    linger: float


class Reader(AIOKafkaConsumer):  # type: ignore[misc]
    def __init__(self, settings: Settings, source: Source) -> None:
        self.source = source
        session_ms = int(settings.kafka_session_timeout * 1000)
        super().__init__(
            group_id=source.group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 4),
            max_poll_interval_ms=int(POLL_LIMIT_SECONDS * 1000),
            rebalance_timeout_ms=40_000,
            fetch_max_bytes=CHUNK_BYTES // 2,
            # This is how soon an added partition is noticed.
            metadata_max_age_ms=30_000,
            # A request to join is answered only when the rebalance ends.
            **client_options(settings) | {"request_timeout_ms": 45_000},
        )

    async def chunk(self) -> list[ConsumerRecord]:
        """Waits for at least one record."""
        records: list[ConsumerRecord] = []
        size, deadline, left = 0, 0.0, 1.0
        while len(records) < self.source.records and size < CHUNK_BYTES and left > 0:
            fetched = await self.getmany(timeout_ms=left * 1000, max_records=RECORDS_A_STEP)
            for some in fetched.values():
                records += some
                size += sum([record.serialized_value_size for record in some])
            if records:
                deadline = deadline or time.monotonic() + self.source.linger
                left = deadline - time.monotonic()
        return records

    async def lag(self, first_unfinished: dict[int, int]) -> dict[int, int]:
        """For each of our partitions, the records not yet finished. Waits until we are in the group."""
        topic = self.source.topic
        while True:
            # A poll of no real partition takes nothing. It keeps a waiting stage in its group, and it
            # raises the group's errors, which only a poll does.
            await self.getmany(TopicPartition(topic, -1))
            if not self.partitions_for_topic(topic):
                raise RetryLater(f"the Kafka topic {topic!r} has gone")
            ends = await self.end_offsets(list(self.assignment()))
            with suppress(IllegalStateError):  # a rebalance came between
                return {
                    tp.partition: max(0, end - first_unfinished.get(tp.partition, await self.position(tp)))
                    for tp, end in ends.items()
                }


def _report_gap(entry: logging.LogRecord) -> bool:
    if entry.msg.startswith("Fetch offset %s is out of range") and isinstance(entry.args, tuple):
        log.error(
            "Kafka no longer has offset %s of %s, so records may have expired unread."
            " Reading goes on from the oldest that it has.",
            *entry.args,
        )
    return False


# When retention overtakes a group, aiokafka skips ahead, and says so only in a log line of its own.
_fetcher_log = logging.getLogger("aiokafka.consumer.fetcher")
_fetcher_log.setLevel(logging.INFO)
_fetcher_log.addFilter(_report_gap)
