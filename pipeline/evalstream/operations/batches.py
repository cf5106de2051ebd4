"""Batches of scenario runs: starting, following, comparing and removing them."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, model_validator

from evalstream.errors import BadInput, NotFound, unknown
from evalstream.model.base import Id, Name, refuse
from evalstream.model.batch import UNDER_WAY, Batch, BatchPlan, BatchSummary, CaseChange, read_run_id, run_id
from evalstream.model.resource import Resource
from evalstream.model.run import Run
from evalstream.model.simulation import Simulation
from evalstream.model.text import counted
from evalstream.operations.common import Cursor, Done, MaybeOnResource, OnResource, PageSize, paged
from evalstream.operations.definition import operation
from evalstream.operations.launching import drive, open_batch, open_runner
from evalstream.runtime import Runtime
from evalstream.scenarios.comparing import compare
from evalstream.scenarios.planning import plan_cases, plan_set
from evalstream.scenarios.progress import Progress
from evalstream.settings import Concurrency
from evalstream.store import batches_runs

_POLL_SECONDS = 0.2


class ChooseCases(OnResource):
    evaluation_run_name: Name = ""
    test_set_id: Id | None = None
    scenario_ids: Annotated[list[Id] | None, Field(description="Test case ids, in place of a set.")] = None
    version_id: Annotated[Id | None, Field(description="By default the active one.")] = None
    tool_simulation_config: Annotated[
        Simulation | None, Field(description="Only with `scenario_ids`, in place of their sets' configs.")
    ] = None

    @model_validator(mode="after")
    def _names_cases_one_way(self) -> Self:
        if bool(self.test_set_id) == bool(self.scenario_ids):
            raise refuse("give either `test_set_id` or `scenario_ids`, and not both", "test_set_id")
        if self.test_set_id and self.tool_simulation_config is not None:
            raise refuse(
                "cannot go with `test_set_id`: put it on the set or its cases, or name the cases in `scenario_ids`",
                "tool_simulation_config",
            )
        return self

    def plan(self, resource: Resource) -> BatchPlan:
        if self.test_set_id:
            plan = plan_set(resource, self.test_set_id, self.version_id)
        else:
            plan = plan_cases(resource, self.scenario_ids or [], self.version_id, self.tool_simulation_config)
        plan.name = self.evaluation_run_name or plan.name
        return plan


class RunEvaluation(ChooseCases):
    concurrency: Annotated[Concurrency | None, Field(description="Runs at a time.")] = None


@dataclass
class Started:
    eval_batch_id: str
    eval_run_ids: list[str]
    url: str
    notes: list[str]


@operation("write", "batches start")
async def run_evaluation(runtime: Runtime, request: RunEvaluation) -> Started:
    """Start a batch in the server, and return at once. Share its url, then call `poll_eval_batch_result`."""
    entry = await asyncio.to_thread(runtime.catalog.get, request.key)
    plan = await asyncio.to_thread(request.plan, entry.resource)
    runner = await open_runner(runtime, entry, plan)
    batch = await open_batch(runtime, runner)
    runtime.start(drive(runtime, runner, batch, request.concurrency))
    run_ids = [run_id(batch.eval_batch_id, number) for number in range(batch.total_runs)]
    return Started(batch.eval_batch_id, run_ids, batch.url, plan.notes)


class ListBatches(OnResource):
    test_set_id: Id | None = None
    version_id: Id | None = None
    page_size: PageSize = 50
    cursor: Cursor = None


@dataclass
class BatchPage:
    batches: list[Batch]
    next_cursor: str | None


@operation(
    "read", "batches list", "eval_batch_id created_at name version_id status total_runs passed failed infra"
)
def list_eval_batches(runtime: Runtime, request: ListBatches) -> BatchPage:
    """List a resource's batches, newest first."""
    runtime.catalog.get(request.key)
    size, equal = request.page_size, {"test_set_id": request.test_set_id, "version_id": request.version_id}
    if request.cursor:
        runtime.batches.get(request.cursor)
    found = runtime.batches.newest(request.key, size + 1, request.cursor, **equal)
    return BatchPage(*paged(found, size, lambda batch: batch.eval_batch_id))


class OnBatch(MaybeOnResource):
    eval_batch_id: Id


def find_batch(runtime: Runtime, request: MaybeOnResource, eval_batch_id: str) -> Batch:
    batch = runtime.batches.get(eval_batch_id)
    if not request.fits((batch.resource_type, batch.resource_id)):
        raise NotFound(f"that batch is of the {batch.resource_type} {batch.resource_id!r}", "eval_batch_id")
    return batch


