"""From an event's bytes to an `Event`, and from there to its transcript. Faults raise `BadInput`."""

import json
import math
import re
from typing import Any

import msgspec

from evalstream.errors import BadInput, TooLarge
from evalstream.formats.builder import as_text
from evalstream.formats.messages import read_messages
from evalstream.model.event import MAX_EVENT_BYTES, Event, ResourceType
from evalstream.model.time import DAY, SECOND, now, read_time
from evalstream.model.transcript import NodeConversation, Part, Transcript

MAX_ID_LENGTH = 1024
_EARLIEST = 946_684_800 * SECOND  # 2000
_NULL = msgspec.Raw(b"null")
_TOO_DEEP = "is nested too deeply; the limit is about 900 levels"
_SURROGATE = re.compile("[\ud800-\udfff]")

_Id = str | int | float | None


class _Envelope(msgspec.Struct, gc=False):
    resource_type: ResourceType | None = None
    resource_id: _Id = None
    conversation_id: _Id = None
    completed_at: Any = None
    version_id: _Id = None
    metadata: dict[str, Any] | None = None
    node_id: _Id = None
    system: msgspec.Raw = _NULL
    messages: msgspec.Raw = _NULL
    nodes: msgspec.Raw = _NULL


class _Node(msgspec.Struct):
    node_id: str | int
    messages: list[Any]
    conversation_id: _Id = None
    system: Any = None


_decode_envelope = msgspec.json.Decoder(_Envelope).decode
_decode_any = msgspec.json.Decoder().decode


def decode_event(data: bytes | None, defaults: Event | None = None) -> Event:
    """Read the envelope. `defaults` stands in for missing fields, where a file may leave them out."""
    if not data:
        raise BadInput("the event is empty")
    if len(data) > MAX_EVENT_BYTES:
        raise TooLarge(f"the event has {len(data):,} bytes; the limit is {MAX_EVENT_BYTES // 2**20} MB")
    try:
        found: _Envelope = _decode(_decode_envelope, data)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        raise BadInput(cause[:200].replace("`", "").lower(), place.rstrip("`") or "the event") from None
    if memoryview(found.messages)[0] != ord("["):
        raise BadInput("is required" if found.messages == _NULL else "must be a list of messages", "messages")
    return Event(
        found.resource_type
        or (defaults.resource_type if defaults and found.resource_id is None else "agent"),
        _id(found.resource_id, "resource_id", defaults.resource_id or None if defaults else None),
        _id(found.conversation_id, "conversation_id", defaults.conversation_id if defaults else None),
        defaults.completed_at if defaults and found.completed_at is None else _moment(found.completed_at),
        _id(found.version_id, "version_id", ""),
        found.metadata or {},
        _id(found.node_id, "node_id", ""),
        found.system,
        found.messages,
        found.nodes,
    )


def read_transcript(event: Event) -> Transcript:
    try:
        messages = _decode(_decode_any, event.messages)
        parts = read_messages(messages)
        if event.system != _NULL:
            parts[:0] = _system(_decode(_decode_any, event.system), 0)
        nodes = [] if event.nodes == _NULL else _read_nodes(event, len(messages) + 1)
    except RecursionError:
        raise BadInput(_TOO_DEEP, "messages") from None
    return Transcript(parts, event.node_id, nodes)


def _read_nodes(event: Event, number: int) -> list[NodeConversation]:
    try:
        listed = msgspec.convert(_decode(_decode_any, event.nodes), list[_Node])
    except msgspec.ValidationError as error:
        raise BadInput(str(error)[:200], "nodes") from None
    # A conversation that is listed again counts once, in its fullest form.
    fullest: dict[tuple[str, str | int], tuple[int, _Node]] = {}
    for index, node in enumerate(listed):
        key = (str(node.node_id), _id(node.conversation_id, f"nodes[{index}].conversation_id", "") or index)
        if key not in fullest or len(node.messages) > len(fullest[key][1].messages):
            fullest[key] = index, node
    fullest.pop((event.node_id, event.conversation_id), None)
    conversations = []
    for (node_id, conversation_id), (index, node) in fullest.items():
        parts = _system(node.system, number) + read_messages(
            node.messages, number, f"nodes[{index}].messages"
        )
        conversations.append(NodeConversation(node_id, str(conversation_id), parts))
        number += len(node.messages)
    return conversations


def _system(prompt: Any, number: int) -> list[Part]:
    return [Part(number, "system", as_text(prompt))] if prompt else []


def _id(value: _Id, field: str, default: str | None) -> str:
    if value is None or value == "":
        if default is None:
            raise BadInput("is required", field)
        return default
    if not isinstance(value, str):
        value = str(int(value) if value == int(value) else value)
    if len(value) > MAX_ID_LENGTH:
        raise BadInput(f"is longer than {MAX_ID_LENGTH} characters", field)
    return value


def _moment(value: Any) -> int:
    if value is None:
        raise BadInput("is required", "completed_at")
    try:
        moment = read_time(value)
    except ValueError as error:
        raise BadInput(str(error), "completed_at") from None
    if not _EARLIEST <= moment <= now() + 366 * DAY:
        raise BadInput(f"{value!r} is before 2000 or over a year from now", "completed_at")
    return moment


def _decode(decode: Any, data: bytes | msgspec.Raw) -> Any:
    try:
        try:
            return decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return decode(_repaired(bytes(data)))
    except RecursionError:
        raise BadInput(_TOO_DEEP, "the event") from None


def _repaired(data: bytes) -> bytes:
    """Strict JSON from what SDKs really write: lone surrogates, NaN, a BOM, raw control characters."""
    try:
        value = json.loads(
            data.decode("utf-8-sig"), strict=False, parse_constant=lambda _: None, parse_float=_finite
        )
    except json.JSONDecodeError as error:
        raise BadInput(f"not valid JSON: {error.msg} at character {error.pos + 1}") from None
    except ValueError as error:
        raise BadInput(f"not valid JSON in UTF-8: {error}") from None
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None
