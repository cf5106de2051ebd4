"""The stream's promises about offsets, with stages that only take notes."""

import asyncio
import time

import pytest

from evalstream.errors import EvalstreamError, RetryLater
from evalstream.stream import reader, stages
from evalstream.stream.worker import consume
from tests.stream.stand_ins import (
    Runtime,
    judge_offsets,
    numbered,
    request,
    sample_offsets,
    shown_lag,
    until,
)

pytestmark = pytest.mark.anyio


async def test_events_pass_through_both_stages_and_a_stop_commits(kafka, settings, caplog):
    caplog.set_level("INFO")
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
    assert all("stage" in line or "holds partitions" in line for line in caplog.messages), "Faust chatters"


async def test_nothing_is_committed_while_the_store_is_away(kafka, settings, monkeypatch):
    monkeypatch.setattr(stages, "STALLED_SECONDS", 0)
    kafka.send(settings["kafka_topic"], numbered(40))
    runtime = Runtime(settings)
    runtime.sampler.error = RetryLater("the store is away")
    async with runtime.consuming("sample"):
        await until(lambda: len(runtime.sampler.calls) >= 2)
        beats = runtime.beats["sample"]
        await until(lambda: len(runtime.sampler.calls) >= 3 and shown_lag("sample") == [10] * 4)
        assert sample_offsets(kafka, settings) == [(0, 10)] * 4
        assert runtime.beats["sample"] == beats

        runtime.sampler.error = None
        await until(lambda: shown_lag("sample") == [0] * 4 and runtime.beats["sample"] > beats)
    assert sorted(runtime.sampler.values) == sorted(numbered(40))


async def test_a_stop_lets_the_running_chunk_finish_and_commits_it(kafka, settings):
    kafka.send(settings["kafka_topic"], numbered(8), partition=1)
    runtime = Runtime(settings)
    runtime.sampler.go.clear()
    async with runtime.consuming("sample"):
        await until(lambda: runtime.sampler.calls)
        asyncio.get_running_loop().call_later(0.3, runtime.sampler.go.set)
    assert sample_offsets(kafka, settings)[1] == (8, 8)


async def test_an_unexpected_error_ends_the_worker_and_commits_nothing(kafka, settings):
    kafka.send(settings["kafka_topic"], numbered(8))
    runtime = Runtime(settings)
    runtime.sampler.error = OSError("the disk is full")
    with pytest.raises(OSError, match=r"^the disk is full$"):
        await consume(runtime, ["sample", "judge"], asyncio.Event())
    assert sample_offsets(kafka, settings) == [(0, 2)] * 4


async def test_a_hung_sampler_ends_the_worker_and_names_the_place(kafka, settings, monkeypatch):
    monkeypatch.setattr(stages, "HUNG_SECONDS", 0.5)
    kafka.send(settings["kafka_topic"], numbered(3), partition=2)
    runtime = Runtime(settings)
    runtime.sampler.go.clear()
    with pytest.raises(EvalstreamError, match=f"hangs on the events from {settings['kafka_topic']}/2/0"):
        await consume(runtime, ["sample"], asyncio.Event())
    assert runtime.sampler.thread.daemon, "the hung call would keep the process alive"
    runtime.sampler.go.set()
    assert sample_offsets(kafka, settings)[2] == (0, 3)


async def test_a_backlog_with_a_slow_check_is_taken_in_steps_that_do_not_count_as_hung(
    kafka, settings, monkeypatch
):
    monkeypatch.setattr(stages, "STEP_SECONDS", 0.2)
    runtime = Runtime(settings)
    process = runtime.sampler.process
    runtime.sampler.process = lambda records: time.sleep(0.005 * len(records)) or process(records)
    kafka.send(settings["kafka_topic"], numbered(200))
    async with runtime.consuming("sample"):
        await until(lambda: len(runtime.sampler.values) == 200)
    assert max(map(len, runtime.sampler.calls)) <= 40


