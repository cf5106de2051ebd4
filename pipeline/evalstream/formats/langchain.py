"""LangChain messages, as Python and JavaScript serialise them."""

from typing import Any

from evalstream.formats import openai_chat
from evalstream.formats.builder import Builder, Json
from evalstream.formats.content import read_content

_ROLES = {
    name: role.lower()
    for role in ("Human", "AI", "System", "Tool", "Function", "Chat", "Generic", "Developer")
    for name in (role.lower(), f"{role}Message", f"{role}MessageChunk")
}


def read_message(out: Builder, kind: str, message: Json) -> bool:
    fields: Any = message.get("data", message)
    if kind == "constructor" and isinstance(path := message.get("id"), list) and path:
        kind, fields = str(path[-1]), message.get("kwargs")
    if kind not in _ROLES or type(fields) is not dict:
        return False
    if "content" not in fields:
        # JavaScript writes the blocks under the name that they were given by.
        blocks = fields.get("content_blocks", fields.get("contentBlocks"))
        if blocks is None and "tool_calls" not in fields:
            return False
        fields = {**fields, "content": blocks}
    if fields.get("additional_kwargs") or fields.get("invalid_tool_calls"):
        fields = _with_all_calls(out, fields)
    openai_chat.read_message(out, str(fields.get("role") or _ROLES[kind]), fields)
    return True


def _with_all_calls(out: Builder, fields: Json) -> Json:
    extra = fields.get("additional_kwargs")
    extra = extra if isinstance(extra, dict) else {}
    # Hosted tools' items are kept beside the message, and come before its text.
    if hosted := extra.get("tool_outputs"):
        read_content(out, "reply", hosted)
    # `additional_kwargs` repeats the calls in the provider's form; it serves only if they are nowhere else.
    calls = openai_chat.listed(fields.get("tool_calls")) + openai_chat.listed(
        fields.get("invalid_tool_calls")
    )
    return {**extra, **fields, "tool_calls": calls or extra.get("tool_calls")}
