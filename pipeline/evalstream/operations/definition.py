"""What makes a function an operation: a typed request, a typed answer, a docstring and a few facts."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar, get_type_hints

from pydantic import TypeAdapter

from evalstream.model.base import Strict, parse
from evalstream.runtime import Runtime

# `destroy` is a write that removes or overwrites. `local` is served only on the data folder's socket.
Effect = Literal["read", "write", "destroy", "local"]
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Any]
    effect: Effect
    command: str | None
    columns: tuple[str, ...]
    quotes_conversations: bool
    listed: bool

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def request(self) -> type[Strict]:
        request: type[Strict] = get_type_hints(self.function)["request"]
        return request

    @cached_property
    def answer_type(self) -> Any:
        return get_type_hints(self.function)["return"]

    @cached_property
    def answer(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.answer_type)

    async def run(self, runtime: Runtime, arguments: Any) -> Any:
        """A plain function may block, so it runs in a thread."""
        request = parse(self.request, arguments)
        if inspect.iscoroutinefunction(self.function):
            return await self.function(runtime, request)
        return await asyncio.to_thread(self.function, runtime, request)


OPERATIONS: dict[str, Operation] = {}


def operation(
    effect: Effect,
    command: str | None,
    columns: str = "",
    quotes_conversations: bool = False,
    listed: bool = True,
) -> Callable[[F], F]:
    """`command` is how the command line spells it, with its positional fields: `checks delete CHECK_ID`.

    `columns` names what its table shows. `quotes_conversations` marks an answer that holds strangers' words.
    One that is not `listed` is served over HTTP, and left out of OpenAPI, MCP and the Python client.
    """

    def register(function: F) -> F:
        OPERATIONS[function.__name__] = Operation(
            function, effect, command, tuple(columns.split()), quotes_conversations, listed
        )
        return function

    return register
