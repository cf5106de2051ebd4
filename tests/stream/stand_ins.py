"""Stages that only take notes, for tests of what the stream does with offsets."""

import asyncio
import threading
import time
from collections import Counter
from contextlib import asynccontextmanager
from types import SimpleNamespace

import msgspec
from prometheus_client import REGISTRY

from evalstream.model.run import ConversationKey
from evalstream.settings import Settings
from evalstream.stream.worker import consume


def key(name):
    return ConversationKey("agent", "shop", name, 0)


def request(name):
    return msgspec.json.encode(key(name))


def numbered(count, prefix=""):
    return [f"{prefix}{number}".encode() for number in range(count)]


class Sampler:
    """Asks for a judge on each value that starts with "judge". Raises `error`; waits while `go` is clear."""

    def __init__(self):
        self.calls = []
        self.values = []
        self.error = None
        self.go = threading.Event()
        self.go.set()

    def process(self, records):
        self.calls.append(records)
        self.thread = threading.current_thread()
        self.go.wait(120)
        if self.error:
            raise self.error
        values = [value for value, _ in records]
        self.values += values
        return SimpleNamespace(judge_requests=[key(v.decode()) for v in values if v and v[:5] == b"judge"])


class Judging:
    """A conversation whose id starts with "slow" waits until `go` is set."""

    def __init__(self):
        self.finished = []
        self.running = []
        self.cancelled = []
        self.go = asyncio.Event()

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        pass

    async def handle(self, key):
        name = key.conversation_id
        self.running.append(name)
        try:
            if name.startswith("slow"):
                await self.go.wait()
            self.finished.append(name)
        except asyncio.CancelledError:
            self.cancelled.append(name)
            raise
        finally:
            self.running.remove(name)


class Runtime:
    def __init__(self, settings, **more):
        self.settings = Settings(**settings | more)
        self.sampler = Sampler()
        self.judging = Judging()
        self.beats = Counter()
        self.health = SimpleNamespace(
            expect=lambda stage: None, beat=lambda stage: self.beats.update([stage])
        )

    @asynccontextmanager
    async def consuming(self, *roles):
        stop = asyncio.Event()
        async with asyncio.TaskGroup() as group:
            task = group.create_task(consume(self, roles, stop))
            try:
                yield self
            finally:
                stop.set()
                await asyncio.wait([task])
                self.sampler.go.set()


def sample_offsets(kafka, settings):
    return kafka.offsets(f"{settings['kafka_group']}-sample", settings["kafka_topic"])


def judge_offsets(kafka, settings):
    return kafka.offsets(f"{settings['kafka_group']}-judge", settings["kafka_judge_topic"])


def shown_lag(stage):
    labels = [{"stage": stage, "partition": str(partition)} for partition in range(4)]
    return [REGISTRY.get_sample_value("evalstream_consumer_lag", each) for each in labels]


async def until(condition, seconds=60):
    """The condition may block, so it runs in a thread."""
    deadline = time.monotonic() + seconds
    while not await asyncio.to_thread(condition):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.05)
