"""Keeps a user's function that never returns from stopping everything behind it."""

import ctypes
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")

SECONDS = 30.0
# After so many overruns within the window the function is not called, or each event could cost `SECONDS`.
OVERRUNS, WINDOW_SECONDS = 3, 600.0


class TimeLimit:
    def __init__(self) -> None:
        self._overruns: deque[float] = deque(maxlen=OVERRUNS)

    def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        if len(self._overruns) == OVERRUNS and time.monotonic() - self._overruns[0] < WINDOW_SECONDS:
            raise TimeoutError(
                f"it overran {OVERRUNS} times within {WINDOW_SECONDS:g} s, so it was not called"
            )
        answer, thread = in_daemon_thread(lambda: function(argument))
        if not wait([answer], SECONDS).done:
            self._overruns.append(time.monotonic())
            # This ends a busy loop. A call that is blocked ends when it returns.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(SystemExit))
            raise TimeoutError(f"it did not return within {SECONDS:g} s")
        return answer.result()


def in_daemon_thread(call: Callable[[], T]) -> tuple[Future[T], int]:
    """The answer and the thread's id. In an executor, a call that hangs would keep the process from ending."""
    answer: Future[T] = Future()
    answer.set_running_or_notify_cancel()

    def run() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return answer, thread.ident or 0