async def test_commits_stop_at_a_request_that_hangs(kafka, settings):
    topic = settings["kafka_judge_topic"] = kafka.new_topic()
    kafka.send(topic, map(request, ["a", "b", "slow", "c", "d"]), partition=0)
    kafka.send(topic, map(request, ["e", "f"]), partition=1)
    async with Runtime(settings).consuming("judge") as runtime:
        await until(lambda: len(runtime.judging.finished) == 6 and shown_lag("judge") == [3, 0, 0, 0])
        await until(lambda: judge_offsets(kafka, settings)[:2] == [(2, 5), (2, 2)])
    assert runtime.judging.cancelled == ["slow"]
    assert judge_offsets(kafka, settings)[0] == (2, 5)


async def test_a_full_judge_stays_in_its_group_and_does_not_hold_up_sampling(kafka, settings, monkeypatch):
    monkeypatch.setattr(reader, "POLL_LIMIT_SECONDS", 1.5)
    settings["kafka_judge_topic"] = kafka.new_topic()
    kafka.send(settings["kafka_judge_topic"], [request(f"slow{n}") for n in range(2000)])
    async with Runtime(settings, judge_concurrency=5).consuming("sample", "judge") as runtime:
        await until(lambda: len(runtime.judging.running) == 10)
        kafka.send(settings["kafka_topic"], numbered(200))
        await until(lambda: len(runtime.sampler.values) == 200 and shown_lag("judge") == [500] * 4)
        await asyncio.sleep(2)
        assert len(runtime.judging.running) == 10

        runtime.judging.go.set()
        await until(lambda: len(set(runtime.judging.finished)) == 2000)
    assert len(runtime.judging.finished) == 2000, "it left the group, and read some again"


async def test_a_rebalance_cancels_what_is_stuck_and_someone_does_it_again(kafka, settings):
    topic = settings["kafka_judge_topic"] = kafka.new_topic()
    slow, quick = [f"slow{n}" for n in range(4)], [f"quick{n}" for n in range(4)]
    kafka.send(topic, [b"{", None, b"\xff", b"[" * 100_000, *map(request, quick + slow)])
    async with Runtime(settings).consuming("judge") as first:
        await until(lambda: len(first.judging.running) == 4)
        # Unlike Kafka, the mock cluster takes no commit once a rebalance has begun.
        await until(lambda: kafka.broker or judge_offsets(kafka, settings) == [(2, 3)] * 4)
        async with Runtime(settings).consuming("judge") as second:
            await until(lambda: len(second.judging.running) == len(first.judging.running) == 2)
            assert sorted(first.judging.cancelled) == slow
            first.judging.go.set()
            second.judging.go.set()
            await until(lambda: judge_offsets(kafka, settings) == [(3, 3)] * 4)
    assert sorted(first.judging.finished + second.judging.finished) == quick + slow


async def test_workers_that_come_and_go_share_a_flow_and_lose_nothing(kafka, settings):
    host, guest, producer, sent = Runtime(settings), Runtime(settings), kafka.producer(), set()

    async def flow_until(condition):
        def send_and_check():
            for number, value in enumerate(numbered(40, f"{len(sent)}-")):
                producer.produce(settings["kafka_topic"], value, partition=number % 4)
                sent.add(value)
            assert producer.flush(60) == 0
            return condition()

        await until(send_and_check)

    async with host.consuming("sample"):
        await flow_until(lambda: host.sampler.values)
        async with guest.consuming("sample"):
            await flow_until(lambda: guest.sampler.values)
        before = len(host.sampler.calls)
        await flow_until(lambda: len(host.sampler.calls) > before + 1)
        await until(lambda: sample_offsets(kafka, settings) == [(len(sent) // 4,) * 2] * 4)
    assert {*host.sampler.values, *guest.sampler.values} == sent


async def test_latest_skips_the_past_but_not_what_arrives_during_a_restart(kafka, settings):
    kafka.send(settings["kafka_topic"], numbered(8, "old"))
    async with Runtime(settings, kafka_start="latest").consuming("sample") as first:
        await until(lambda: first.beats["sample"])
    kafka.send(settings["kafka_topic"], numbered(8, "new"))
    async with Runtime(settings, kafka_start="latest").consuming("sample") as second:
        await until(lambda: len(second.sampler.values) >= 8)
    assert sorted(first.sampler.values + second.sampler.values) == numbered(8, "new")
