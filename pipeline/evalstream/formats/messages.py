"""Hands each message to the reader of its format. A list may mix formats."""

from typing import Any

from evalstream.errors import BadInput
from evalstream.formats import agent_sdk, langchain, openai_chat
from evalstream.formats.builder import Builder
from evalstream.formats.content import read_block
from evalstream.model.transcript import Part


def read_messages(messages: Any, first_number: int = 1, field: str = "messages") -> list[Part]:
    if not isinstance(messages, list):
        raise BadInput("must be a list of messages", field)
    out = Builder()
    for out.number, message in enumerate(messages, first_number):
        try:
            _read(out, message)
        except BadInput as error:
            raise BadInput(error.message, f"{field}[{out.number - first_number}]") from None
    return out.parts


def _read(out: Builder, message: Any) -> None:
    if not isinstance(message, dict):
        # LangGraph's inputs are often ("user", "Hello") pairs.
        if not (isinstance(message, list) and len(message) == 2 and isinstance(message[0], str)):
            raise BadInput("must be a message object")
        message = {"role": message[0], "content": message[1]}
    role, kind = message.get("role"), message.get("type")
    if isinstance(role, str) and (kind is None or kind == "message"):
        openai_chat.read_message(out, role, message)
        return
    kind = str(kind or "")
    if agent_sdk.read_message(out, kind, message) or langchain.read_message(out, kind, message):
        return
    if isinstance(role, str) and "content" in message:
        openai_chat.read_message(out, role, message)
    else:
        read_block(out, kind, message, "reply")
