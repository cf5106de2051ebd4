"""Removing data: one conversation, deleted dashboards and resources, and what has expired."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec

from evalstream.model.event import ResourceKey, conversation_hash
from evalstream.model.time import HOUR
from evalstream.store.conversations import OF_RESOURCE, of
from evalstream.store.database import Database, at, numbers
from evalstream.store.runs import ERASED_RANK


@dataclass
class Erased:
    conversations: int
    runs: int
    dead_letters: int


def conversation(db: Database, resource: ResourceKey, uids: Collection[int], conversation_id: str) -> Erased:
    """Marks that hold no text stay behind, so that neither a redelivery nor a late judge brings it back."""
    hashed = f"conversation_hash = {conversation_hash(conversation_id):d} AND rank != {ERASED_RANK}"
    transcripts, runs = f"{OF_RESOURCE} AND {hashed}", f"dashboard_uid IN {numbers(uids)} AND {hashed}"
    # A dead letter has no fields that can be trusted, so it goes if it holds the id as a JSON value.
    letters = (
        "position(payload, {quoted:String}) > 0 OR JSONExtractRaw(payload, 'conversation_id') = {id:String}"
    )
    names = of(resource) | {"id": conversation_id, "quoted": msgspec.json.encode(conversation_id).decode()}
    (counted,) = db.query(
        f"""SELECT (SELECT uniqExact(completed_at) FROM conversation_rows WHERE {transcripts}),
            (SELECT uniqExact(dashboard_uid, completed_at) FROM run_rows WHERE {runs}),
            (SELECT uniqExact(dead_letter_id) FROM dead_letters WHERE {letters})""",
        **names,
    )
    for table, key, where in (
        ("run_rows", "dashboard_uid, completed_at, conversation_hash", runs),
        ("conversation_rows", "resource_type, resource_id, completed_at, conversation_hash", transcripts),
    ):
        marks = f"SELECT DISTINCT {key}, {ERASED_RANK} FROM {table} WHERE {where}"
        db.command(f"INSERT INTO {table} ({key}, rank) {marks}", **names)
        db.delete(table, where, **names)
    db.delete("dead_letters", letters, **names)
    return Erased(*counted)


def dashboards(db: Database, uids: Collection[int]) -> None:
    for table in ("run_rows", "hour_rows", "tallies") if uids else ():
        db.delete(table, f"dashboard_uid IN {numbers(uids)}")


def resource(db: Database, key: ResourceKey) -> None:
    for table in ("conversation_rows", "called_tools"):
        db.delete(table, OF_RESOURCE, **of(key))


def before(db: Database, key: ResourceKey, uids: Collection[int], moment: int) -> None:
    """Whole hours go, so that the rollup stays true."""
    cut, own = at(moment // HOUR * HOUR), f"dashboard_uid IN {numbers(uids)}"
    db.delete("run_rows", f"{own} AND completed_at < {cut}")
    for table in ("hour_rows", "tallies"):
        db.delete(table, f"{own} AND hour < {cut}")
    db.delete("conversation_rows", f"{OF_RESOURCE} AND completed_at < {cut}", **of(key))


def dead_letters_before(db: Database, moment: int) -> None:
    db.delete("dead_letters", f"received_at < {at(moment)}")
