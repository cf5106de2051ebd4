"""A message with a `role`: OpenAI chat, and the frame of Anthropic's and the Responses API's messages."""

from typing import Any

from evalstream.errors import BadInput
from evalstream.formats.builder import Builder, Json, as_text
from evalstream.formats.content import read_content
from evalstream.model.transcript import Part, PartKind

_SPEAKERS: dict[str, PartKind] = {
    "assistant": "reply", "ai": "reply", "user": "user", "human": "user",
    "system": "system", "developer": "system", "tool": "result", "function": "result",
}  # fmt: skip


def read_message(out: Builder, role: str, message: Json) -> None:
    speaker = _SPEAKERS.get(role) or _SPEAKERS.get(role.lower())
    content = message.get("content")
    if speaker is None or (content is None and "parts" in message):
        out.other(message)
    elif speaker == "result":
        out.result(content, message.get("tool_call_id"), message.get("status") == "error")
    elif speaker == "reply":
        _read_assistant(out, content, message)
    elif isinstance(content, str):
        out.text(speaker, content)
    else:
        read_content(out, speaker, content)


def _read_assistant(out: Builder, content: Any, message: Json) -> None:
    in_content: list[Part] = []
    if isinstance(content, str) and content:
        out.text("reply", content)
    elif content is not None and content != "":
        start = len(out.parts)
        read_content(out, "reply", content)
        in_content = [part for part in out.parts[start:] if part.kind == "call"]
    elif refusal := message.get("refusal"):
        out.text("reply", as_text(refusal))
    elif isinstance(audio := message.get("audio"), dict):
        out.text("reply", as_text(audio.get("transcript")))
    calls = message.get("tool_calls") or message.get("function_call")
    if not calls:
        return
    if not isinstance(calls, list | dict):
        raise BadInput("`tool_calls` must be a list")
    for call in calls if isinstance(calls, list) else [calls]:
        _read_call(out, call)
        if in_content:
            _merge_twin(out, in_content)


def _read_call(out: Builder, call: Any) -> None:
    if not isinstance(call, dict):
        out.other(call, maybe_call=True)
    elif isinstance(function := call.get("function"), dict):
        out.call(call, function.get("name"), function.get("arguments"), call.get("id"))
    elif isinstance(custom := call.get("custom"), dict):
        out.call(call, custom.get("name"), {"input": custom.get("input")}, call.get("id"))
    else:
        out.call(call, call.get("name"), call.get("args", call.get("arguments")), call.get("id"))


def _merge_twin(out: Builder, in_content: list[Part]) -> None:
    """LangChain lists a call in `content` and again, with its whole arguments, in `tool_calls`."""
    listed = out.parts[-1]
    for index, twin in enumerate(in_content):
        if twin.tool == listed.tool and (twin.call_id == listed.call_id or not twin.call_id):
            in_content.pop(index).text = out.parts.pop().text
            return
