"""A message with a `role`: OpenAI chat, and the frame of every other format's messages."""

from typing import Any

from evalstream.errors import BadInput
from evalstream.formats.builder import Builder, Json, as_text
from evalstream.formats.content import read_content
from evalstream.model.transcript import Part, PartKind

SPEAKERS: dict[str, PartKind] = {
    "assistant": "reply", "ai": "reply", "user": "user", "human": "user",
    "system": "system", "developer": "system", "tool": "result", "function": "result",
}  # fmt: skip
# Where SDKs that have no reader here put their calls. Ignoring these would pass "never called X".
_FOREIGN_KEYS = ("parts", "toolCalls", "toolInvocations", "functionCall", "function_calls", "tool_call")
_RARE_KEYS = frozenset({"refusal", "audio", "function_call", *_FOREIGN_KEYS})


def read_message(out: Builder, role: str, message: Json) -> None:
    speaker = SPEAKERS[role] if role in SPEAKERS else SPEAKERS.get(role.lower())
    content = message.get("content")
    if speaker == "result":
        out.result(content, message.get("tool_call_id"), "status" in message and message["status"] == "error")
        return
    if speaker is None or (content is None and "parts" in message):
        out.other(message)
        return
    in_content = None
    if type(content) is str:
        if content and not content.isspace():
            out.parts.append(Part(out.number, speaker, content, "", "", False, out.parent))
    elif content is not None:
        in_content = len(out.parts)
        read_content(out, speaker, content)
    if speaker == "reply":
        calls = message.get("tool_calls")
        if not _RARE_KEYS.isdisjoint(message):
            _read_rare_keys(out, message)
            calls = calls or message.get("function_call")
        if calls:
            _read_calls(out, calls, in_content)


def listed(calls: Any) -> list[Any]:
    if isinstance(calls, list):
        return calls
    if calls and not isinstance(calls, dict):
        raise BadInput("`tool_calls` must be a list")
    return [calls] if calls else []


def _read_rare_keys(out: Builder, message: Json) -> None:
    if not message.get("content"):
        audio = message.get("audio")
        spoken = audio.get("transcript") if isinstance(audio, dict) else None
        out.text("reply", as_text(message.get("refusal") or spoken))
    for key in _FOREIGN_KEYS:
        if message.get(key):
            out.other({key: message[key]})


def _read_calls(out: Builder, calls: Any, in_content: int | None) -> None:
    """`in_content` is where the parts of this message's content blocks start, if it has any."""
    start = len(out.parts)
    for call in calls if type(calls) is list else listed(calls):
        if type(call) is not dict:
            out.other(call, maybe_call=True)
        elif type(function := call.get("function")) is dict:
            out.call(call, function.get("name"), function.get("arguments"), call.get("id"))
        elif type(custom := call.get("custom")) is dict:
            out.call(call, custom.get("name"), {"input": custom.get("input")}, call.get("id"))
        else:
            arguments = call["args"] if "args" in call else call.get("arguments", call.get("input"))
            out.call(call, call.get("name"), arguments, call.get("id"))
    if in_content is not None:
        out.parts[start:] = _without_twins(out.parts[start:], out.parts[in_content:start])


def _without_twins(calls: list[Part], in_content: list[Part]) -> list[Part]:
    """LangChain lists a call in `content` and again, with its whole arguments, in `tool_calls`."""
    twins: dict[tuple[str, str], list[Part]] = {}
    for part in reversed(in_content):
        if part.kind == "call":
            twins.setdefault((part.tool, part.call_id), []).append(part)
    alone = []
    for call in calls:
        same = twins.get((call.tool, call.call_id)) or twins.get((call.tool, ""))
        if not same:
            alone.append(call)
            continue
        twin = same.pop()
        # `__arg1` is LangChain's own name for a custom tool's `input`.
        if not call.text.startswith('{"__arg1":'):
            twin.text = call.text
    return alone
