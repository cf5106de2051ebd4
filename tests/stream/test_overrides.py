"""Why each override of Faust exists: the same scene with it, and with Faust's own method in its place.

A test that fails here for `stock` after an upgrade of Faust means that its override can go.
"""

import asyncio
import threading
from contextlib import asynccontextmanager, suppress

import faust
import pytest
from aiokafka.errors import KafkaConnectionError

from evalstream.errors import RetryLater
from evalstream.settings import Settings
from evalstream.stream import overrides
from evalstream.stream.overrides import App, Consumer, ConsumerThread
from evalstream.stream.reader import Source
from tests.stream.stand_ins import numbered, until

pytestmark = pytest.mark.anyio

# These only put our classes in place.
WIRING = {"__init__", "_new_consumer", "_new_consumer_thread", "BootStrategy"}
SHOWN = {"commit", "_create_worker_consumer", "server"}


def with_and_without(owner, name):
    SHOWN.add(name)
    return pytest.mark.parametrize("stock", [None, (owner, name)], ids=["ours", "stock"], indirect=True)


@pytest.fixture
def stock(request, monkeypatch):
    if request.param:
        monkeypatch.delattr(*request.param)
    return bool(request.param)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Scene:
    """An app whose work on a chunk lasts until `go` is set."""

    def __init__(self, settings):
        self.topic = settings.get("kafka_topic", "events")
        self.chunks, self.go, self.error = [], asyncio.Event(), None
        self.app = App(Settings(**settings), Source(self.topic, self.topic, 100, linger=0.05), self.take)

    async def take(self, chunk):
        self.chunks.append(chunk)
        if self.error:
            raise self.error
        await asyncio.wait([chunk.claim.start(self.go.wait(), chunk.records)])

    async def __aenter__(self):
        await self.app.start()
        return self

    async def __aexit__(self, *_):
        self.go.set()
        await self.app.stop()
        for chunk in self.chunks:
            await chunk.claim.close(0.01)

    async def flows(self, expected):
        with suppress(AssertionError):
            await until(lambda: self.chunks, seconds=60 if expected else 0.6)
        return bool(self.chunks)


@asynccontextmanager
async def stock_agent(settings, work):
    topic = settings["kafka_topic"]
    app = faust.App(
        topic,
        loop=asyncio.get_running_loop(),
        broker=f"kafka://{settings['kafka']}",
        web_enabled=False,
        topic_disable_leader=True,
        stream_wait_empty=False,
        broker_commit_interval=0.1,
        value_serializer="raw",
    )

    @app.agent(app.topic(topic), concurrency=4)
    async def agent(values):
        async for value in values:
            await work(value)

    await app.start()
    try:
        yield
    finally:
        await app.stop()


async def test_stock_faust_commits_past_a_record_that_hangs(kafka, settings):
    """Hence `commit`. Ours is in test_commits_stop_at_a_request_that_hangs."""
    topic = settings["kafka_topic"]
    kafka.send(topic, [b"hangs", b"a", b"b"], partition=0)
    async with stock_agent(settings, lambda value: asyncio.sleep(600 if value == b"hangs" else 0)):
        await until(lambda: kafka.offsets(topic, topic)[0] == (3, 3))


async def test_stock_faust_delivers_aborted_transactions(kafka, settings):
    """Hence `_create_worker_consumer`. Ours is in test_reader.py."""
    kafka.send_in_transactions(settings["kafka_topic"], numbered(2), aborted=[b"aborted"])
    seen = asyncio.Queue()
    async with stock_agent(settings, seen.put):
        assert b"aborted" in [await seen.get(), await seen.get()]


async def test_stock_faust_would_start_a_web_server_a_producer_and_tables(no_broker):
    app = Scene({"kafka": no_broker}).app
    unwanted = {app.web, app.producer, app.tables}
    assert unwanted <= set(faust.App.BootStrategy(app).server())
    assert not unwanted & set(app.boot_strategy.server())
    app.consumer._thread.thread_loop.close()


