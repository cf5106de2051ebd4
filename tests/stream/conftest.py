import asyncio
import socket

import pytest
from aiokafka.consumer.group_coordinator import GroupCoordinator

from evalstream.stream import overrides, worker


@pytest.fixture(autouse=True)
def quick_timers(monkeypatch):
    monkeypatch.setattr(worker, "WATCH_SECONDS", 0.1)
    monkeypatch.setattr(overrides, "COMMIT_SECONDS", 0.2)
    monkeypatch.setattr(overrides, "LONGEST_DRAIN", 1.0)


@pytest.fixture
def settings(kafka, monkeypatch):
    if not kafka.broker:
        # The mock cluster refuses a member whose SyncGroup comes after the leader's. Kafka takes it.
        assign = GroupCoordinator._perform_assignment

        async def assign_last(*arguments):
            await asyncio.sleep(0.2)
            return await assign(*arguments)

        monkeypatch.setattr(GroupCoordinator, "_perform_assignment", assign_last)
    return kafka.new_settings()


@pytest.fixture
def no_broker():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
