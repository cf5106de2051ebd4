"""LangChain messages, as Python and JavaScript serialise them."""

from evalstream.formats import openai_chat
from evalstream.formats.builder import Builder, Json
from evalstream.formats.content import read_content

_ROLES = frozenset({"human", "ai", "system", "tool", "function", "chat", "generic"})


def read_message(out: Builder, kind: str, message: Json) -> bool:
    if kind == "constructor" and isinstance(path := message.get("id"), list) and path:
        kind, fields = str(path[-1]), message.get("kwargs")
    else:
        fields = message if "content" in message else message.get("data")
    role = kind.removesuffix("Chunk").removesuffix("Message").lower()
    if role not in _ROLES or not isinstance(fields, dict):
        return False
    extra = fields.get("additional_kwargs")
    extra = extra if isinstance(extra, dict) else {}
    # Hosted tools' items are kept beside the message, and come before its text.
    read_content(out, "reply", extra.get("tool_outputs"))
    # `additional_kwargs` repeats the calls in the provider's form; it serves only if they are nowhere else.
    lists = (fields.get("tool_calls"), fields.get("invalid_tool_calls"))
    calls = [call for listed in lists if isinstance(listed, list) for call in listed]
    merged = {**extra, **fields, "tool_calls": calls or extra.get("tool_calls")}
    openai_chat.read_message(out, str(fields.get("role") or role), merged)
    return True
