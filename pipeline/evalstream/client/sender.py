"""`evalstream.send`: an application's one line. It neither blocks nor raises for what happens on the way."""

import atexit
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from typing import Any
from uuid import uuid4

from evalstream.client.connection import encode
from evalstream.client.delivery import BATCH_BYTES, BATCH_EVENTS, Deliver, delivery
from evalstream.errors import BadInput, Overloaded
from evalstream.instrument import UNDER_TEST
from evalstream.settings import Settings, load_settings

MAX_QUEUED_BYTES = 128 * 2**20
PATIENCE = 300.0
EXIT_SECONDS = 10.0
log = logging.getLogger("evalstream")
_senders: dict[int, "Sender"] = {}


def send(
    resource_id: str,
    messages: Iterable[Any],
    *,
    conversation_id: str | int | None = None,
    version_id: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    **fields: Any,
) -> "Future[None]":
    """Queue a finished conversation, as your SDK's messages or dicts. `fields` are the event's others.

    The future ends once the event is safely stored. A failure is logged, and raised by its `result()`.
    """
    if UNDER_TEST in os.environ:
        # A scenario's conversation is not production traffic.
        dropped: Future[None] = Future()
        dropped.set_result(None)
        return dropped
    event = {
        "resource_id": resource_id,
        "conversation_id": uuid4().hex if conversation_id is None else conversation_id,
        "completed_at": time.time(),
        "version_id": version_id,
        "metadata": metadata and dict(metadata),
        "messages": list(messages),
    }
    return _sender(os.getpid()).put(event | fields)


def flush(timeout: float | None = None) -> bool:
    """Wait until all that was sent is stored or has failed. False if the time ran out first."""
    return _sender(os.getpid()).flush(timeout)


def _sender(pid: int) -> "Sender":
    """One for each process, since a thread does not survive a fork."""
    if pid not in _senders:
        settings = load_settings()
        if not (settings.url or settings.kafka):
            settings = settings.model_copy(update={"url": settings.own_url})
        # Threads that arrive together must share one, or `flush` would miss the others' events.
        if _senders.setdefault(pid, sender := Sender(settings)) is sender:
            atexit.register(lambda: sender.finish() if os.getpid() == pid else None)
    return _senders[pid]


class Sender:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._queue: deque[tuple[bytes, Future[None]]] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self._warned: set[str] = set()
        self._thread: threading.Thread | None = None

    def put(self, event: dict[str, Any]) -> "Future[None]":
        future: Future[None] = Future()
        future.set_running_or_notify_cancel()
        try:
            data = encode(event)
            with self._changed:
                if self._bytes + len(data) > MAX_QUEUED_BYTES:
                    raise Overloaded(f"{MAX_QUEUED_BYTES // 2**20} MB are waiting already")
                self._queue.append((data, future))
                self._bytes += len(data)
                self._changed.notify_all()
                if self._thread is None:
                    self._thread = threading.Thread(target=self._run, name="evalstream.send", daemon=True)
                    self._thread.start()
        except Exception as error:
            _fail([future], error)
        return future

    def flush(self, timeout: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._bytes, timeout)

    def finish(self) -> None:
        if not self.flush(EXIT_SECONDS):
            log.error("evalstream could not send %d conversations before the program ended", len(self._queue))

    def _run(self) -> None:
        while True:
            batch = self._next()
            try:
                with delivery(self._settings, PATIENCE) as deliver:
                    while True:
                        self._deliver(deliver, batch)
                        self._drop(batch)
                        batch = self._next()
            except Exception as error:
                _fail([future for _, future in batch], error)
                self._drop(batch)

    def _next(self) -> list[tuple[bytes, "Future[None]"]]:
        with self._changed:
            self._changed.wait_for(lambda: self._queue)
            batch, size = [], 0
            for item in self._queue:
                batch.append(item)
                if (size := size + len(item[0])) >= BATCH_BYTES or len(batch) == BATCH_EVENTS:
                    break
            return batch

    def _drop(self, batch: list[tuple[bytes, "Future[None]"]]) -> None:
        with self._changed:
            self._bytes -= sum(len(self._queue.popleft()[0]) for _ in batch)
            self._changed.notify_all()

    def _deliver(self, deliver: Deliver, batch: list[tuple[bytes, "Future[None]"]]) -> None:
        causes, warnings = deliver([(data, "") for data, _ in batch])
        for warning in set(warnings) - self._warned:
            self._warned.add(warning)
            log.warning("evalstream: %s", warning)
        for index, (_, future) in enumerate(batch):
            if index in causes:
                _fail([future], BadInput(causes[index]))
            else:
                future.set_result(None)


def _fail(futures: list["Future[None]"], error: Exception) -> None:
    log.error("evalstream could not send %d conversation(s): %s", len(futures), error)
    for future in futures:
        future.set_exception(error)
