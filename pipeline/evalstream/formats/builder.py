"""Collects the parts that the readers find."""

import re
from typing import Any

import msgspec

from evalstream.model.transcript import Part, PartKind

Json = dict[str, Any]

_MEDIA = frozenset(
    {"image", "image_url", "input_image", "computer_screenshot", "input_audio", "audio", "video"}
)
_FILES = frozenset({"file", "input_file", "document"})
_CALL_WORD = re.compile(r"tool|call|function|invo[kc]|exec|action|command|shell|mcp", re.IGNORECASE)
_ANSWER_WORD = re.compile(r"(result|output|response)s?$", re.IGNORECASE)
_ARGUMENT_KEYS = frozenset({"input", "arguments", "args", "parameters", "params"})


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def as_text(value: Any) -> str:
    """The readable form of a tool's output or of a list of content blocks."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        shown = [_block_text(item) for item in value]
        if any(text is not None for text in shown):
            return "\n".join(as_json(v) if s is None else s for s, v in zip(shown, value, strict=True))
    if isinstance(value, dict) and (media := describe_media(value)):
        return media
    return "" if value is None else as_json(value)


def _block_text(block: Json) -> str | None:
    text = block.get("text")
    if isinstance(text, str) and str(block.get("type")).endswith("text"):
        return text
    return describe_media(block)


def describe_media(block: Json) -> str | None:
    """A label in place of an image or a file, whose bytes no check reads."""
    kind = block.get("type")
    if not isinstance(kind, str) or (kind not in _MEDIA and kind not in _FILES):
        return None
    source = block.get("source")
    if isinstance(source, dict) and source.get("type") == "text":
        return f"[{kind}]\n{as_text(source.get('data'))}"
    # A tool may return records of its own whose `type` is `file`; only those with a payload are media.
    carried = {"source", "data", "base64", "file_data", "file_id", "file", "image_url", "input_audio"}
    return f"[{kind}]" if carried & block.keys() else None


def _could_be_call(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_could_be_call, value))
    if not isinstance(value, dict):
        return False
    kind = str(value.get("type", ""))
    if _ANSWER_WORD.search(kind):
        return False
    words = [kind, *(key for key, item in value.items() if item)]
    if any(_CALL_WORD.search(word) and not _ANSWER_WORD.search(word) for word in words):
        return True
    return not _ARGUMENT_KEYS.isdisjoint(value) or any(map(_could_be_call, value.values()))


class Builder:
    """`number` and `parent` are those of the message being read."""

    __slots__ = ("number", "parent", "parts")

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.number = 0
        self.parent = ""

    def text(self, kind: PartKind, text: str) -> None:
        if text and not text.isspace():
            self.parts.append(Part(self.number, kind, text, parent=self.parent))

    def call(self, source: Any, tool: Any, arguments: Any, call_id: Any) -> None:
        """`arguments` is JSON text or a decoded value; `source` is kept if the call has no name."""
        if not tool or not isinstance(tool, str):
            self.other(source, maybe_call=True)
            return
        if not isinstance(arguments, str):
            arguments = "{}" if arguments is None else as_json(arguments)
        self.parts.append(Part(self.number, "call", arguments, tool, _id(call_id), parent=self.parent))

    def result(self, output: Any, call_id: Any, is_error: Any = False) -> None:
        self.parts.append(
            Part(self.number, "result", as_text(output), "", _id(call_id), bool(is_error), self.parent)
        )

    def other(self, value: Any, maybe_call: bool | None = None) -> None:
        """Keep a part that no check reads. Unless told, judge by its shape whether it could be a call."""
        media = describe_media(value) if isinstance(value, dict) else None
        if maybe_call is None:
            maybe_call = not media and _could_be_call(value)
        text = media or as_json(value)
        self.parts.append(Part(self.number, "other", text, parent=self.parent, maybe_call=maybe_call))


def _id(call_id: Any) -> str:
    return "" if call_id is None else str(call_id)


def mcp_name(server: Any, tool: Any) -> Any:
    return f"mcp__{server}__{tool}" if server and tool else tool
