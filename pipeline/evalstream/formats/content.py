"""A message's `content`. SDKs embed each other's blocks, so every format's reader is offered each."""

from typing import Any

from evalstream.formats import anthropic, openai_responses
from evalstream.formats.builder import Builder, Json, as_text, mcp_name
from evalstream.model.transcript import PartKind

_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_LANGCHAIN_CALLS = frozenset({"tool_call", "server_tool_call", "invalid_tool_call"})


def read_content(out: Builder, speaker: PartKind, content: Any) -> None:
    if not isinstance(content, list | dict):
        out.text(speaker, as_text(content))
        return
    # Citations split one reply into many blocks, so neighbouring texts are one text.
    texts: list[str] = []
    for block in content if isinstance(content, list) else [content]:
        if not isinstance(block, dict):
            texts.append(as_text(block))
            continue
        kind = _kind(block)
        if kind in _TEXT_KEYS:
            texts.append(as_text(block.get(_TEXT_KEYS[kind])))
            continue
        out.text(speaker, "".join(texts))
        texts.clear()
        read_block(out, kind, block, speaker)
    out.text(speaker, "".join(texts))


def read_block(out: Builder, kind: str, block: Json, speaker: PartKind) -> None:
    if kind in _LANGCHAIN_CALLS:
        extras = block.get("extras")
        remote = isinstance(extras, dict) and mcp_name(extras.get("server_label"), extras.get("tool_name"))
        out.call(
            block, remote or block.get("name"), block.get("args", block.get("arguments")), block.get("id")
        )
    elif not anthropic.read_block(out, kind, block) and not openai_responses.read_item(out, kind, block):
        out.other(block, maybe_call=None if speaker == "reply" else False)


def _kind(block: Json) -> str:
    if "type" in block:
        return str(block["type"])
    # The Claude Agent SDK's Python dataclasses have no `type` field.
    if "tool_use_id" in block:
        return "tool_result"
    if "name" in block and "input" in block:
        return "tool_use"
    return "thinking" if "thinking" in block else "text" if "text" in block else ""
