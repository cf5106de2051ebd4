"""Loads the functions that it is told to, then carries out the runner's orders until the line closes."""

import inspect
import os
import pkgutil
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from evalstream import instrument
from evalstream.scenarios.child.background import Background
from evalstream.scenarios.child.line import Line, as_text


class Context(SimpleNamespace):
    """What an agent is told of its run, by attribute or by key."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


class Unchecked:
    """For a tool that the runner itself calls, having found it live: its own wrapper must not ask again."""

    def __init__(self, line: Line, function: Callable[..., Any]) -> None:
        self._line, self._function = line, inspect.unwrap(function)

    def call(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        own = inspect.unwrap(function) is self._function
        return function(*args, **kwargs) if own else self._line.call(name, function, args, kwargs)

    async def call_async(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        own = inspect.unwrap(function) is self._function
        return await (
            function(*args, **kwargs) if own else self._line.call_async(name, function, args, kwargs)
        )


def describe(error: BaseException) -> str:
    """With the last place in the user's own code, where there is one."""
    frames = [(Path(f.filename), f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    ours = Path(__file__).parent
    own = [
        f" ({path.relative_to(Path.cwd())}:{line})"
        for path, line in frames
        if path.is_relative_to(Path.cwd()) and "site-packages" not in path.parts and path.parent != ours
    ]
    return f"{type(error).__name__}: {error}{''.join(own[-1:])}"


async def _collect(messages: Any) -> list[Any]:
    return [message async for message in messages]


def take_turn(function: Callable[..., Any], order: dict[str, Any], background: Background) -> Any:
    parameters, context = inspect.signature(function).parameters, Context(**order["context"])
    if "context" in parameters and parameters["context"].kind is not inspect.Parameter.POSITIONAL_ONLY:
        answer = function(order["messages"], context=context)
    elif sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters.values()) > 1:
        answer = function(order["messages"], context)
    else:
        answer = function(order["messages"])
    if inspect.isasyncgen(answer):
        answer = _collect(answer)
    if inspect.isawaitable(answer):
        answer = background.finish(answer)
    return list(answer) if isinstance(answer, Iterator) else answer


def run_tool(line: Line, function: Callable[..., Any], order: dict[str, Any], background: Background) -> str:
    instrument.runners[os.getpid()] = Unchecked(line, function)
    with instrument.within(instrument.Scope(parent=order["call_id"])):
        answer = function(**order["arguments"])
        return as_text(background.finish(answer) if inspect.isawaitable(answer) else answer)


def serve(line: Line, references: list[str]) -> None:
    functions = {}
    for reference in references:
        try:
            functions[reference] = pkgutil.resolve_name(reference)
            if not callable(functions[reference]):
                raise TypeError("it is not a function")
        except BaseException as error:
            return line.send(kind="raised", error=f"cannot load {reference}: {describe(error)}")
    background = Background()
    line.send(kind="done", value=sorted(instrument.wrapped), clean=True)
    instrument.runners[os.getpid()] = line
    while True:
        order = line.orders.get()
        function = functions[order["function"]]
        try:
            if "messages" in order:
                value = take_turn(function, order, background)
            else:
                value = run_tool(line, function, order, background)
            line.send(kind="done", value=value, clean=background.settle())
        except BaseException as error:
            line.send(kind="raised", error=describe(error))


if __name__ == "__main__":
    descriptor, *names = sys.argv[1:]
    sys.argv[1:] = []
    os.set_inheritable(int(descriptor), False)
    sys.path.insert(0, str(Path.cwd()))
    serve(Line(socket.socket(fileno=int(descriptor))), names)
