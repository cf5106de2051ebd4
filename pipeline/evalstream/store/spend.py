"""The ledger: one row for every model request."""

import secrets
import threading
from collections import defaultdict
from typing import Any, Literal

from evalstream.llm import OnSpend, Spend
from evalstream.model.event import ResourceKey
from evalstream.model.time import DAY, Window, now
from evalstream.store.counts import within
from evalstream.store.database import Database, stamp

Activity = Literal["production", "rescore", "preview", "scenario", "coach"]
# What the daily budget covers: all that is spent on production conversations.
BUDGETED = ("production", "rescore", "preview")

_WRITTEN = (
    "requested_at request_id resource_type resource_id activity purpose model outcome"
    " input_tokens output_tokens cache_read_tokens cache_write_tokens usd check_ids eval_batch_id"
)


def totals(db: Database, window: Window, budgeted_only: bool = False) -> dict[ResourceKey, float]:
    rows = db.query(
        f"""SELECT resource_type, resource_id, sum(usd) FROM spend_rows FINAL
        WHERE {within([window], "requested_at")}
        AND {f"activity IN {BUDGETED}" if budgeted_only else "1"} GROUP BY ALL"""
    )
    return {(resource_type, resource_id): usd for resource_type, resource_id, usd in rows}


class Ledger:
    """Collects requests, writes them together, and knows what each resource has spent today."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._rows: list[tuple[Any, ...]] = []
        self._stored: dict[ResourceKey, float] = {}
        self._stored_day = 0
        # By day and resource: what this process has spent that `_stored` does not hold yet.
        self._unread: defaultdict[tuple[int, ResourceKey], float] = defaultdict(float)
        self._changing = threading.Lock()
        self._writing = threading.RLock()

    def recorder(self, resource: ResourceKey, activity: Activity, eval_batch_id: str = "") -> OnSpend:
        def record(spend: Spend) -> None:
            moment, tokens = now(), spend.tokens
            # A server may report any numbers, and a row that the store refuses would hold up all the others.
            counts = (tokens.input, tokens.output, tokens.cache_read, tokens.cache_write)
            row = (
                stamp(moment), secrets.randbits(63), *resource, activity, spend.purpose, spend.model,
                spend.outcome, *(min(max(0, int(count)), 2**63) for count in counts), spend.usd,
                spend.check_ids, eval_batch_id,
            )  # fmt: skip
            with self._changing:
                self._rows.append(row)
                if activity in BUDGETED:
                    self._unread[moment // DAY, resource] += spend.usd

        return record

    def spent_today(self, resource: ResourceKey) -> float:
        """Other processes' spending is as of the last `refresh`."""
        day = now() // DAY
        with self._changing:
            stored = self._stored.get(resource, 0.0) if day == self._stored_day else 0.0
            return stored + self._unread.get((day, resource), 0.0)

    def flush(self) -> None:
        with self._writing:
            rows = self._rows[:]
            self._db.insert("spend_rows", _WRITTEN, rows)
            with self._changing:
                del self._rows[: len(rows)]

    def refresh(self) -> None:
        with self._writing:
            with self._changing:
                flushed = dict(self._unread)
            self.flush()
            day = now() // DAY
            stored = totals(self._db, Window(day * DAY, (day + 1) * DAY), budgeted_only=True)
            with self._changing:
                self._stored, self._stored_day = stored, day
                for key, usd in flushed.items():
                    self._unread[key] -= usd
                    if self._unread[key] <= 0:
                        del self._unread[key]
