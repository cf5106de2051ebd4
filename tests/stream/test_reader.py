"""Topics as they come: large, compressed, transactional, and cut short by retention."""

import asyncio
import random

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from evalstream.stream import reader
from tests.stream.stand_ins import Runtime, numbered, sample_offsets, shown_lag, until

pytestmark = pytest.mark.anyio


async def test_events_of_10_mb_arrive_whole_between_small_ones(kafka, settings):
    kafka.need_apache_kafka()
    large = random.Random(0).randbytes(10 * 2**20)
    values = [*numbered(4, "before"), large, b"small", large[::-1], b"small", *numbered(4, "after")]
    kafka.send(settings["kafka_topic"], values)
    async with Runtime(settings).consuming("sample") as runtime:
        await until(lambda: len(runtime.sampler.values) >= len(values))
    assert sorted(map(hash, runtime.sampler.values)) == sorted(map(hash, values))


async def test_every_codec_is_read(kafka, settings):
    values = {codec: numbered(8, codec * 100) for codec in ("gzip", "snappy", "lz4", "zstd")}
    for codec, some in values.items():
        kafka.send(settings["kafka_topic"], some, **{"compression.type": codec})
    async with Runtime(settings).consuming("sample") as runtime:
        await until(lambda: len(runtime.sampler.values) >= 32)
    assert set(runtime.sampler.values) == set().union(*values.values())


async def test_behind_a_stuck_stage_only_a_few_chunks_of_bounded_size_are_held(kafka, settings, monkeypatch):
    size, limit, unpacked = 20_000, 400_000, []
    monkeypatch.setattr(reader, "CHUNK_BYTES", limit)
    chunk = reader.Reader.chunk

    async def noted(self):
        unpacked.append(await chunk(self))
        return unpacked[-1]

    monkeypatch.setattr(reader.Reader, "chunk", noted)
    # Compressed, they all fit in one fetch.
    kafka.send(settings["kafka_topic"], [b"x" * size] * 1000, **{"compression.type": "zstd"})
    runtime = Runtime(settings)
    runtime.sampler.go.clear()
    async with runtime.consuming("sample"):
        await until(lambda: len(unpacked) >= 3)
        await asyncio.sleep(0.5)
        assert len(unpacked) == 3
        runtime.sampler.go.set()
        await until(lambda: len(runtime.sampler.values) == 1000)
    assert max(map(len, unpacked)) < limit / size + reader.RECORDS_A_STEP


async def test_aborted_transactions_are_left_out_and_commits_cross_the_gaps(kafka, settings):
    kafka.send_in_transactions(settings["kafka_topic"], numbered(3), aborted=numbered(100, "aborted"))
    async with Runtime(settings).consuming("sample") as runtime:
        await until(lambda: len(runtime.sampler.values) >= 3 and shown_lag("sample") == [0] * 4)
    assert runtime.sampler.values == numbered(3)
    assert sample_offsets(kafka, settings)[0] == (105, 106)  # the last offset is the transaction's marker


async def test_records_that_expired_unread_are_reported(kafka, settings, caplog):
    kafka.need_apache_kafka()
    topic = settings["kafka_topic"]
    kafka.send(topic, numbered(2), partition=3)
    async with Runtime(settings).consuming("sample") as runtime:
        await until(lambda: runtime.sampler.values)
    kafka.send(topic, [b"expired", b"kept"], partition=3)
    admin = AdminClient(kafka.options)
    (deleting,) = admin.delete_records([TopicPartition(topic, 3, 3)]).values()
    deleting.result(60)

    async with Runtime(settings).consuming("sample") as runtime:
        await until(lambda: runtime.sampler.values == [b"kept"])
    assert f"no longer has offset 2 of TopicPartition(topic='{topic}', partition=3)" in caplog.text
