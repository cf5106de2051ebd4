"""Claude Agent SDK messages: its JSON stream, and its Python dataclasses as dicts."""

from evalstream.formats import openai_chat
from evalstream.formats.builder import Builder, Json, as_text

# Progress reports that repeat, or say nothing about, the conversation.
_BOOKKEEPING = frozenset(
    {"stream_event", "rate_limit_event", "tool_progress", "tool_use_summary", "auth_status"}
)


def read_message(out: Builder, kind: str, message: Json) -> bool:
    if kind in ("user", "assistant") and isinstance(inner := message.get("message"), dict):
        _read_turn(out, kind, message, inner)
    elif not kind and "content" in message and ("model" in message or "parent_tool_use_id" in message):
        _read_turn(out, "assistant" if "model" in message else "user", message, message)
    elif kind in ("", "result") and "subtype" in message and "num_turns" in message:
        _read_result(out, message)
    else:
        untyped = (
            not kind and ("event" in message or "rate_limit_info" in message) and "session_id" in message
        )
        return untyped or kind in _BOOKKEEPING or (kind in ("", "system") and "subtype" in message)
    return True


def _read_turn(out: Builder, role: str, envelope: Json, message: Json) -> None:
    out.parent = str(envelope.get("parent_tool_use_id") or "")
    openai_chat.read_message(out, role, message)
    out.parent = ""


def _read_result(out: Builder, message: Json) -> None:
    """The closing message repeats the last reply, so it counts only where the replies were not kept."""
    spoke = any(part.kind == "reply" and not part.parent for part in reversed(out.parts))
    if message.get("is_error"):
        out.other({key: message.get(key) for key in ("subtype", "result", "errors")}, maybe_call=False)
    elif not spoke:
        out.text("reply", as_text(message.get("result")))
