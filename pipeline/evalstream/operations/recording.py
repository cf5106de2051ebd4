"""For `evalstream run` and `evalstream publish`, which run the agent on their own side and record it here.

They are not listed in OpenAPI or MCP: nothing but a runner has any business reporting results.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from evalstream.catalog.apply import overlaid
from evalstream.catalog.yaml_file import load_config
from evalstream.errors import BadInput
from evalstream.model.base import Id, Strict, refuse
from evalstream.model.batch import Batch, BatchPlan
from evalstream.model.resource import Config, Resource, Version, pick
from evalstream.operations.batches import ChooseCases
from evalstream.operations.common import OnResource
from evalstream.operations.definition import operation
from evalstream.operations.launching import with_agent_versions
from evalstream.operations.local import load_checks
from evalstream.operations.publishing import OnVersion, Published, conclude
from evalstream.operations.resources import Applying, apply_and_erase
from evalstream.runtime import Runtime
from evalstream.scenarios import gate
from evalstream.scenarios.progress import Progress


class FollowFile(OnResource):
    path: Path


@dataclass
class Followed:
    follows: bool
    notes: list[str] = field(default_factory=list)


@operation("local", None)
def follow_own_file(runtime: Runtime, request: FollowFile) -> Followed:
    """Apply one resource of a file if it has changed, where it is new, or came from that folder and no server is up."""
    file = load_config(request.path)
    wanted, entry = file.pick(request.resource_id), runtime.catalog.entries().get(request.key)
    if entry and entry.applied_digest == file.digest(wanted):
        return Followed(True)  # So the edits that were made since it was applied stand.
    if entry and not (runtime.is_passing and entry.source_dir == str(file.folder)):
        return Followed(False)
    with file.located():
        load_checks(file)
        applied = apply_and_erase(runtime, Config(resources=[wanted]), file, Applying())
    return Followed(True, applied.notes)


class PlanBatch(ChooseCases):
    written: Annotated[
        Resource | None, Field(description="A file's resource, which counts for this batch only.")
    ]


@operation("write", None, listed=False)
def plan_eval_batch(runtime: Runtime, request: PlanBatch) -> BatchPlan:
    """What a batch would run. Nothing is stored."""
    written = request.written
    resource = overlaid(runtime.catalog, written) if written else runtime.catalog.get(request.key).resource
    return with_agent_versions(runtime, request.plan(resource))


class OnNewVersion(OnVersion):
    new: Annotated[Version | None, Field(description="The version, in case the catalog lacks it.")] = None

    @model_validator(mode="after")
    def _is_that_version(self) -> Self:
        if self.new and self.new.version_id != self.version_id:
            raise refuse("must be the version that is published", "new")
        return self


class PlanPublication(OnNewVersion):
    written: Resource | None


@dataclass
class GatePlans:
    plans: list[BatchPlan]
    notes: list[str]


@operation("write", None, listed=False)
def plan_publication(runtime: Runtime, request: PlanPublication) -> GatePlans:
    """What the catalog's gate would run. A file cannot change that."""
    stored, notes = runtime.catalog.get(request.key).resource, []
    resource = gate.with_version(stored, request.new) if request.new else stored
    pick(resource.versions, "version_id", request.version_id)
    if request.force:
        return GatePlans([], [])
    plans, _ = gate.plan_gate(resource, request.version_id)
    if request.written:
        theirs = overlaid(runtime.catalog, request.written)
        if more := gate.asks_more(theirs, stored):
            raise BadInput(
                f"the file's gate asks for more than the server's ({more}); run `evalstream apply`, or change the file"
            )
        if _gate_of(theirs) != _gate_of(stored):
            notes.append("The file's gate, cases or checks differ from the server's, which decide.")
    return GatePlans([with_agent_versions(runtime, plan) for plan in plans], notes)


def _gate_of(resource: Resource) -> list[object]:
    plans, _ = gate.plan_gate(resource, "")
    contents = [
        (plan.resource, plan.inherited, {case.test_case_id: case for case in plan.cases}) for plan in plans
    ]
    return [resource.publish_gate, *contents]


class OpenBatch(Strict):
    plan: BatchPlan


@operation("write", None, listed=False)
def open_eval_batch(runtime: Runtime, request: OpenBatch) -> Batch:
    """Store a plan as a queued batch. A resource that is new is created empty, so that it has a page."""
    key = request.plan.resource.key
    if key not in runtime.catalog.entries():
        runtime.catalog.edit(key, lambda _: None, create=True)
    return runtime.batches.open(request.plan)


class Record(Strict):
    eval_batch_id: Id
    progress: Progress


@operation("write", None, listed=False)
def record_eval_runs(runtime: Runtime, request: Record) -> Batch:
    """Store a runner's report. The answer's status tells it whether to go on."""
    return runtime.batches.record(request.eval_batch_id, request.progress)


class PublishRecorded(OnNewVersion):
    eval_batch_ids: Annotated[list[Id], Field(max_length=1000)]


@operation("destroy", None, listed=False)
def publish_recorded(runtime: Runtime, request: PublishRecorded) -> Published:
    """Decide the gate from batches that a runner has just recorded."""
    return conclude(runtime, request, request.eval_batch_ids, request.new)
