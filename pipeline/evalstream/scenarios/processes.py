"""Users' code runs in child processes, one run in each at a time.

So a run that hangs, spins or exits ends alone, no thread's call can land in another run, and every batch
imports the code as it is on disk now.
"""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from evalstream.instrument import UNDER_TEST
from evalstream.scenarios.faults import Broke

MAX_MESSAGE_BYTES = 4 * 2**20
START_SECONDS = 120.0
# Quick runs are done sooner by the processes that there are than by starting more.
_PATIENCE = 0.02
# Imports are work for the processor, so starting more at once only delays the first.
_STARTING_AT_ONCE = os.cpu_count() or 1
_STDERR = 2

OnMessage = Callable[[dict[str, Any]], Awaitable[dict[str, Any] | None]]


class Child:
    """`clean` says that it is idle with nothing left over, and so can serve another run."""

    def __init__(self, folder: Path, functions: Collection[str]) -> None:
        self._socket, theirs = socket.socketpair()
        self._writer: asyncio.StreamWriter | None = None
        self.clean = False
        # -B, because a cached module can hide an edit made within the same second.
        command = [sys.executable, "-BPu", "-m", "evalstream.scenarios.child", str(theirs.fileno())]
        try:
            with theirs:
                # What the agent prints must not mix with a command's JSON.
                self._process = subprocess.Popen(
                    [*command, *functions], cwd=folder, env=os.environ | {UNDER_TEST: "1"},
                    stdin=subprocess.DEVNULL, stdout=_STDERR, pass_fds=[theirs.fileno()], start_new_session=True,
                )  # fmt: skip
        except OSError as error:
            self._socket.close()
            raise Broke(f"the agent's process cannot start in {folder}: {error.strerror}") from None

    async def load(self) -> list[str]:
        """The names of the tools that are wrapped."""
        self._reader, self._writer = await asyncio.open_unix_connection(
            sock=self._socket, limit=MAX_MESSAGE_BYTES
        )
        try:
            message = await asyncio.wait_for(self._receive(), START_SECONDS)
        except TimeoutError:
            raise Broke(f"importing the agent took over {START_SECONDS:g} s") from None
        if message["kind"] == "raised":
            raise Broke(message["error"])
        return list(message["value"])

    async def order(self, on_message: OnMessage, **order: Any) -> dict[str, Any]:
        """Returns the last message, `done` or `raised`. Those before it are tool calls and their results."""
        self.clean = False
        self._send(order)
        while (message := await self._receive())["kind"] not in ("done", "raised"):
            if answer := await on_message(message):
                self._send(answer | {"key": message["key"]})
        self.clean = message.get("clean", False)
        return message

    def end(self) -> int:
        """With all that it started. Returns how it ended."""
        self.clean = False
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            (self._writer.transport.abort if self._writer else self._socket.close)()
        return self._process.wait()

    def _send(self, message: dict[str, Any]) -> None:
        if self._writer and not self._writer.is_closing():
            self._writer.write(msgspec.json.encode(message) + b"\n")

    async def _receive(self) -> dict[str, Any]:
        try:
            message: dict[str, Any] = json.loads(await self._reader.readuntil())
        except asyncio.LimitOverrunError:
            raise Broke(f"the agent sent over {MAX_MESSAGE_BYTES // 2**20} MB at once") from None
        except (asyncio.IncompleteReadError, ConnectionError):
            code = self.end()
            how = (
                f"exited with code {code}"
                if code >= 0
                else f"was ended by a signal ({signal.strsignal(-code)})"
            )
            raise Broke(f"the agent's process {how}") from None
        return message


class Pool:
    """Starts a process whenever a run has to wait for one. The run takes whichever is free first."""

    def __init__(self, folder: Path, functions: Collection[str]) -> None:
        self._folder, self._functions = folder, functions
        self._children: set[Child] = set()
        self._free: asyncio.Queue[Child | Broke] = asyncio.Queue()
        self._starting: set[asyncio.Task[None]] = set()
        self._loaded: set[Child] = set()
        self._wrapped: list[str] | None = None
        self._waiting = 0
        self._timer: asyncio.TimerHandle | None = None

    async def open(self) -> list[str]:
        """Raises `Broke` if the code does not load. Returns the names of the tools that are wrapped."""
        child = Child(self._folder, self._functions)
        self._children.add(child)
        try:
            wrapped = await child.load()
            if self._wrapped not in (None, wrapped):
                raise Broke("the agent's wrapped tools changed on disk while the batch ran")
        except BaseException:
            self._end(child)
            raise
        self._wrapped = wrapped
        self._loaded.add(child)
        self._free.put_nowait(child)
        return wrapped

    async def take(self) -> Child:
        self._waiting += 1
        self._timer = self._timer or asyncio.get_running_loop().call_later(_PATIENCE, self._grow)
        try:
            child = await self._free.get()
        finally:
            self._waiting -= 1
        if isinstance(child, Broke):
            raise child
        return child

    def give_back(self, child: Child) -> None:
        if child.clean:
            self._free.put_nowait(child)
        else:
            self._end(child)

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        for task in self._starting:
            task.cancel()
        await asyncio.gather(*self._starting, return_exceptions=True)
        for child in list(self._children):
            self._end(child)

    def _end(self, child: Child) -> None:
        self._children.discard(child)
        self._loaded.discard(child)
        child.end()

    def _grow(self) -> None:
        wanted = min(self._waiting - self._free.qsize(), _STARTING_AT_ONCE)
        for _ in range(wanted - len(self._starting)):
            task = asyncio.create_task(self._start())
            self._starting.add(task)
            task.add_done_callback(self._starting.discard)
        self._timer = asyncio.get_running_loop().call_later(_PATIENCE, self._grow) if self._waiting else None

    async def _start(self) -> None:
        try:
            await self.open()
        except Broke as fault:
            # Code that can be loaded only once at a time, because it binds a port, say, still has that one.
            if not self._loaded and self._waiting > self._free.qsize():
                self._free.put_nowait(fault)
            else:
                await asyncio.sleep(1)
