"""The publish gate: the only way in which the active version changes."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evalstream.errors import NotFound, RetryLater, unknown
from evalstream.model.base import Id, Share, Text, refuse
from evalstream.model.batch import Batch, GateOutcome, SetOutcome
from evalstream.model.resource import Entry, Publication, Version, pick
from evalstream.model.scenario import PublishGate
from evalstream.model.time import now
from evalstream.operations.common import OnResource, edit
from evalstream.operations.definition import operation
from evalstream.operations.launching import drive, open_batch, open_runner
from evalstream.runtime import Runtime
from evalstream.scenarios import gate
from evalstream.scenarios.runner import Runner


class SetGate(OnResource):
    test_set_ids: Annotated[list[Id] | None, Field(description="An empty list removes the gate.")] = None
    min_pass_rate: Annotated[
        Share | None, Field(description="The share of runs that must pass; at first 1.")
    ] = None


@dataclass
class GateView:
    publish_gate: PublishGate | None
    notes: list[str]


@operation("destroy", "versions gate")
def set_publish_gate(runtime: Runtime, request: SetGate) -> GateView:
    """Choose the test sets that a version must pass to be published. What is left out stays."""

    def change(entry: Entry) -> None:
        known = [found.test_set_id for found in entry.resource.test_sets]
        for wanted in request.test_set_ids or ():
            if wanted not in known:
                raise NotFound(unknown("test set", wanted, known), "test_set_ids")
        old = entry.resource.publish_gate or PublishGate(test_set_ids=[])
        new = old.model_copy(
            update=request.model_dump(include=set(PublishGate.model_fields), exclude_none=True)
        )
        entry.resource.publish_gate = new if new.test_set_ids else None

    resource = edit(runtime, request.key, change)[0].resource
    notes = [f"It blocks as it stands: {found.reason}." for found in gate.plan_gate(resource, "")[1]]
    if not resource.publish_gate:
        notes.append("The gate has no test set, so any version can be published.")
    return GateView(resource.publish_gate, notes)


class OnVersion(OnResource):
    version_id: Id
    force: Annotated[
        bool, Field(description="Go round the gate. It needs a `reason`, which is recorded.")
    ] = False
    reason: Text | None = None

    @model_validator(mode="after")
    def _force_has_a_reason(self) -> Self:
        if self.force != bool(self.reason and self.reason.strip()):
            raise refuse("`force` and `reason` go together: say why the gate is passed by", "reason")
        return self


class Publish(OnVersion):
    wait: Annotated[bool, Field(description="If false, answer `running` at once, and decide later.")] = True


@dataclass
class Published:
    published: bool
    outcome: Literal[GateOutcome, "forced", "running"]
    message: str
    version_id: str
    active_version: str | None
    min_pass_rate: float | None
    test_sets: list[SetOutcome]
    url: str
    notes: list[str] = field(default_factory=list)


class _Blocked(Exception):
    """Leaves the catalog as it was."""


def conclude(
    runtime: Runtime, request: OnVersion, eval_batch_ids: Sequence[str], new: Version | None
) -> Published:
    """Decides inside the catalog's edit, so that what was judged is what is stored. `new` is added if it passes."""
    recorded = [runtime.batches.get(eval_batch_id) for eval_batch_id in eval_batch_ids]
    outcomes: list[SetOutcome] = []

    def change(entry: Entry) -> None:
        entry.resource = gate.with_version(entry.resource, new) if new else entry.resource
        pick(entry.resource.versions, "version_id", request.version_id)
        outcomes[:] = [] if request.force else gate.decide(entry, request.version_id, recorded, now())
        if gate.overall_outcome(outcomes) != "passed":
            raise _Blocked
        used = [found.batch.eval_batch_id for found in outcomes if found.batch]
        reason = request.reason and runtime.masker.text(request.reason)
        entry.resource.active_version = request.version_id
        entry.publications.append(
            Publication(version_id=request.version_id, at=now(), forced_reason=reason, eval_batch_ids=used)
        )

    try:
        entry, _ = edit(runtime, request.key, change)
    except _Blocked:
        why = "; ".join(
            f"{found.test_set_id}: {found.reason}" for found in outcomes if found.outcome != "passed"
        )
        answer = _answer(runtime, runtime.catalog.get(request.key), request, outcomes)
        answer.message = f"{request.version_id} is not published: the gate {_SAID[answer.outcome]}. {why}"
        return answer
    answer = _answer(runtime, entry, request, outcomes)
    answer.published, answer.outcome = True, "forced" if request.force else "passed"
    answer.message = f"{request.version_id} is now the active version{', by force' * request.force}."
    if not outcomes and not request.force:
        answer.notes.append("Nothing was run, since there is no publish gate.")
    return answer


_SAID = {"failed": "failed", "inconclusive": "is inconclusive"}


def _answer(runtime: Runtime, entry: Entry, request: OnVersion, outcomes: list[SetOutcome]) -> Published:
    resource = entry.resource
    rate = resource.publish_gate.min_pass_rate if resource.publish_gate else None
    outcome, url = gate.overall_outcome(outcomes), runtime.urls.resource(request.key)
    return Published(False, outcome, "", request.version_id, resource.active_version, rate, outcomes, url)


@operation("destroy", "versions publish VERSION_ID")
async def publish(runtime: Runtime, request: Publish) -> Published:
    """Run the gate's test sets afresh on a version, and make it the active one if each passes. See `published`."""
    entry = await asyncio.to_thread(runtime.catalog.get, request.key)
    pick(entry.resource.versions, "version_id", request.version_id)
    plans = (
        []
        if request.force
        else (await asyncio.to_thread(gate.plan_gate, entry.resource, request.version_id))[0]
    )
    async with AsyncExitStack() as unless_started:
        runners = []
        for plan in plans:
            runners.append(await open_runner(runtime, entry, plan))
            unless_started.push_async_callback(runners[-1].close)
        opened = [(runner, await open_batch(runtime, runner)) for runner in runners]
        unless_started.pop_all()
    # A job of the server's, so that the decision is made even if the caller hangs up.
    decided: Future[Published] = Future()
    decided.set_running_or_notify_cancel()
    runtime.start(_run_gate(runtime, request, opened, decided))
    if request.wait or not opened:
        return await asyncio.wrap_future(decided)
    running = [
        SetOutcome(batch.test_set_id or "", "inconclusive", "it is running", batch) for _, batch in opened
    ]
    answer = _answer(runtime, entry, request, running)
    answer.outcome, answer.message = "running", f"{request.version_id} will be published if the gate passes."
    return answer


async def _run_gate(
    runtime: Runtime, request: Publish, opened: list[tuple[Runner, Batch]], decided: Future[Published]
) -> None:
    try:
        # The sets share the limit on runs at a time.
        lanes = max(1, runtime.settings.scenario_concurrency // max(1, len(opened)))
        async with asyncio.TaskGroup() as tasks:
            for runner, batch in opened:
                tasks.create_task(drive(runtime, runner, batch, lanes))
        ids = [batch.eval_batch_id for _, batch in opened]
        decided.set_result(await asyncio.to_thread(conclude, runtime, request, ids, None))
    except Exception as error:
        decided.set_exception(error)
    finally:
        if not decided.done():
            decided.set_exception(RetryLater("the server stopped before the gate was decided"))
