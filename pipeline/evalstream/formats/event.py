"""From an event's bytes to an `Event`, and from there to its transcript. Faults raise `BadInput`."""

from typing import Any

import msgspec

from evalstream.errors import BadInput, TooLarge
from evalstream.formats.builder import as_text
from evalstream.formats.lenient import decode
from evalstream.formats.messages import read_messages
from evalstream.formats.plain import read_plain
from evalstream.model.event import MAX_EVENT_BYTES, Event, ResourceType
from evalstream.model.nesting import MAX_DEPTH, too_deep
from evalstream.model.time import DAY, SECOND, now, read_time
from evalstream.model.transcript import NodeConversation, Part, Transcript

MAX_ID_LENGTH = 1024
_EARLIEST = 946_684_800 * SECOND  # 2000
_NULL = msgspec.Raw(b"null")
_LIST = ord("[")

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
    messages: list[Any]
    node_id: _Id = None
    conversation_id: _Id = None
    system: Any = None


_ENVELOPE = msgspec.json.Decoder(_Envelope)
_NODES = msgspec.json.Decoder(list[_Node])
_ANY = msgspec.json.Decoder()


def decode_event(data: bytes | None, defaults: Event | None = None) -> Event:
    """Read the envelope. `defaults` stands in for missing fields, where a file may leave them out."""
    if not data:
        raise BadInput("the event is empty")
    if len(data) > MAX_EVENT_BYTES:
        raise TooLarge(f"the event is over the limit of {MAX_EVENT_BYTES // 2**20} MB")
    found = decode(_ENVELOPE, data)
    if memoryview(found.messages)[0] != _LIST:
        raise BadInput("is required" if found.messages == _NULL else "must be a list of messages", "messages")
    if found.metadata and too_deep(found.metadata):
        raise BadInput(f"is nested over {MAX_DEPTH} levels deep", "metadata")
    resource_id = _id(found.resource_id, "resource_id", defaults.resource_id or None if defaults else None)
    usual_type = defaults.resource_type if defaults and resource_id == defaults.resource_id else "agent"
    # Version 1.0 keeps its zero, as in the YAML; in the other ids it is a data frame's doing.
    version_id = str(found.version_id) if isinstance(found.version_id, float) else found.version_id
    return Event(
        found.resource_type or usual_type,
        resource_id,
        _id(found.conversation_id, "conversation_id", defaults.conversation_id if defaults else None),
        defaults.completed_at if defaults and found.completed_at is None else _moment(found.completed_at),
        _id(version_id, "version_id", ""),
        found.metadata or {},
        _id(found.node_id, "node_id", ""),
        found.system,
        found.messages,
        found.nodes,
    )


def read_transcript(event: Event) -> Transcript:
    parts = read_plain(event.messages) if event.nodes == _NULL else None
    nodes = []
    if parts is None:
        messages = decode(_ANY, event.messages, "messages")
        parts = read_messages(messages)
        if event.nodes != _NULL:
            nodes = _read_nodes(event, len(messages) + 1)
    if event.system != _NULL:
        parts[:0] = _system(decode(_ANY, event.system, "system"), 0, "system")
    return Transcript(parts, event.node_id, nodes)


def _read_nodes(event: Event, number: int) -> list[NodeConversation]:
    # A conversation that is listed again counts once, in its fullest form.
    fullest: dict[tuple[str, str | int], tuple[str, _Node]] = {}
    for index, node in enumerate(decode(_NODES, event.nodes, "nodes")):
        at = f"nodes[{index}]"
        conversation = _id(node.conversation_id, f"{at}.conversation_id", "") or index
        key = _id(node.node_id, f"{at}.node_id", None), conversation
        if key not in fullest or len(node.messages) > len(fullest[key][1].messages):
            fullest[key] = at, node
    fullest.pop((event.node_id, event.conversation_id), None)
    conversations = []
    for (node_id, conversation), (at, node) in fullest.items():
        parts = _system(node.system, number, f"{at}.system")
        parts += read_messages(node.messages, number, f"{at}.messages")
        conversations.append(NodeConversation(node_id, str(conversation), parts))
        number += len(node.messages)
    return conversations


def _system(prompt: Any, number: int, field: str) -> list[Part]:
    if too_deep(prompt):
        raise BadInput(f"is nested over {MAX_DEPTH} levels deep", field)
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
        raise BadInput(f"{str(value)[:40]} is before 2000 or over a year from now", "completed_at")
    return moment
