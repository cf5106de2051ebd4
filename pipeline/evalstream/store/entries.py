"""The catalog's rows: one document for each revision of a resource."""

from collections.abc import Collection
from hashlib import sha256

from evalstream.model.event import ResourceKey
from evalstream.model.resource import Entry
from evalstream.model.time import DAY, now
from evalstream.store.conversations import OF_RESOURCE, of
from evalstream.store.database import Database, at

_LATEST = "SELECT resource_type, resource_id, max(revision) FROM catalog GROUP BY resource_type, resource_id"


def fingerprint(db: Database) -> int:
    """Changes whenever a resource does."""
    return int(db.query(f"SELECT sum(`max(revision)`) FROM ({_LATEST})")[0][0])


def revisions(db: Database) -> dict[ResourceKey, int]:
    return {
        (resource_type, resource_id): revision for resource_type, resource_id, revision in db.query(_LATEST)
    }


def load(db: Database, keys: Collection[ResourceKey]) -> list[Entry]:
    """The latest revision of each. Past a few, it is quicker to read all than to name them."""
    named = "resource_id IN {ids:Array(String)}" if len(keys) <= 100 else "1"
    rows = db.query(
        f"""SELECT resource_type, resource_id, entry FROM catalog
        WHERE {named} AND (resource_type, resource_id, revision) IN ({_LATEST})""",
        ids=[resource_id for _, resource_id in keys][:100],
    )
    return [Entry.model_validate_json(entry) for *key, entry in rows if tuple(key) in keys]


def write(db: Database, entry: Entry) -> bool:
    """False if another writer took that revision number first."""
    key, document = entry.resource.key, entry.model_dump_json()
    row = (*key, entry.revision, list(entry.dashboard_uids.values()), document)
    token = sha256(repr(row[:3]).encode()).hexdigest()
    db.insert("catalog", "resource_type resource_id revision dashboard_uids entry", [row], token)
    stored = db.query(
        f"SELECT entry FROM catalog WHERE {OF_RESOURCE} AND revision = {entry.revision:d}", **of(key)
    )
    return [document] == [found for (found,) in stored]


def forget_history(db: Database, key: ResourceKey, revision: int) -> None:
    """Removes the revisions before that one."""
    db.delete("catalog", f"{OF_RESOURCE} AND revision < {revision:d}", **of(key))


def forget_superseded(db: Database) -> None:
    """Recent revisions stay: a writer reads its own back to learn whether it won."""
    old = f"written_at < {at(now() - DAY)}"
    for *key, revision in db.query(
        f"SELECT resource_type, resource_id, max(revision) FROM catalog WHERE {old} GROUP BY ALL HAVING count() > 20"
    ):
        forget_history(db, (key[0], key[1]), revision)
