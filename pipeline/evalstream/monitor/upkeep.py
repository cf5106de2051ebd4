"""What a running server or worker does between events. Any number of processes may do it at once."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable

from evalstream.catalog.catalog import Catalog
from evalstream.errors import RetryLater
from evalstream.model.time import DAY, now
from evalstream.monitor.measuring import Gauges
from evalstream.monitor.routing import CATALOG_SECONDS
from evalstream.settings import Settings
from evalstream.store import counts, entries, erasing, runs
from evalstream.store.database import Database
from evalstream.store.spend import Ledger

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, db: Database, catalog: Catalog, ledger: Ledger, settings: Settings) -> None:
        self._db = db
        self._catalog = catalog
        self._ledger = ledger
        self._retention_days = settings.retention_days
        self._gauges = Gauges(settings)

    async def run(self) -> None:
        """Runs until it is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_every(1, self.follow_catalog))
            tasks.create_task(_every(3, self._ledger.refresh))
            tasks.create_task(_every(5, lambda: self._gauges.measure(runs.backlog(self._db), self._ledger)))
            tasks.create_task(_every(5, lambda: counts.roll_up(self._db)))
            tasks.create_task(_every(3600, self.expire))

    def follow_catalog(self) -> None:
        self._gauges.follow(self._catalog.entries(CATALOG_SECONDS / 2))

    def erase_deleted(self) -> None:
        everything = self._catalog.with_deleted()
        erasing.dashboards(self._db, [uid for entry in everything.values() for uid in entry.retired_uids])
        for key, entry in everything.items():
            if entry.deleted:
                erasing.resource(self._db, key)
                # Its earlier revisions hold the conversations that were promoted to cases.
                entries.forget_history(self._db, key, entry.revision)

    def expire(self) -> None:
        # Again, because a worker may have stored a run just after its dashboard was deleted.
        self.erase_deleted()
        by_days = defaultdict(list)
        for entry in self._catalog.entries().values():
            if days := entry.resource.retention_days or self._retention_days:
                by_days[days].append(entry)
        for days, alike in by_days.items():
            erasing.before(self._db, alike, max(0, now() - days * DAY))
        if self._retention_days:
            erasing.dead_letters_before(self._db, now() - self._retention_days * DAY)
        entries.forget_superseded(self._db)


async def _every(seconds: float, chore: Callable[[], None]) -> None:
    failing = False
    while True:
        started = time.monotonic()
        try:
            await asyncio.to_thread(chore)
        except RetryLater as error:
            if not failing:
                log.warning("%s", error)
            failing = True
            await asyncio.sleep(min(seconds, 60))
        else:
            failing = False
            # A chore that has grown heavy runs less often, within a minute, and so leaves the store to the stream.
            await asyncio.sleep(max(seconds, min(60, 10 * (time.monotonic() - started))))
