"""Keeps the embedded engine away from a full disk, where it reports success and leaves empty files.

An insert is then lost, and a merge replaces good parts with a broken one. So writing stops while there is
still room. If the disk fills too suddenly for that, the process ends at once: on its next start the engine sets
broken parts aside and goes back to those that they replaced, which it would otherwise delete within seconds.
"""

import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalstream.errors import RetryLater

RESERVE_BYTES = 128 * 2**20
_FULL_BYTES = 4 * 2**20
_WATCH_SECONDS = 0.05
# A merge that is told to stop may yet finish.
_SETTLING_SECONDS = 1.0
log = logging.getLogger(__name__)


class Room:
    def __init__(self, folder: Path, command: Callable[[str], None]) -> None:
        self._folder = folder
        self._command = command
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="room", daemon=True)

    def start(self) -> None:
        if self._watcher.ident is None:
            self._watcher.start()

    def close(self) -> None:
        self._closing.set()
        if self._watcher.is_alive():
            self._watcher.join()

    @contextmanager
    def writing(self) -> Iterator[None]:
        if (free := self._free()) < RESERVE_BYTES:
            raise RetryLater(
                f"the disk of {self._folder} has {free >> 20} MB free, and the store needs {RESERVE_BYTES >> 20} MB"
            )
        try:
            yield
        finally:
            self._end_if_full()

    def _watch(self) -> None:
        stopped_at, closing = None, False
        while not closing:
            closing = self._closing.wait(_WATCH_SECONDS)
            if stopped_at is None or time.monotonic() - stopped_at < _SETTLING_SECONDS:
                self._end_if_full()
            low = self._free() < RESERVE_BYTES
            if low == (stopped_at is None):
                with suppress(RetryLater):
                    self._command("SYSTEM STOP MERGES" if low else "SYSTEM START MERGES")
                    stopped_at = time.monotonic() if low else None

    def _end_if_full(self) -> None:
        if self._free() < _FULL_BYTES:
            log.critical(
                "The disk of %s is full. Nothing is lost: free some room, and start again.", self._folder
            )
            # A clean stop would delete the replaced parts.
            os._exit(1)

    def _free(self) -> int:
        return shutil.disk_usage(
            next(path for path in (self._folder, *self._folder.parents) if path.exists())
        ).free
