"""Masked transcripts, stored once however many dashboards score them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from evalstream.model.event import Event, ResourceKey, conversation_hash
from evalstream.model.run import ConversationKey
from evalstream.model.transcript import Transcript
from evalstream.store.database import Database, at, numbers, stamp
from evalstream.store.runs import among, first_write_rank

_WRITTEN = (
    "resource_type resource_id completed_at conversation_hash rank conversation_id version_id"
    " metadata transcript"
)
_SELECT = """SELECT resource_type, resource_id, conversation_id, toUnixTimestamp64Micro(completed_at), version_id,
    metadata, transcript FROM conversation_rows FINAL WHERE transcript != ''"""
OF_RESOURCE = "resource_type = {resource_type:String} AND resource_id = {resource_id:String}"

_decode_transcript = msgspec.json.Decoder(Transcript).decode


@dataclass(slots=True)
class Conversation:
    key: ConversationKey
    version_id: str
    metadata: dict[str, Any]
    transcript: Transcript


def of(resource: ResourceKey) -> dict[str, str]:
    """The parameters of `OF_RESOURCE`."""
    return {"resource_type": resource[0], "resource_id": resource[1]}


def insert(db: Database, conversations: Iterable[tuple[Event, int, bytes, bytes]]) -> None:
    """Each is an event, its conversation's hash, and the JSON of its masked metadata and transcript."""
    rank = first_write_rank()
    rows = [
        (e.resource_type, e.resource_id, stamp(e.completed_at), hashed, rank, e.conversation_id, e.version_id,
         metadata.decode(), msgspec.Raw(transcript))
        for e, hashed, metadata, transcript in conversations
    ]  # fmt: skip
    db.insert("conversation_rows", _WRITTEN, rows)


def load(
    db: Database, keys: Collection[ConversationKey], most_bytes: int = 2**62
) -> dict[ConversationKey, Conversation]:
    """Those that were erased or have expired are left out, and so are the larger ones."""
    if not keys:
        return {}
    rows = db.query(
        f"""{_SELECT} AND resource_type IN {{types:Array(String)}} AND resource_id IN {{ids:Array(String)}}
        AND {among(key.completed_at for key in keys)}
        AND conversation_hash IN {numbers({conversation_hash(key.conversation_id) for key in keys})}
        AND length(transcript) + length(metadata) <= {most_bytes:d} SETTINGS use_skip_indexes = 0""",
        types=list({key.resource_type for key in keys}),
        ids=list({key.resource_id for key in keys}),
    )
    return {conversation.key: conversation for conversation in map(_conversation, rows)}


def newest(db: Database, resource: ResourceKey, start: int, end: int, limit: int) -> list[ConversationKey]:
    rows = db.query(
        f"""SELECT conversation_id, toUnixTimestamp64Micro(completed_at) FROM conversation_rows FINAL
        WHERE {OF_RESOURCE} AND completed_at >= {at(start)} AND completed_at < {at(end)} AND conversation_id != ''
        ORDER BY completed_at DESC LIMIT {limit:d}""",
        **of(resource),
    )
    return [ConversationKey(*resource, *row) for row in rows]


def _conversation(row: Sequence[Any]) -> Conversation:
    return Conversation(
        ConversationKey(*row[:4]), row[4], msgspec.json.decode(row[5]), _decode_transcript(row[6])
    )
