"""Brings a store up to date with the numbered files in `migrations/`.

Every statement there can run twice, since processes start together and may die between two.
"""

import re
from pathlib import Path

from evalstream.errors import BadInput
from evalstream.store.database import Database

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
# Inserts are acknowledged and old parts removed only once the new ones would survive a power cut.
DURABLE = (
    "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,"
    " old_parts_lifetime = 0"
)


def statements(migration: Path) -> list[str]:
    text = re.sub(r"(?m)^\s*--.*\n", "", migration.read_text()).replace("$DURABLE", DURABLE)
    return [statement.strip() for statement in text.split(";\n") if statement.strip()]


def migrate(db: Database) -> None:
    db.create()
    db.command(
        "CREATE TABLE IF NOT EXISTS migrations (version UInt32, applied_at DateTime('UTC') DEFAULT now())"
        f" ENGINE = MergeTree ORDER BY version SETTINGS {DURABLE}"
    )
    ((applied,),) = db.query("SELECT max(version) FROM migrations")
    if applied > len(MIGRATIONS):
        raise BadInput(
            f"the store has schema version {applied}, and this evalstream knows only up to {len(MIGRATIONS)};"
            " upgrade evalstream"
        )
    for version, migration in enumerate(MIGRATIONS[applied:], applied + 1):
        for statement in statements(migration):
            db.command(statement)
        db.insert("migrations", "version", [[version]])
