"""Claude Agent SDK messages: its JSON stream, and its Python dataclasses as dicts."""

from evalstream.formats import openai_chat
from evalstream.formats.builder import Builder, Json, as_text

# The dataclasses have no `type`; people who save them often add the class's name as one.
_ROLES = {"user": "user", "assistant": "assistant", "UserMessage": "user", "AssistantMessage": "assistant"}
# Progress reports that repeat, or say nothing about, the conversation.
_BOOKKEEPING = frozenset({"tool_progress", "tool_use_summary", "auth_status"})
_BOOKKEEPING_KEYS = frozenset({"event", "rate_limit_info", "new_conversation_id"})


def read_message(out: Builder, kind: str, message: Json) -> bool:
    if kind in _ROLES:
        if type(inner := message.get("message")) is dict:
            message = inner
        elif "content" not in message:
            return False
        openai_chat.read_message(out, _ROLES[kind], message)
    elif not kind and "content" in message and ("model" in message or "parent_tool_use_id" in message):
        openai_chat.read_message(out, "assistant" if "model" in message else "user", message)
    elif "subtype" in message and "num_turns" in message:
        _read_result(out, message)
    elif "subtype" in message:
        return kind == "system" or "data" in message
    else:
        return kind in _BOOKKEEPING or ("session_id" in message and not _BOOKKEEPING_KEYS.isdisjoint(message))
    return True


def _read_result(out: Builder, message: Json) -> None:
    """It closes a turn and repeats its last reply, so it counts only where the replies were not kept."""
    spoke = any(part.kind == "reply" and not part.parent for part in out.parts[out.turn_start :])
    if message.get("is_error"):
        out.other({key: message.get(key) for key in ("subtype", "result", "errors")}, maybe_call=False)
    elif not spoke:
        out.text("reply", as_text(message.get("result")))
    out.turn_start = len(out.parts)
