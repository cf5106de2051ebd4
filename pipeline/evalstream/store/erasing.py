"""Removing data: one conversation, deleted dashboards and resources, and what has expired."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec

from evalstream.model.event import ResourceKey, conversation_hash
from evalstream.model.resource import Entry
from evalstream.model.time import DAY
from evalstream.store.conversations import OF_RESOURCE, of
from evalstream.store.database import Database, at, numbers
from evalstream.store.runs import ERASED_RANK, MOMENT_OF_RUN_ID

# A dead letter need not be JSON, so its text is searched too. It is spared if it names another resource.
_LETTERS = r"""JSONExtractString(payload, 'resource_id') IN ('', {resource_id:String}) AND (
    JSONExtractString(payload, 'conversation_id') = {id:String}
    OR match(payload, concat('"conversation_id"\\s*:\\s*', regexpQuoteMeta({quoted:String}))))"""


@dataclass
class Erased:
    conversations: int
    runs: int
    dead_letters: int


def conversation(db: Database, resource: ResourceKey, uids: Collection[int], conversation_id: str) -> Erased:
    """Marks that hold no text stay behind, so that neither a redelivery nor a late judge brings it back."""
    hashed = f"conversation_hash = {conversation_hash(conversation_id):d} AND rank != {ERASED_RANK}"
    transcripts, runs = f"{OF_RESOURCE} AND {hashed}", f"dashboard_uid IN {numbers(uids)} AND {hashed}"
    quoted = msgspec.json.encode(conversation_id).decode()
    names = of(resource) | {"id": conversation_id, "quoted": quoted}
    (counted,) = db.query(
        f"""SELECT (SELECT uniqExact(completed_at) FROM conversation_rows WHERE {transcripts}),
            (SELECT uniqExact(dashboard_uid, completed_at) FROM run_rows WHERE {runs}),
            (SELECT uniqExact(dead_letter_id) FROM dead_letters WHERE {_LETTERS})""",
        **names,
    )
    for table, key, where in (
        ("run_rows", "dashboard_uid, completed_at, conversation_hash", runs),
        ("conversation_rows", "resource_type, resource_id, completed_at, conversation_hash", transcripts),
    ):
        marks = f"SELECT DISTINCT {key}, {ERASED_RANK} FROM {table} WHERE {where}"
        db.command(f"INSERT INTO {table} ({key}, rank) {marks}", **names)
        db.delete(table, where, **names)
    db.delete("dead_letters", _LETTERS, **names)
    return Erased(*counted)


def dashboards(db: Database, uids: Collection[int]) -> None:
    for table in ("run_rows", "hour_rows", "tallies") if uids else ():
        db.delete(table, f"dashboard_uid IN {numbers(uids)}")


def resource(db: Database, key: ResourceKey) -> None:
    for table in ("conversation_rows", "called_tools", "proposal_rows", "scenario_run_rows", "batch_rows"):
        db.delete(table, OF_RESOURCE, **of(key))


def before(db: Database, entries: Collection[Entry], moment: int) -> None:
    """Whole days go: the rollup stays true, and ClickHouse rewrites its files once a day at most."""
    cut = at(moment // DAY * DAY)
    own = f"dashboard_uid IN {numbers(uid for entry in entries for uid in entry.dashboard_uids.values())}"
    db.delete("run_rows", f"{own} AND completed_at < {cut}")
    for table in ("hour_rows", "tallies"):
        db.delete(table, f"{own} AND hour < {cut}")
    named = "has({keys:Array(String)}, concat(resource_type, '/', resource_id))"
    keys = ["/".join(entry.resource.key) for entry in entries]
    db.delete("conversation_rows", f"completed_at < {cut} AND {named}", keys=keys)
    # A proposal may quote its run, whose id holds the moment.
    db.delete("proposal_rows", f"eval_batch_id = '' AND {MOMENT_OF_RUN_ID} < {cut} AND {named}", keys=keys)


def dead_letters_before(db: Database, moment: int) -> None:
    db.delete("dead_letters", f"received_at < {at(moment)}")
