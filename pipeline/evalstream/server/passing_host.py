"""Holds the data folder for a command when no server does, and lets go as soon as it is idle."""

import asyncio
import threading
import time
from concurrent.futures import Future
from contextlib import AsyncExitStack, closing
from typing import IO

from evalstream.folder import DataFolder
from evalstream.runtime import Runtime
from evalstream.server.access import Access
from evalstream.server.app import server_app
from evalstream.server.listening import listening
from evalstream.settings import Settings

# Long enough for a command's next call, so that it does not open the store twice.
_LINGER_SECONDS = 1.0


class PassingHost:
    """Serves the folder's socket from a thread. Making one blocks until it does, or raises why it cannot."""

    def __init__(self, settings: Settings, folder: DataFolder, lock: IO[str]) -> None:
        self._settings = settings
        self._folder = folder
        self._linger = _LINGER_SECONDS
        self._abandon_jobs = False
        self._ready: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, args=(lock,), daemon=True)
        self._thread.start()
        self._ready.result()

    def close(self, abandon_jobs: bool = False) -> None:
        """Waits for other commands that are being served, and for batches that are running."""
        self._linger, self._abandon_jobs = 0, abandon_jobs
        self._thread.join()

    def _run(self, lock: IO[str]) -> None:
        # Not `asyncio.run`, which starts a thread on its way out and so cannot end while Python exits.
        with closing(asyncio.new_event_loop()) as loop, lock:
            try:
                loop.run_until_complete(self._serve(lock))
            except BaseException as error:
                if self._ready.done():
                    raise
                self._ready.set_exception(error)

    async def _serve(self, lock: IO[str]) -> None:
        async with AsyncExitStack() as last, AsyncExitStack() as stack:
            runtime = Runtime(self._settings)
            runtime.is_passing = True
            stack.callback(lock.close)
            stack.push_async_callback(runtime.close)
            app = server_app(runtime, Access(self._settings, local=True))
            await stack.enter_async_context(listening(app, self._folder.listen()))
            self._ready.set_result(None)
            last.enter_context(await self._idle(runtime))

    async def _idle(self, runtime: Runtime) -> IO[str]:
        busy_at = time.monotonic()
        while True:
            await asyncio.sleep(0.02)
            door = self._folder.without_guests()
            if door is None or (runtime.jobs and not self._abandon_jobs):
                busy_at = time.monotonic()
            elif time.monotonic() - busy_at >= self._linger:
                return door
            if door:
                door.close()
