"""`@evalstream.tool` and `evalstream.node`. They sit in production code, so this imports next to nothing."""

import functools
import inspect
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])

# Set for the process of an agent under test, and so for every process that the agent starts.
UNDER_TEST = "EVALSTREAM_UNDER_TEST"


class Scope(NamedTuple):
    """Where a call is made. Each entry into a node is a new `visit`; `parent` is the live call around it."""

    node_id: str = ""
    visit: int = 0
    parent: str = ""


class Runner(Protocol):
    def call(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any: ...
    async def call_async(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any: ...


scope: ContextVar[Scope] = ContextVar("evalstream_scope", default=Scope())  # noqa: B039  It is immutable.
wrapped: set[str] = set()
# By process, so that a fork does not speak on its parent's line.
runners: dict[int, Runner] = {}

_under_test = UNDER_TEST in os.environ
_visits = itertools.count(1)


def _runner(name: str) -> Runner:
    if runner := runners.get(os.getpid()):
        return runner
    raise RuntimeError(
        f"evalstream did not run the tool {name}: it was called outside a scenario's turn, on import or in"
        " another process, where it can be neither recorded nor simulated"
    )


@overload
def tool(function: F, /, *, name: str | None = None) -> F: ...
@overload
def tool(function: str | None = None, /, *, name: str | None = None) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, name: str | None = None) -> Any:
    """Record and simulate a function's calls in scenarios. Anywhere else it is returned as it is.

    Its tool id is its name, or the one given: `@tool("send_email")`.
    """
    if function is None or isinstance(function, str):
        return functools.partial(tool, name=function or name)
    if not inspect.isroutine(function):
        raise TypeError(
            "@evalstream.tool takes a function: put it right above the `def`, below other decorators"
        )
    if not _under_test:
        return function
    tool_id = name or function.__name__
    wrapped.add(tool_id)

    def call(*args: Any, **kwargs: Any) -> Any:
        return _runner(tool_id).call(tool_id, function, args, kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await _runner(tool_id).call_async(tool_id, function, args, kwargs)

    return functools.wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)


@contextmanager
def within(inner: Scope) -> Iterator[None]:
    outer = scope.get()
    scope.set(inner)
    try:
        yield
    finally:
        scope.set(outer)  # Not `reset`, which fails if a generator is closed in another context.


@contextmanager
def node(node_id: str) -> Iterator[None]:
    """The tool calls inside `with evalstream.node("billing"):` are that node's."""
    with within(Scope(str(node_id), next(_visits))):
        yield
