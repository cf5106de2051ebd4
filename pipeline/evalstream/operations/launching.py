"""Runs a plan inside the server, for `run_evaluation` and for `publish`."""

import asyncio
import logging
from pathlib import Path

from evalstream.errors import BadInput, EvalstreamError, Overloaded
from evalstream.model.batch import Batch, BatchPlan
from evalstream.model.resource import Entry
from evalstream.runtime import Runtime
from evalstream.scenarios.driving import Driver
from evalstream.scenarios.progress import Progress
from evalstream.scenarios.runner import Means, Runner

# Each may have a process for every run under way.
MAX_BATCHES_AT_ONCE = 8
log = logging.getLogger(__name__)


def with_agent_versions(runtime: Runtime, plan: BatchPlan) -> BatchPlan:
    known = runtime.catalog.entries()
    for node in plan.resource.nodes:
        if (nested := known.get(("agent", node.agent_id or ""))) and nested.resource.active_version:
            plan.agent_versions[nested.resource.resource_id] = nested.resource.active_version
    return plan


async def open_runner(runtime: Runtime, entry: Entry, plan: BatchPlan) -> Runner:
    if entry.source_dir is None:
        raise BadInput(
            "this server has no agent to run, since only a local file can name one. Apply the YAML on the server,"
            " or use `evalstream run` or `evalstream publish` where the code is"
        )
    if len(runtime.jobs) >= MAX_BATCHES_AT_ONCE:
        raise Overloaded(f"{MAX_BATCHES_AT_ONCE} batches are running; wait for one, or cancel it")
    await asyncio.to_thread(with_agent_versions, runtime, plan)
    means = Means(runtime.settings, runtime.masker, runtime.models, runtime.judge)
    runner = await asyncio.to_thread(Runner, plan, entry.resource, Path(entry.source_dir), means)
    await runner.open()
    return runner


async def open_batch(runtime: Runtime, runner: Runner) -> Batch:
    try:
        return await asyncio.to_thread(runtime.batches.open, runner.plan)
    except BaseException:
        await runner.close()
        raise


async def drive(runtime: Runtime, runner: Runner, batch: Batch, concurrency: int | None) -> None:
    async def report(progress: Progress) -> Batch:
        return await asyncio.to_thread(runtime.batches.record, batch.eval_batch_id, progress)

    try:
        await Driver(runner, batch.eval_batch_id, report).drive(
            concurrency or runtime.settings.scenario_concurrency
        )
    except EvalstreamError as error:
        log.warning("The batch %s was given up: %s", batch.eval_batch_id, error)
