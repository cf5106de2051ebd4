"""Collects the parts that the readers find."""

from typing import Any

import msgspec

from evalstream.formats.unknown import could_be_call
from evalstream.model.transcript import Part, PartKind

Json = dict[str, Any]

_MEDIA = frozenset({
    "image", "image_url", "input_image", "computer_screenshot", "input_audio", "audio", "video",
    "file", "input_file", "document",
})  # fmt: skip
_PAYLOAD_KEYS = frozenset(
    {"source", "data", "base64", "file_data", "file_id", "file_url", "file", "image_url", "input_audio"}
)

_encode = msgspec.json.Encoder().encode


def as_json(value: Any) -> str:
    return _encode(value).decode()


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
    if not isinstance(kind, str) or kind not in _MEDIA:
        return None
    source = block.get("source")
    if isinstance(source, dict) and source.get("type") == "text":
        return f"[{kind}]\n{as_text(source.get('data'))}"
    # A tool may return records of its own whose `type` is `file`; only those with a payload are media.
    return None if _PAYLOAD_KEYS.isdisjoint(block) else f"[{kind}]"


class Builder:
    """`number` and `parent` are those of the message being read."""

    __slots__ = ("number", "parent", "parts", "turn_start")

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.number = 0
        self.parent = ""
        # Where the parts after the last closing message begin, in a format that has those.
        self.turn_start = 0

    def text(self, kind: PartKind, text: str) -> None:
        if text and not text.isspace():
            self.parts.append(Part(self.number, kind, text, "", "", False, self.parent))

    def call(self, source: Any, tool: Any, arguments: Any, call_id: Any) -> None:
        """`arguments` is JSON text or a decoded value; `source` is kept if the call has no name."""
        if not tool or type(tool) is not str:
            self.other(source, maybe_call=True)
            return
        if type(arguments) is not str:
            arguments = "{}" if arguments is None else _encode(arguments).decode()
        call_id = call_id if type(call_id) is str else as_text(call_id)
        self.parts.append(Part(self.number, "call", arguments, tool, call_id, False, self.parent))

    def result(self, output: Any, call_id: Any, is_error: Any = False) -> None:
        text = output if type(output) is str else as_text(output)
        call_id = call_id if type(call_id) is str else as_text(call_id)
        self.parts.append(Part(self.number, "result", text, "", call_id, bool(is_error), self.parent))

    def other(self, value: Any, maybe_call: bool | None = None) -> None:
        """Keep a part that no check reads. Unless told, judge by its shape whether it could be a call."""
        media = describe_media(value) if isinstance(value, dict) else None
        if maybe_call is None:
            maybe_call = not media and could_be_call(value)
        text = media or as_json(value)
        self.parts.append(Part(self.number, "other", text, parent=self.parent, maybe_call=maybe_call))


def mcp_name(server: Any, tool: Any) -> Any:
    return f"mcp__{server}__{tool}" if server and tool else tool
