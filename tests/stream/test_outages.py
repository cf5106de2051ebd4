"""The broker is away, dies, or stops answering."""

import asyncio

import pytest
from aiokafka.errors import KafkaConnectionError
from confluent_kafka.admin import AdminClient

from evalstream.errors import BadInput, RetryLater
from evalstream.settings import Settings
from evalstream.stream import overrides, publish
from evalstream.stream.reader import Reader
from evalstream.stream.worker import consume
from tests.stream.stand_ins import Judging, Runtime, numbered, sample_offsets, until

pytestmark = pytest.mark.anyio


async def test_without_a_broker_it_says_so_and_can_be_stopped(no_broker, caplog):
    async with Runtime({"kafka": no_broker}).consuming("sample", "judge") as runtime:
        await until(lambda: f"Kafka at {no_broker} is not available" in caplog.text)
    assert not runtime.beats


async def test_it_can_be_stopped_while_the_judge_waits_to_begin(no_broker, monkeypatch):
    waiting = asyncio.Event()

    async def store_is_away(_):
        waiting.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(Judging, "__aenter__", store_is_away)
    await asyncio.wait_for(consume(Runtime({"kafka": no_broker}), ["judge"], stop=waiting), 20)


async def test_an_app_that_loses_the_broker_as_it_starts_is_replaced(kafka, settings, monkeypatch):
    kafka.send(settings["kafka_topic"], [b"a"])
    start, errors = Reader.start, [KafkaConnectionError()]

    async def failing_once(self):
        if errors:
            raise errors.pop()
        await start(self)

    monkeypatch.setattr(Reader, "start", failing_once)
    async with Runtime(settings).consuming("sample") as runtime:
        await until(lambda: runtime.sampler.values == [b"a"])
    assert not errors


async def test_a_source_topic_that_is_deleted_ends_the_worker_by_name(kafka, settings, monkeypatch):
    kafka.need_apache_kafka()
    monkeypatch.setattr(overrides, "BROKER_PATIENCE", 1)
    topic, runtime, admin = settings["kafka_topic"], Runtime(settings), AdminClient(kafka.options)
    consuming = asyncio.create_task(consume(runtime, ["sample"], asyncio.Event()))
    await until(lambda: runtime.beats)
    admin.delete_topics([topic])[topic].result(60)
    with pytest.raises(BadInput, match=f"unknown Kafka topic '{topic}'"):
        await asyncio.wait_for(consuming, 60)


async def test_a_publisher_does_not_wait_for_ever_on_a_silent_broker(kafka, settings, monkeypatch):
    kafka.need_apache_kafka()
    publisher = publish.Publisher(Settings(**settings))
    await publisher.publish([("c", b"first")])
    monkeypatch.setattr(publish, "REQUEST_TIMEOUT", 0.2)
    with kafka.frozen(), pytest.raises(RetryLater, match="no answer in time"):
        async with asyncio.timeout(10) as limit, publisher:
            await publisher.publish([("c", b"second")])
    assert not limit.expired()


async def test_it_carries_on_after_the_broker_is_killed_and_comes_back(kafka, settings, caplog, monkeypatch):
    kafka.need_apache_kafka()
    monkeypatch.setattr(overrides, "BROKER_PATIENCE", 1)
    kafka.send(settings["kafka_topic"], numbered(20, "judge-a"))
    runtime = Runtime(settings)
    runtime.sampler.go.clear()
    async with (
        runtime.consuming("sample", "judge"),
        Runtime(kafka.new_settings()).consuming("sample") as idle,
    ):
        await until(lambda: runtime.sampler.calls and runtime.beats["judge"] and idle.beats)
        kafka.broker.stop(kill=True)
        try:
            runtime.sampler.go.set()  # its judge requests now have nowhere to go
            await until(lambda: "The judge stage waits for Kafka" in caplog.text)
        finally:
            await asyncio.to_thread(kafka.broker.start)
        await asyncio.to_thread(kafka.send, settings["kafka_topic"], numbered(20, "judge-b"))
        await asyncio.to_thread(kafka.send, idle.settings.kafka_topic, [b"late"])
        await until(lambda: len(set(runtime.judging.finished)) == 40 and idle.sampler.values)
        await until(lambda: sample_offsets(kafka, settings) == [(10, 10)] * 4)
