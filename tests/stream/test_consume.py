"""The stream's promises about offsets, with stages that only take notes."""

import asyncio

import pytest
from prometheus_client import REGISTRY

from evalstream.errors import BadInput, EvalstreamError, RetryLater
from evalstream.stream import stages
from evalstream.stream.worker import consume
from tests.stream.stand_ins import Runtime, numbered, request, until
from tests.support.clickhouse_http import free_port

pytestmark = pytest.mark.anyio


@pytest.fixture
def settings(kafka):
    return kafka.new_settings() | {"kafka_session_timeout": 2}


def sample_offsets(kafka, settings):
    return kafka.offsets(f"{settings['kafka_group']}-sample", settings["kafka_topic"])


def judge_offsets(kafka, settings):
    return kafka.offsets(f"{settings['kafka_group']}-judge", settings["kafka_judge_topic"])


def shown_lag(stage):
    labels = [{"stage": stage, "partition": str(partition)} for partition in range(4)]
    return [REGISTRY.get_sample_value("evalstream_consumer_lag", each) for each in labels]


async def test_events_pass_through_both_stages_and_a_stop_commits(kafka, settings):
    values = [*numbered(300), *numbered(50, "judge"), None, b""]
    kafka.send(settings["kafka_topic"], values)
    async with Runtime(settings).consuming("sample", "judge") as runtime:
        await until(lambda: len(runtime.judging.finished) == 50 and len(runtime.sampler.values) == 352)
        await until(lambda: runtime.beats["sample"] and runtime.beats["judge"])

    assert sorted(runtime.sampler.values, key=repr) == sorted(values, key=repr)
    assert sorted(runtime.judging.finished) == sorted(f"judge{n}" for n in range(50))
    assert (b"5", f"{settings['kafka_topic']}/1/1") in [
        each for call in runtime.sampler.calls for each in call
    ]
    assert sample_offsets(kafka, settings) == [(88, 88)] * 4
    assert all(committed == end for committed, end in judge_offsets(kafka, settings))


async def test_nothing_is_committed_while_the_store_is_away(kafka, settings, monkeypatch):
    monkeypatch.setattr(stages, "STALLED_SECONDS", 0)
    kafka.send(settings["kafka_topic"], numbered(40))
    runtime = Runtime(settings)
    runtime.sampler.error = RetryLater("the store is away")
    async with runtime.consuming("sample"):
        await until(lambda: len(runtime.sampler.calls) >= 2)
        beats = runtime.beats["sample"]
        await until(lambda: len(runtime.sampler.calls) >= 5 and shown_lag("sample") == [10] * 4)
        assert sample_offsets(kafka, settings) == [(0, 10)] * 4
        assert runtime.beats["sample"] == beats

        runtime.sampler.error = None
        await until(lambda: shown_lag("sample") == [0] * 4 and runtime.beats["sample"] > beats)
    assert sorted(runtime.sampler.values) == sorted(numbered(40))


async def test_an_unexpected_error_ends_the_worker_and_commits_nothing(kafka, settings):
    kafka.send(settings["kafka_topic"], numbered(8))
    runtime = Runtime(settings)
    runtime.sampler.error = ZeroDivisionError()
    with pytest.raises(ZeroDivisionError):
        await consume(runtime, ["sample", "judge"], asyncio.Event())
    assert sample_offsets(kafka, settings) == [(0, 2)] * 4


async def test_a_hung_sampler_ends_the_worker_and_names_the_place(kafka, settings, monkeypatch):
    monkeypatch.setattr(stages, "HUNG_SECONDS", 0.5)
    kafka.send(settings["kafka_topic"], numbered(3), partition=2)
    runtime = Runtime(settings)
    runtime.sampler.go.clear()
    with pytest.raises(EvalstreamError, match=f"hangs on the events from {settings['kafka_topic']}/2/0"):
        await consume(runtime, ["sample"], asyncio.Event())
    runtime.sampler.go.set()
    assert sample_offsets(kafka, settings)[2] == (0, 3)