@operation("read", "batches show EVAL_BATCH_ID", quotes_conversations=True)
def get_eval_batch_summary(runtime: Runtime, request: OnBatch) -> BatchSummary:
    """Show a batch as it stands: its counts, pass^k, flaky cases, cost, and each case by each check."""
    return runtime.batches.summary(find_batch(runtime, request, request.eval_batch_id))


class Poll(OnBatch):
    wait_seconds: Annotated[float, Field(ge=0, le=50)] = 50


@operation("read", "batches poll EVAL_BATCH_ID", quotes_conversations=True)
async def poll_eval_batch_result(runtime: Runtime, request: Poll) -> BatchSummary:
    """Wait up to 50 seconds for a batch to end, and show it. Call again until `is_terminal`."""
    deadline = time.monotonic() + request.wait_seconds
    while True:
        batch = await asyncio.to_thread(find_batch, runtime, request, request.eval_batch_id)
        if batch.status not in UNDER_WAY or time.monotonic() >= deadline:
            return await asyncio.to_thread(runtime.batches.summary, batch)
        await asyncio.sleep(min(_POLL_SECONDS, deadline - time.monotonic()))


class ListRuns(OnBatch):
    test_case_id: Id | None = None
    failed_only: bool = False
    page_size: PageSize = 100
    cursor: Cursor = None


@dataclass
class BatchRuns:
    runs: list[Run]
    next_cursor: str | None
    url: str


@operation(
    "read", "batches runs EVAL_BATCH_ID", "eval_run_id test_case_id status verdict", quotes_conversations=True
)
def list_eval_runs(runtime: Runtime, request: ListRuns) -> BatchRuns:
    """List a batch's runs with their results. `get_eval_run` has a run's transcript."""
    batch, size = find_batch(runtime, request, request.eval_batch_id), request.page_size
    after = read_run_id(request.cursor) if request.cursor else (batch.eval_batch_id, -1)
    if after is None or after[0] != batch.eval_batch_id:
        raise BadInput("is not a `next_cursor` of this batch", "cursor")
    found = batches_runs.page(runtime.db, *after, size + 1, request.test_case_id, request.failed_only)
    if request.test_case_id and not found:
        known = [case.test_case_id for case in batches_runs.by_case(runtime.db, batch.eval_batch_id)]
        if request.test_case_id not in known:
            raise NotFound(unknown("test case", request.test_case_id, known), "test_case_id")
    for run in found:
        run.url = runtime.urls.run(run.eval_run_id)
    return BatchRuns(*paged(found, size, lambda run: run.eval_run_id), batch.url)


@operation("destroy", "batches cancel EVAL_BATCH_ID", quotes_conversations=True)
def cancel_eval_batch(runtime: Runtime, request: OnBatch) -> BatchSummary:
    """Stop a batch's queued and running runs, wherever it runs. Those that have ended stay."""
    batch = find_batch(runtime, request, request.eval_batch_id)
    return runtime.batches.summary(runtime.batches.record(batch.eval_batch_id, Progress(end="cancelled")))


@operation("destroy", "batches delete EVAL_BATCH_ID")
def delete_eval_batch(runtime: Runtime, request: OnBatch) -> Done:
    """Delete a batch with its runs and their proposals. If it is running, it stops."""
    batch = find_batch(runtime, request, request.eval_batch_id)
    runtime.batches.delete(batch.eval_batch_id)
    return Done(f"Deleted the batch {batch.eval_batch_id}, with {counted(batch.total_runs, 'run')}.")


class Compare(OnBatch):
    baseline_batch_id: Annotated[Id, Field(description="The earlier batch.")]


@dataclass
class Comparison:
    baseline: Batch
    batch: Batch
    counts: dict[str, int]
    cases: list[CaseChange]
    url: str


@operation("read", "batches compare BASELINE_BATCH_ID EVAL_BATCH_ID")
def compare_eval_batches(runtime: Runtime, request: Compare) -> Comparison:
    """Compare a batch with an earlier one, case by case: broken, flaky, fixed or unchanged."""
    both = [find_batch(runtime, request, id_) for id_ in (request.baseline_batch_id, request.eval_batch_id)]
    cases = compare(*(batches_runs.by_case(runtime.db, batch.eval_batch_id) for batch in both))
    return Comparison(both[0], both[1], Counter(case.change for case in cases), cases, both[1].url)
