"""Fills a store with runs made in SQL, since millions would take the pipeline too long. They have no transcripts."""

import time
from pathlib import Path

from benchmarks.traffic import CHECKS, CONFIG, RESOURCE_ID
from evalstream.catalog.apply import apply
from evalstream.model.base import parse
from evalstream.model.resource import Config
from evalstream.model.time import DAY, Window, now
from evalstream.runtime import Runtime
from evalstream.settings import Settings
from evalstream.store import counts
from evalstream.store.database import Database

_AT_ONCE = 500_000
# A judge's reasons are nearly all different, which is the hard case for grouping them.
_WORDS = "refund order parcel address invoice warranty discount colour size delivery return payment account"


def fill(data_dir: Path, count: int, failure_rate: float = 0.02) -> Window:
    """`count` runs on the dashboard `production` of `shop`, over the 31 days up to now, and rolled up."""
    runtime = Runtime(Settings(data_dir=data_dir))
    try:
        apply(runtime.catalog, parse(Config, CONFIG), None)
        uid = runtime.catalog.get(("agent", RESOURCE_ID)).dashboard_uid("production")
        window = Window((end := now()) - 31 * DAY, end)
        for first in range(0, count, _AT_ONCE):
            insert(
                runtime.db,
                uid,
                window,
                count,
                f"numbers({first}, {min(_AT_ONCE, count - first)})",
                failure_rate,
            )
        settle(runtime.db)
        return window
    finally:
        runtime.db.close()


def settle(db: Database) -> None:
    """Waits until the rollup may take the last insert in, and has it do so."""
    time.sleep(1.2)
    counts.roll_up(db)


def insert(
    db: Database, uid: int, window: Window, count: int, source: str, failure_rate: float, rank: int = 2**47
) -> None:
    """Run `number` is the same each time, but for the verdicts that `failure_rate` changes."""
    word = f"splitByChar(' ', '{_WORDS}')[1 + cityHash64(number, check, {{}}) % 13]"
    about = ", ' ', ".join(word.format(salt) for salt in range(4))
    db.command(
        f"""INSERT INTO run_rows (dashboard_uid, completed_at, conversation_hash, rank, resource_type, resource_id,
            config_id, conversation_id, version_id, metadata, check_ids, check_names, revisions, verdicts, outcome,
            reasons, cited_messages, received_at)
        SELECT {uid},
            fromUnixTimestamp64Micro(toInt64({window.start} + number * {(window.end - window.start) // count}))
                AS moment,
            cityHash64(number), {rank}, 'agent', '{RESOURCE_ID}', 'production', concat('c-', number),
            if(number < {count} * 0.9, 'v1', 'v2'),
            map('channel', ['web', 'app', 'email'][1 + number % 3], 'user', concat('u', cityHash64(number) % 100000)),
            {list(CHECKS)} AS ids, ids, arrayMap(_ -> 1, ids),
            arrayMap(check -> if(cityHash64(number, check) % 100000 < {failure_rate * 100_000}, 'FAIL', 'PASS'), ids)
                AS answers,
            if(has(answers, 'FAIL'), 'FAIL', 'PASS'),
            arrayMap((check, answer) -> if(answer = 'PASS', 'The agent did as was expected of it.', concat(
                ['The agent promised a date for the ', 'It never looked up the ', 'The reply misstates the ']
                    [1 + cityHash64(check, number) % 3],
                {about}, ' in message ', number % 20, '.')), ids, answers),
            arrayMap(answer -> if(answer = 'PASS', [], [number % 20]), answers), moment
        FROM {source}"""
    )
