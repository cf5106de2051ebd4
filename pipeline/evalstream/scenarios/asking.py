"""Asks a model for an answer of a given shape."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any, TypeVar

import msgspec

from evalstream.llm import ModelError, Models, OnSpend, Request
from evalstream.scenarios.faults import Broke

T = TypeVar("T")


def tag(name: str, text: str) -> str:
    """Text as data: nothing in it can close the tag."""
    return f"<{name}>{escape(text, quote=False)}</{name}>\n"


def shape(**properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


@dataclass
class Asker:
    models: Models
    on_spend: OnSpend

    async def ask(self, who: str, request: Request, read: Callable[[dict[str, Any]], T]) -> T:
        """`read` raises ValueError at an answer that is of no use, which is then asked for once more."""
        for _ in range(2):
            try:
                answer = await self.models.ask(request, on_spend=self.on_spend)
            except ModelError as error:
                raise Broke(f"{who} has no model: {error}") from None
            try:
                if answer.stop != "done":
                    raise ValueError(f"it was {answer.stop.replace('_', ' ')}")
                return read(_fields(answer.text, request))
            except ValueError as error:
                problem = str(error)
        raise Broke(f"{who} twice gave an answer that is of no use: {problem}")


def _fields(text: str, request: Request) -> dict[str, Any]:
    """Not every server holds its model to the schema."""
    found = msgspec.json.decode(text, type=dict[str, Any])
    kinds = {"string": str, "boolean": bool, "array": list[str]}
    for name, schema in (request.schema or {})["properties"].items():
        if name not in found:
            raise ValueError(f"it lacks `{name}`")
        msgspec.convert(found[name], kinds[schema["type"]])
    return found
