"""What `run` and `publish` share: they run the agent here, and record it wherever the store is."""

import asyncio
import signal
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import msgspec

from evalstream.catalog.local_only import strip_local
from evalstream.catalog.yaml_file import load_config
from evalstream.cli.terminal import plain
from evalstream.client.connection import Connection
from evalstream.errors import RetryLater
from evalstream.llm import Models
from evalstream.model.base import parse
from evalstream.model.batch import Batch, BatchPlan
from evalstream.model.text import counted
from evalstream.scenarios.driving import Driver
from evalstream.scenarios.progress import Progress
from evalstream.scenarios.runner import Means, Runner
from evalstream.scoring.judge import Judge
from evalstream.sensitive import Masker


def tell(line: str) -> None:
    print(plain(line), file=sys.stderr, flush=True)


class LocalAgent:
    """One resource of a local file."""

    def __init__(self, path: Path, resource_id: str | None) -> None:
        self.path = path
        self.file = load_config(path)
        self.resource = self.file.pick(resource_id)
        self.names = {"resource_type": self.resource.resource_type, "resource_id": self.resource.resource_id}

    def written(self) -> dict[str, Any]:
        """As the file has it, without what names code or addresses."""
        resource = self.resource.model_copy(deep=True)
        strip_local(resource)
        return resource.model_dump(mode="json", exclude_unset=True)

    def follow(self, connection: Connection) -> bool:
        """A data folder follows the file that it was made from. What a server is using is never changed in passing."""
        if connection.settings.url or connection.settings.clickhouse:
            return False
        followed = connection.call("follow_own_file", **self.names, path=str(self.path.absolute()))
        for note in followed["notes"]:
            tell(f"As `evalstream apply` would: {note}")
        return bool(followed["follows"])

    def run(self, connection: Connection, plans: list[Any], concurrency: int | None) -> list[str]:
        """Returns the ids of the batches. None starts unless all can."""
        try:
            return asyncio.run(self._run(connection, [parse(BatchPlan, plan) for plan in plans], concurrency))
        except asyncio.CancelledError:
            raise RetryLater("stopped by a signal; the batch is cancelled") from None

    async def _run(
        self, connection: Connection, plans: list[BatchPlan], concurrency: int | None
    ) -> list[str]:
        settings, task = connection.settings, asyncio.current_task()
        assert task
        # A CI job that is cancelled gets SIGTERM.
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        async with AsyncExitStack() as stack:
            models = await stack.enter_async_context(Models(settings))
            means, runners = Means(settings, Masker(settings.mask), models, Judge(models, settings)), []
            for plan in plans:
                runners.append(Runner(plan, self.resource, self.file.folder or Path(), means))
                await runners[-1].open()
                stack.push_async_callback(runners[-1].close)
            return [
                await _drive(connection, r, concurrency or settings.scenario_concurrency) for r in runners
            ]


async def _drive(connection: Connection, runner: Runner, concurrency: int) -> str:
    async def call(name: str, **arguments: Any) -> Batch:
        return msgspec.convert(await asyncio.to_thread(connection.call, name, **arguments), Batch)

    async def report(progress: Progress) -> Batch:
        stored = await call("record_eval_runs", eval_batch_id=batch.eval_batch_id, progress=progress)
        if sys.stderr.isatty():
            counts = f"{stored.rated + stored.infra} of {stored.total_runs} runs, {stored.failed} failed"
            print(f"\r\x1b[K{'' if progress.end else counts}", end="", file=sys.stderr, flush=True)
        return stored

    batch = await call("open_eval_batch", plan=runner.plan)
    for line in (
        *runner.plan.notes,
        f"Running {batch.name}, {counted(batch.total_runs, 'run')}: {batch.url}",
    ):
        tell(line)
    await Driver(runner, batch.eval_batch_id, report).drive(concurrency)
    return batch.eval_batch_id
