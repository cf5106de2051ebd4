"""A message's `content`. SDKs embed each other's blocks, so every format's reader is offered each."""

from typing import Any

from evalstream.formats import anthropic, langchain_blocks, openai_responses
from evalstream.formats.builder import Builder, Json, as_text
from evalstream.model.transcript import PartKind

_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


def read_content(out: Builder, speaker: PartKind, content: Any) -> None:
    # Citations split one reply into many blocks, so neighbouring texts are one text.
    texts: list[str] = []
    for block in content if type(content) is list else [content]:
        if type(block) is not dict:
            texts.append(as_text(block))
            continue
        if type(kind := block.get("type")) is not str:
            kind = _kind_by_keys(block)
        if kind in _TEXT_KEYS:
            text = block.get(_TEXT_KEYS[kind])
            texts.append(text if type(text) is str else as_text(text))
            continue
        if texts:
            out.text(speaker, "".join(texts))
            texts = []
        if not anthropic.read_block(out, kind, block):
            _read_other_block(out, kind, block, speaker)
    if texts:
        out.text(speaker, "".join(texts))


def _read_other_block(out: Builder, kind: str, block: Json, speaker: PartKind) -> None:
    if kind == "non_standard":  # LangChain's wrapper for a provider's block
        read_content(out, speaker, block.get("value"))
    elif not (langchain_blocks.read_block(out, kind, block) or openai_responses.read_item(out, kind, block)):
        out.other(block, maybe_call=None if speaker == "reply" else False)


def _kind_by_keys(block: Json) -> str:
    """The Claude Agent SDK's Python dataclasses have no `type` field."""
    if "tool_use_id" in block:
        return "tool_result"
    if "name" in block and "input" in block:
        return "tool_use"
    return "thinking" if "thinking" in block else "text" if "text" in block else ""
