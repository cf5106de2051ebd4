"""Follows the threads and tasks that an agent starts, so that their calls belong to the right node and run."""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from evalstream import instrument

# How long a turn waits for work that it set going and did not wait for, such as an email.
GRACE_SECONDS = 1.0

_in_submit = ContextVar("in_submit", default=False)


class Background:
    """Make one, after the agent is imported: what its import started serves every run alike."""

    def __init__(self) -> None:
        self._threads: list[threading.Thread] = []
        self._futures: list[Future[Any]] = []
        self._waited_for: set[Any] = set()
        self.loop: Any = None
        start, submit = threading.Thread.start, ThreadPoolExecutor.submit

        def start_thread(thread: threading.Thread) -> None:
            # A pool's own threads idle between jobs, so it is the jobs that are followed.
            if not _in_submit.get():
                thread.run = _in_scope(thread.run)  # type: ignore[method-assign]
                self._threads.append(thread)
            start(thread)

        def submit_job(pool: ThreadPoolExecutor, job: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
            token = _in_submit.set(True)
            try:
                future = submit(pool, _in_scope(job), *args, **kwargs)
            finally:
                _in_submit.reset(token)
            self._futures.append(future)
            return future

        threading.Thread.start = start_thread  # type: ignore[method-assign,assignment]
        ThreadPoolExecutor.submit = submit_job  # type: ignore[method-assign,assignment]

    def finish(self, awaitable: Any) -> Any:
        """On one loop for all runs, since an SDK's client stays bound to the first that it meets."""
        if self.loop is None:
            import asyncio

            self.loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        return self.loop.run_until_complete(awaitable)

    def settle(self) -> bool:
        """Waits a moment for the turn's leftovers. False if some go on, and could call a tool in a later run."""
        deadline = time.monotonic() + GRACE_SECONDS
        while (busy := self._busy()) - self._waited_for and time.monotonic() < deadline:
            if self.loop:
                self.finish(sys.modules["asyncio"].sleep(0.002))
            else:
                time.sleep(0.002)
        if busy:
            self._waited_for = busy
        else:
            self._threads, self._futures = [], []
        return not busy

    def _busy(self) -> set[Any]:
        tasks = sys.modules["asyncio"].all_tasks(self.loop) if self.loop else ()
        return {
            *(t for t in self._threads if t.is_alive()),
            *(f for f in self._futures if not f.done()),
            *tasks,
        }


def _in_scope(function: Callable[..., Any]) -> Callable[..., Any]:
    outer = instrument.scope.get()

    def run(*args: Any, **kwargs: Any) -> Any:
        with instrument.within(outer):
            return function(*args, **kwargs)

    return run
