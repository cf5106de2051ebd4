"""The parts of a running evalstream, put together. Operations and the stream are given one."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from evalstream.catalog.catalog import Catalog
from evalstream.errors import RetryLater
from evalstream.llm import Models
from evalstream.monitor.health import Health
from evalstream.monitor.ingest import Ingest
from evalstream.monitor.judging import Judging
from evalstream.monitor.rescoring import Rescorer
from evalstream.monitor.routing import Plans
from evalstream.monitor.sampling import Sampler
from evalstream.monitor.upkeep import Upkeep
from evalstream.scenarios.recording import Batches
from evalstream.scoring.judge import Judge
from evalstream.sensitive import Masker
from evalstream.settings import Settings
from evalstream.store.database import Database
from evalstream.store.migrate import migrate
from evalstream.store.spend import Ledger
from evalstream.urls import Urls

log = logging.getLogger(__name__)


class Runtime:
    """Making one opens the store and migrates it, which blocks. Its async parts belong to one event loop."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.urls = Urls(settings.base_url)
        self.masker = Masker(settings.mask)
        self.db = Database(settings)
        try:
            migrate(self.db)
        except BaseException:
            self.db.close()
            raise
        self.catalog = Catalog(self.db)
        self.plans = Plans(self.catalog, self.masker)
        self.ledger = Ledger(self.db)
        self.models = Models(settings)
        self.judge = Judge(self.models, settings)
        self.sampler = Sampler(self.db, self.plans, self.masker)
        self.judging = Judging(self.db, self.plans, self.judge, self.ledger, settings)
        self.ingest = Ingest(self.sampler, self.judging.wake)
        self.rescorer = Rescorer(self.db, self.judge, self.ledger)
        self.upkeep = Upkeep(self.db, self.catalog, self.ledger, settings)
        self.batches = Batches(self.db, self.masker, self.ledger, self.urls)
        self.health = Health()
        # Set where a command has opened the store for a moment, and no server is running on it.
        self.is_passing = False
        self.jobs: set[asyncio.Task[Any]] = set()

    def start(self, job: Coroutine[Any, Any, Any]) -> None:
        """Work that outlasts its request, such as a batch. `close` cancels it."""
        task = asyncio.create_task(job)
        self.jobs.add(task)
        task.add_done_callback(self.jobs.discard)

    async def problems(self) -> dict[str, str]:
        """What `/healthz` reports. A model's outage is none: a restart would not mend it."""
        problems = self.health.problems()
        if problem := self.ingest.problem():
            problems["ingest"] = problem
        try:
            await asyncio.wait_for(asyncio.to_thread(self.db.query, "SELECT 1"), 5)
        except (RetryLater, TimeoutError):
            problems["store"] = "ClickHouse does not answer"
        return problems

    async def close(self) -> None:
        for job in self.jobs:
            job.cancel()
        await asyncio.gather(*self.jobs, return_exceptions=True)
        await self.ingest.drain()
        await self.models.close()
        try:
            self.ledger.flush()
        except RetryLater as error:
            log.error("The last model requests are missing from the ledger: %s", error)
        self.db.close()
