"""What is asked of a model and what comes back, whoever the provider is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Message = Mapping[str, Any]
"""An OpenAI chat message. Its `content` is text or a list of `text_block`s."""

Purpose = Literal["judge", "user", "tool", "agent", "coach"]
Stop = Literal["done", "tool_calls", "cut_off", "refused", "malformed"]

BYTES_PER_TOKEN = 3


def text_block(text: str, *, cached: bool = False) -> dict[str, Any]:
    """A piece of a message. `cached` says that later requests will repeat everything up to its end."""
    block: dict[str, Any] = {"type": "text", "text": text}
    if cached:
        block["cache_control"] = {"type": "ephemeral"}
    return block


def byte_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def rough_tokens(text: str) -> int:
    """A guess that is on the high side for prose and close for JSON."""
    return -(-byte_size(text) // BYTES_PER_TOKEN)


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str = ""
    input_schema: Mapping[str, Any] = field(default_factory=dict)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"type": "object", "properties": {}, **self.input_schema}


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    model: str
    purpose: Purpose
    messages: Sequence[Message]
    system: str = ""
    """Always offered to the provider's prompt cache."""
    schema: Mapping[str, Any] | None = None
    """Every object in it needs `additionalProperties: false` and all its properties `required`."""
    tools: Sequence[Tool] = ()
    max_tokens: int = 8192
    """Thinking counts against this too."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, which may be invalid."""


@dataclass(frozen=True, slots=True)
class Tokens:
    input: int = 0
    """Only those neither read from nor written to the cache."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    stop: Stop
    tokens: Tokens
    tool_calls: tuple[ToolCall, ...] = ()
    usd: float = 0
    signed_content: Sequence[Any] = ()
    """Anthropic's own blocks, where they hold thinking that must go back with the tool results."""

    @property
    def message(self) -> dict[str, Any]:
        """The assistant message to append to the next request's `messages`."""
        message: dict[str, Any] = {"role": "assistant", "content": self.text}
        if self.tool_calls:
            message["tool_calls"] = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
                for c in self.tool_calls
            ]
        if self.signed_content:
            message["signed_content"] = self.signed_content
        return message


@dataclass(frozen=True, slots=True)
class Spend:
    """One request that was sent, answered or not."""

    model: str
    purpose: Purpose
    outcome: str
    """The answer's `Stop`, the error's `Trouble`, or `cancelled`."""
    tokens: Tokens = Tokens()
    usd: float = 0
    check_ids: tuple[str, ...] = ()
    """The judge checks that shared the request."""


OnSpend = Callable[[Spend], None]
Admit = Callable[[], str | None]
"""Asked just before each request is sent. A string is the reason why it must not be."""