async def test_a_full_judge_takes_no_more_and_does_not_hold_up_sampling(kafka, settings):
    settings["kafka_judge_topic"] = kafka.new_topic()
    kafka.send(settings["kafka_judge_topic"], [request(f"slow{n}") for n in range(2000)])
    async with Runtime(settings, judge_concurrency=5).consuming("sample", "judge") as runtime:
        await until(lambda: len(runtime.judging.running) == 10)
        kafka.send(settings["kafka_topic"], numbered(200))
        await until(lambda: len(runtime.sampler.values) == 200 and shown_lag("judge") == [500] * 4)
        assert len(runtime.judging.running) == 10

        runtime.judging.go.set()
        await until(lambda: len(set(runtime.judging.finished)) == 2000)


async def test_a_rebalance_cancels_what_is_stuck_and_someone_does_it_again(kafka, settings):
    topic = settings["kafka_judge_topic"] = kafka.new_topic()
    slow, quick = [f"slow{n}" for n in range(4)], [f"quick{n}" for n in range(4)]
    kafka.send(topic, [b"{", None, b"\xff", b"[" * 100_000, *map(request, quick + slow)])
    async with Runtime(settings).consuming("judge") as first:
        await until(lambda: len(first.judging.running) == 4)
        async with Runtime(settings).consuming("judge") as second:
            await until(lambda: len(second.judging.running) == len(first.judging.running) == 2)
            assert sorted(first.judging.cancelled) == slow
            first.judging.go.set()
            second.judging.go.set()
            await until(lambda: judge_offsets(kafka, settings) == [(3, 3)] * 4)
    assert sorted(first.judging.finished + second.judging.finished) == quick + slow


async def test_latest_skips_the_past_but_not_what_arrives_during_a_restart(kafka, settings):
    kafka.send(settings["kafka_topic"], numbered(8, "old"))
    async with Runtime(settings, kafka_start="latest").consuming("sample") as first:
        await until(lambda: first.beats["sample"])
    kafka.send(settings["kafka_topic"], numbered(8, "new"))
    async with Runtime(settings, kafka_start="latest").consuming("sample") as second:
        await until(lambda: len(second.sampler.values) >= 8)
    assert sorted(first.sampler.values + second.sampler.values) == numbered(8, "new")


async def test_a_missing_source_topic_is_named(settings):
    topic = settings["kafka_topic"]
    with pytest.raises(
        BadInput, match=f"KAFKA_TOPIC: unknown Kafka topic '{topic}x'; the nearest is '{topic}'"
    ):
        await consume(Runtime(settings, kafka_topic=topic + "x"), ["sample"], asyncio.Event())


async def test_without_a_broker_it_says_so_and_can_be_stopped(caplog):
    address = f"127.0.0.1:{free_port()}"
    async with Runtime({"kafka": address}).consuming("sample", "judge") as runtime:
        await until(lambda: f"Kafka at {address} is not available" in caplog.text)
    assert not runtime.beats


async def test_it_carries_on_after_the_broker_is_killed_and_comes_back(kafka, settings, caplog):
    kafka.need_apache_kafka()
    kafka.send(settings["kafka_topic"], numbered(20, "judge-a"))
    runtime = Runtime(settings)
    runtime.sampler.go.clear()
    async with (
        runtime.consuming("sample", "judge"),
        Runtime(kafka.new_settings()).consuming("sample") as idle,
    ):
        await until(lambda: runtime.sampler.calls and idle.beats)
        kafka.broker.stop(kill=True)
        try:
            runtime.sampler.go.set()  # its judge requests now have nowhere to go
            await until(lambda: "The judge stage waits for it" in caplog.text)
        finally:
            await asyncio.to_thread(kafka.broker.start)
        await asyncio.to_thread(kafka.send, settings["kafka_topic"], numbered(20, "judge-b"))
        await asyncio.to_thread(kafka.send, idle.settings.kafka_topic, [b"late"])
        await until(lambda: len(set(runtime.judging.finished)) == 40 and idle.sampler.values)
        await until(lambda: sample_offsets(kafka, settings) == [(10, 10)] * 4)
