"""A short cut for the commonest conversations: OpenAI's or Anthropic's, with only text and function calls.

Decoding straight into these shapes takes half the time of `read_messages`, which reads all the rest.
A test holds the two to the same result.
"""

from typing import Annotated, Any, Literal

import msgspec

from evalstream.formats.builder import as_json
from evalstream.formats.openai_chat import SPEAKERS
from evalstream.model.transcript import Part

_Name = Annotated[str, msgspec.Meta(min_length=1)]


class _Shape(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    pass


class _Function(_Shape):
    name: _Name
    arguments: str


class _Call(_Shape):
    function: _Function
    id: str = ""
    type: str = ""
    index: int = 0


class _Text(_Shape, tag="text"):
    text: str
    citations: None = None
    cache_control: Any = None


class _ToolUse(_Shape, tag="tool_use"):
    id: str
    name: _Name
    input: dict[str, Any]
    caller: Any = None
    toolset_name: None = None
    cache_control: Any = None


class _ToolResult(_Shape, tag="tool_result"):
    tool_use_id: str
    content: str
    is_error: bool = False
    cache_control: Any = None


class _Message(_Shape):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_Text | _ToolUse | _ToolResult] | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str = ""
    # What the SDK writes beside those, and no part holds.
    name: str | None = None
    annotations: list[Any] | None = None
    refusal: None = None
    audio: None = None
    function_call: None = None


_decode = msgspec.json.Decoder(list[_Message]).decode


def read_plain(data: msgspec.Raw) -> list[Part] | None:
    """None if the messages are of any other shape."""
    try:
        return _parts(_decode(data))
    except (ValueError, RecursionError):
        return None


def _parts(messages: list[_Message]) -> list[Part] | None:
    parts = []
    for number, message in enumerate(messages, 1):
        speaker, content = SPEAKERS[message.role], message.content
        if isinstance(content, list):
            if speaker == "result" or message.tool_calls:
                return None
            for block in content:
                if type(block) is _ToolUse:
                    parts.append(Part(number, "call", as_json(block.input), block.name, block.id))
                elif type(block) is _ToolResult:
                    parts.append(Part(number, "result", block.content, "", block.tool_use_id, block.is_error))
                elif type(block) is not _Text or block is not content[0]:
                    return None  # It may have to be joined to the text before it.
                elif block.text and not block.text.isspace():
                    parts.append(Part(number, speaker, block.text))
        elif speaker == "result":
            parts.append(Part(number, speaker, content or "", "", message.tool_call_id))
        elif content and not content.isspace():
            parts.append(Part(number, speaker, content))
        if message.tool_calls and speaker == "reply":
            for call in message.tool_calls:
                parts.append(Part(number, "call", call.function.arguments, call.function.name, call.id))
    return parts
