import socket

import pytest

from evalstream.stream import overrides, worker


@pytest.fixture(autouse=True)
def quick_timers(monkeypatch):
    monkeypatch.setattr(worker, "WATCH_SECONDS", 0.1)
    monkeypatch.setattr(overrides, "COMMIT_SECONDS", 0.2)
    monkeypatch.setattr(overrides, "LONGEST_DRAIN", 1.0)


@pytest.fixture
def settings(kafka):
    return kafka.new_settings()


@pytest.fixture
def no_broker():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
