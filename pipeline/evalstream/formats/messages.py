"""Hands each message to the reader of its format. A list may mix formats."""

from collections.abc import Callable
from typing import Any

from evalstream.errors import BadInput
from evalstream.formats import agent_sdk, langchain, openai_chat, openai_responses
from evalstream.formats.builder import Builder, Json
from evalstream.formats.content import read_content
from evalstream.formats.unknown import names_a_call
from evalstream.model.transcript import Part

# A short cut for the common values of `type`. A reader answers False if the message is not its own after all.
_READERS: dict[str, Callable[[Builder, str, Json], bool]] = {
    **dict.fromkeys(("function_call", "function_call_output"), openai_responses.read_item),
    **dict.fromkeys(("constructor", "human", "ai", "tool"), langchain.read_message),
    **dict.fromkeys(("user", "assistant"), agent_sdk.read_message),
}


def read_messages(messages: Any, first_number: int = 1, field: str = "messages") -> list[Part]:
    if not isinstance(messages, list):
        raise BadInput("must be a list of messages", field)
    out = Builder()
    try:
        for out.number, message in enumerate(messages, first_number):
            if not isinstance(message, dict):
                message = _from_pair(message)
            out.parent = str(message["parent_tool_use_id"] or "") if "parent_tool_use_id" in message else ""
            kind = message.get("type")
            if (kind is None or kind == "message") and type(role := message.get("role")) is str:
                openai_chat.read_message(out, role, message)
            elif type(kind) is not str:
                _read_rare(out, "", message)
            elif not (kind in _READERS and _READERS[kind](out, kind, message)):
                _read_rare(out, kind, message)
    except (BadInput, RecursionError) as error:
        cause = error.message if isinstance(error, BadInput) else "is nested too deeply"
        raise BadInput(cause, f"{field}[{out.number - first_number}]") from None
    return out.parts


def _from_pair(message: Any) -> Json:
    """LangGraph's inputs are often ("user", "Hello") pairs."""
    if not (isinstance(message, list | tuple) and len(message) == 2 and isinstance(message[0], str)):
        raise BadInput("must be a message object")
    return {"role": message[0], "content": message[1]}


def _read_rare(out: Builder, kind: str, message: Json) -> None:
    if (
        agent_sdk.read_message(out, kind, message)
        or langchain.read_message(out, kind, message)
        or openai_responses.read_item(out, kind, message)
    ):
        return
    if isinstance(role := message.get("role"), str) and "content" in message and not names_a_call(kind):
        openai_chat.read_message(out, role, message)
    else:
        read_content(out, "reply", message)
