"""The data folder. One process at a time holds it, and serves the others on a socket inside it."""

import fcntl
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from evalstream.errors import BadInput

# The shortest limit on a socket's path among the systems that chDB runs on.
_MAX_SOCKET_PATH = 100


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._open("guests.lock").close()
        except OSError as error:
            raise BadInput(f"cannot use {path} as the data folder: {error.strerror}", "--data-dir") from None

    def hold(self) -> IO[str] | None:
        """The lock, which lasts until it is closed or the process dies; None if another process has it."""
        return self._try_lock("holder.lock")

    def without_guests(self) -> IO[str] | None:
        """The lock that keeps new guests waiting while a holder leaves; None if one is being served."""
        return self._try_lock("guests.lock")

    @contextmanager
    def visit(self) -> Iterator[str]:
        """The socket's address. A holder that was only passing by does not leave until this ends."""
        with self._open("guests.lock") as lock, self._socket_path() as path:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield path

    def listen(self) -> socket.socket:
        listener = socket.socket(socket.AF_UNIX)
        with self._socket_path() as path:
            Path(path).unlink(missing_ok=True)
            listener.bind(path)
            Path(path).chmod(0o600)
        listener.listen(128)
        return listener

    @contextmanager
    def _socket_path(self) -> Iterator[str]:
        if len(os.fsencode(self.path / "socket")) <= _MAX_SOCKET_PATH:
            yield str(self.path / "socket")
            return
        with tempfile.TemporaryDirectory(dir="/tmp") as short:
            Path(short, "data").symlink_to(self.path)
            yield f"{short}/data/socket"

    def _try_lock(self, name: str) -> IO[str] | None:
        lock = self._open(name)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            return None
        return lock

    def _open(self, name: str) -> IO[str]:
        return (self.path / name).open("a")
