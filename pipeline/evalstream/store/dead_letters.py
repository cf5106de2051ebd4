"""Invalid events, masked, each with its cause."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from evalstream.model.time import to_datetime, to_micros
from evalstream.store.database import Database, stamp

_ID = re.compile(r"dead_[0-9a-f]+")


@dataclass
class DeadLetter:
    dead_letter_id: str
    received_at: datetime
    source: str
    cause: str
    size: int
    payload: str


def insert(db: Database, letters: Sequence[DeadLetter]) -> None:
    rows = [
        (d.dead_letter_id, stamp(to_micros(d.received_at)), d.source, d.cause, d.size, d.payload)
        for d in letters
    ]
    db.insert("dead_letters", "dead_letter_id received_at source cause size payload", rows)


def count(db: Database) -> int:
    return int(db.query("SELECT uniqExact(dead_letter_id) FROM dead_letters")[0][0])


def newest_ids(db: Database, limit: int, offset: int = 0, sparing: Collection[str] = ()) -> list[str]:
    """Those that name one of the resource ids in `sparing` are left out."""
    kept = "JSONExtractString(payload, 'resource_id') NOT IN {sparing:Array(String)}" if sparing else "1"
    rows = db.query(
        f"""SELECT dead_letter_id FROM dead_letters WHERE {kept} GROUP BY dead_letter_id
        ORDER BY max(received_at) DESC, dead_letter_id LIMIT {limit:d} OFFSET {offset:d}""",
        sparing=list(sparing),
    )
    return [letter_id for (letter_id,) in rows]


def missing(db: Database, ids: Sequence[str]) -> list[str]:
    found = db.query(f"SELECT dead_letter_id FROM dead_letters WHERE {_named(ids)}")
    return sorted(set(ids) - {letter_id for (letter_id,) in found})


def load(db: Database, ids: Sequence[str], characters: int = 2**31) -> list[DeadLetter]:
    """Newest first, with the start of each payload."""
    rows = db.query(
        f"""SELECT dead_letter_id, toUnixTimestamp64Micro(received_at), source, cause, size,
            substringUTF8(payload, 1, {characters:d})
        FROM dead_letters FINAL WHERE {_named(ids)} ORDER BY received_at DESC, dead_letter_id"""
    )
    return [DeadLetter(letter_id, to_datetime(moment), *rest) for letter_id, moment, *rest in rows]


def delete(db: Database, ids: Collection[str]) -> None:
    db.delete("dead_letters", _named(ids))


def _named(ids: Collection[str]) -> str:
    # In the query itself, since a server limits a parameter to 128 KB.
    return f"dead_letter_id IN {['', *filter(_ID.fullmatch, ids)]}"