@with_and_without(App, "on_first_start")
async def test_stock_makes_a_folder_and_waits_for_tables(kafka, settings, tmp_path, stock):
    kafka.send(settings["kafka_topic"], [b"a"])
    async with Scene(settings) as scene:
        assert await scene.flows(not stock) != stock
    assert any(tmp_path.iterdir()) == stock


@with_and_without(Consumer, "on_partitions_assigned")
async def test_stock_leaves_the_fetching_to_table_recovery(kafka, settings, stock):
    kafka.send(settings["kafka_topic"], [b"a"])
    async with Scene(settings) as scene:
        await scene.app.consumer.lag()
        assert await scene.flows(not stock) != stock


@with_and_without(App, "on_stop")
async def test_stock_stops_without_finishing_what_it_began(kafka, settings, stock):
    kafka.send(settings["kafka_topic"], [b"a"])
    async with Scene(settings) as scene:
        await scene.flows(True)
        stopping = asyncio.create_task(scene.app.stop())
        await asyncio.wait([stopping], timeout=20 if stock else 0.1)
        scene.go.set()
        await stopping
    assert kafka.offsets(scene.topic, scene.topic)[0] == (0 if stock else 1, 1)


@with_and_without(Consumer, "on_partitions_revoked")
async def test_stock_goes_on_working_on_partitions_that_it_has_given_up(kafka, settings, stock):
    kafka.send(settings["kafka_topic"], numbered(4))
    async with Scene(settings) as first:
        await first.flows(True)
        async with Scene(settings) as second:
            await second.flows(True)
            assert first.chunks[0].claim.open == stock


@with_and_without(App, "_on_agent_error")
async def test_stock_hides_an_error_in_the_agent(kafka, settings, stock):
    kafka.send(settings["kafka_topic"], [b"a"])
    scene = Scene(settings)
    scene.error = ZeroDivisionError()
    async with scene:
        await scene.flows(True)
        await asyncio.wait([scene.app.failure], timeout=0.3)
        assert scene.app.failure.done() != stock


@with_and_without(App, "_crash")
async def test_stock_tells_nobody_of_a_crash(no_broker, stock):
    app = Scene({"kafka": no_broker}).app
    await app.crash(ZeroDivisionError())
    await asyncio.sleep(0)
    assert app.failure.done() != stock


@with_and_without(ConsumerThread, "on_start")
async def test_stock_thread_dies_if_the_broker_has_just_gone(no_broker, stock, monkeypatch):
    deaths = []
    monkeypatch.setattr(threading, "excepthook", deaths.append)
    app = Scene({"kafka": no_broker}).app
    with suppress(KafkaConnectionError):
        await app.start()
    await app.stop()
    assert bool(deaths) == stock
    assert isinstance(await app.failure, RetryLater) != stock


@with_and_without(ConsumerThread, "on_thread_stop")
async def test_stock_cannot_stop_while_the_broker_is_silent(kafka, settings, stock, monkeypatch):
    kafka.need_apache_kafka()
    async with Scene(settings) as scene:
        await scene.app.consumer.lag()
        monkeypatch.setattr(overrides, "BROKER_PATIENCE", 0.1)
        with kafka.frozen():
            stopping = asyncio.create_task(scene.app.stop())
            await asyncio.wait([stopping], timeout=1 if stock else 20)
            assert stopping.done() != stock
        await stopping


async def test_variables_meant_for_other_programs_do_not_reach_faust(no_broker, monkeypatch):
    monkeypatch.setenv("BROKER_COMMIT_INTERVAL", "3600")
    assert faust.App("stock", broker_commit_interval=1).conf.broker_commit_interval == 3600
    assert Scene({"kafka": no_broker}).app.conf.broker_commit_interval == overrides.COMMIT_SECONDS


def test_every_override_has_its_reason_here():
    overridden = {
        name
        for ours in (App, App.BootStrategy, Consumer, ConsumerThread)
        for name, value in vars(ours).items()
        if callable(value) and hasattr(ours.__base__, name)
    }
    assert overridden - WIRING == SHOWN
