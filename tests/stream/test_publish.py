import asyncio
import random

import pytest

from evalstream.errors import BadInput, RetryLater
from evalstream.model.event import MAX_EVENT_BYTES
from evalstream.settings import Settings
from evalstream.stream.publish import Publisher

pytestmark = pytest.mark.anyio


async def test_callers_share_it_and_a_conversation_keeps_to_one_partition(kafka, settings):
    messages = [(f"c{n % 10}", str(n).encode()) for n in range(200)]
    async with Publisher(Settings(**settings)) as publisher:
        parts = [messages[:100], messages[100:], [(None, b"no id"), ("\ud800", b"odd id")], []]
        assert await asyncio.gather(*map(publisher.publish, parts)) == [{}] * 4

    written = kafka.read(settings["kafka_topic"])
    assert sorted(each.value() for each in written) == sorted(value for part in parts for _, value in part)
    assert len({(each.key(), each.partition()) for each in written}) == 12
    assert len({each.partition() for each in written}) > 1


async def test_a_message_too_large_for_the_topic_is_named_and_its_neighbours_are_written(kafka, settings):
    kafka.need_apache_kafka()
    topic = settings["kafka_topic"] = kafka.new_topic(1, **{"max.message.bytes": 50_000})
    values = [b"before", random.Random(0).randbytes(60_000), b"after", b" " * (MAX_EVENT_BYTES + 1)]
    async with Publisher(Settings(**settings)) as publisher:
        refused = await publisher.publish([("c", value) for value in values])

    assert refused.keys() == {1, 3}
    assert "60,000 bytes" in refused[1] and "max.message.bytes" in refused[1]
    assert "the limit for an event" in refused[3]
    assert [each.value() for each in kafka.read(topic)] == [b"before", b"after"]


async def test_a_message_of_10_mb_is_written(kafka, settings):
    kafka.need_apache_kafka()
    large = random.Random(0).randbytes(10 * 2**20)
    async with Publisher(Settings(**settings)) as publisher:
        assert await publisher.publish([("c", b"small"), ("c", large)]) == {}
    assert [hash(each.value()) for each in kafka.read(settings["kafka_topic"])] == [
        hash(b"small"),
        hash(large),
    ]


async def test_a_missing_topic_is_named(settings):
    async with Publisher(Settings(**settings | {"kafka_topic": "mistyped"})) as publisher:
        with pytest.raises(BadInput, match="unknown Kafka topic 'mistyped'"):
            await publisher.publish([("c", b"{}")])


async def test_without_a_broker_the_caller_is_told_to_retry(no_broker):
    async with Publisher(Settings(kafka=no_broker)) as publisher:
        with pytest.raises(RetryLater, match=f"Kafka at {no_broker} is not available"):
            await publisher.publish([("c", b"{}")])
