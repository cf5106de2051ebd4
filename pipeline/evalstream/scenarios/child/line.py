"""The child's end of its line to the runner: one JSON object a line, each way."""

import dataclasses
import inspect
import itertools
import json
import os
import queue
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from evalstream import instrument


def _as_data(value: Any) -> Any:
    """The objects of SDKs become what they would be in an event."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, set | frozenset) else str(value)


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_data).encode


def as_text(value: Any) -> str:
    """It never raises: that would change what the agent does."""
    try:
        return value if isinstance(value, str) else _encode(value)
    except Exception:
        return repr(value)


def _arguments(function: Callable[..., Any], args: Any, kwargs: Any) -> str:
    signature, named = inspect.signature(function), {}
    for name, value in signature.bind(*args, **kwargs).arguments.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named.update(value)
        elif name not in ("self", "cls"):
            named[name] = value
    return as_text(named)


def _as_declared(function: Callable[..., Any], output: Any) -> Any:
    """A simulated result, as the type that the caller expects."""
    kind: Any = None
    with suppress(Exception):
        kind = inspect.signature(function, eval_str=True).return_annotation
    if kind is str:
        return as_text(output)
    return kind.model_validate(output) if hasattr(kind, "model_validate") else output


class Line:
    """Tools may be called from any thread or task. Each call waits for the runner's word on it."""

    def __init__(self, connection: socket.socket) -> None:
        self.orders: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._connection = connection
        self._sending = threading.Lock()
        self._waiting: dict[str, Future[dict[str, Any]]] = {}
        self._numbers = itertools.count(1)
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, **message: Any) -> None:
        data = _encode(message).encode(errors="replace") + b"\n"
        with self._sending:
            self._connection.sendall(data)

    def call(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        answer = self._ask(name, function, args, kwargs).result()
        if "output" in answer:
            return _as_declared(function, answer["output"])
        with self._live(answer["call_id"]) as outcome:
            outcome.append(function(*args, **kwargs))
        return outcome[0]

    async def call_async(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        import asyncio

        answer = await asyncio.wrap_future(self._ask(name, function, args, kwargs))
        if "output" in answer:
            return _as_declared(function, answer["output"])
        with self._live(answer["call_id"]) as outcome:
            outcome.append(await function(*args, **kwargs))
        return outcome[0]

    def _ask(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Future[dict[str, Any]]:
        arguments, key = _arguments(function, args, kwargs), str(next(self._numbers))
        answer = self._waiting[key] = Future()
        answer.set_running_or_notify_cancel()  # So that it can be answered after its task was cancelled.
        self.send(kind="call", key=key, tool=name, arguments=arguments, scope=instrument.scope.get())
        return answer

    @contextmanager
    def _live(self, call_id: str) -> Iterator[list[Any]]:
        outcome: list[Any] = []
        try:
            with instrument.within(instrument.scope.get()._replace(parent=call_id)):
                yield outcome
        except Exception as error:
            self.send(kind="result", call_id=call_id, text=f"{type(error).__name__}: {error}", is_error=True)
            raise
        self.send(kind="result", call_id=call_id, text=as_text(outcome[0]), is_error=False)

    def _listen(self) -> None:
        try:
            for data in self._connection.makefile("rb"):
                message = json.loads(data)
                if "key" in message:
                    self._waiting.pop(message["key"]).set_result(message)
                else:
                    self.orders.put(message)
        finally:
            # The runner has gone, so nothing here may go on. It made this process the leader of a group.
            os.killpg(os.getpid(), signal.SIGKILL)
