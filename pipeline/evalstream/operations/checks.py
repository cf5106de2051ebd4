"""A resource's library of checks."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evalstream.catalog.local_only import REFUSAL
from evalstream.errors import BadInput
from evalstream.model.base import Id, Name, new_id, refuse
from evalstream.model.checks import Check, CheckConfig, PythonCheck
from evalstream.model.resource import Entry, Resource
from evalstream.model.run import ConversationKey, Verdict
from evalstream.model.time import to_datetime
from evalstream.monitor.tables import counts_of
from evalstream.operations.common import (
    Done,
    InRecentWindow,
    NewId,
    OnResource,
    created_note,
    edit,
    patch,
    require_free,
)
from evalstream.operations.definition import operation
from evalstream.runtime import Runtime
from evalstream.scoring import Scorer, validate_check
from evalstream.stats import Counts
from evalstream.store import conversations, failures
from evalstream.store.failures import Selection

MAX_PREVIEW_EXAMPLES = 20


@dataclass
class Attachment:
    kind: Literal["dashboard", "test_case"]
    id: str
    name: str


@dataclass
class CheckView:
    check_id: str
    name: str
    check_config: CheckConfig
    revision: int
    attached_to: list[Attachment]
    notes: list[str] = field(default_factory=list)


@dataclass
class Checks:
    checks: list[CheckView]


def _views(resource: Resource, checks: list[Check]) -> list[CheckView]:
    attached = defaultdict(list)
    for dashboard in resource.dashboards:
        for check_id in dashboard.check_ids:
            attached[check_id].append(Attachment("dashboard", dashboard.config_id, dashboard.name))
    for case in resource.test_cases:
        for check_id in case.check_ids:
            attached[check_id].append(Attachment("test_case", case.test_case_id, case.name))
    return [CheckView(c.check_id, c.name, c.check_config, c.revision, attached[c.check_id]) for c in checks]


@operation("read", "checks list", "check_id name check_config.type revision attached_to.id")
def list_eval_checks(runtime: Runtime, request: OnResource) -> Checks:
    """List a resource's checks and where each is attached. Look here for one to reuse before creating another."""
    resource = runtime.catalog.get(request.key).resource
    return Checks(_views(resource, resource.checks))


class CreateCheck(OnResource):
    check_id: NewId = None
    name: Name = ""
    check_config: CheckConfig


@operation("write", "checks create CHECK_ID")
def create_eval_check(runtime: Runtime, request: CreateCheck) -> CheckView:
    """Add a check to the library. It does nothing until a dashboard or a test case is given its id."""
    check_id, existed = request.check_id or new_id("check"), request.key in runtime.catalog.entries()

    def change(entry: Entry) -> None:
        require_free(entry.resource.checks, "check_id", check_id)
        entry.resource.checks.append(
            Check(check_id=check_id, name=request.name, check_config=request.check_config)
        )

    entry, _ = edit(runtime, request.key, change, create=True)
    return _saved(runtime, entry, check_id, created_note(entry, existed))


def _saved(runtime: Runtime, entry: Entry, check_id: str, notes: list[str]) -> CheckView:
    check = entry.resource.check(check_id)
    (view,) = _views(entry.resource, [check])
    view.notes = notes
    if check.check_config.type == "llm_judge":
        problem = runtime.models.unusable(check.check_config.model or runtime.settings.judge_model)
        view.notes += [f"Where it runs without this mended, it will be INFRA: {problem}"] if problem else []
    return view


class OnCheck(OnResource):
    check_id: Id


class UpdateCheck(OnCheck):
    name: Name | None = None
    check_config: Annotated[CheckConfig | None, Field(description="Replaces the old one whole.")] = None


@operation("destroy", "checks update CHECK_ID")
def update_eval_check(runtime: Runtime, request: UpdateCheck) -> CheckView:
    """Edit a check. The edit applies wherever it is attached, and gives it a new revision."""
    entry, _ = edit(
        runtime,
        request.key,
        lambda e: patch(e.resource.check(request.check_id), request, "name", "check_config"),
    )
    return _saved(runtime, entry, request.check_id, [])


@dataclass
class DeletedCheck(Done):
    detached_from: list[Attachment] = field(default_factory=list)
    left_without_checks: list[Attachment] = field(default_factory=list)


@operation("destroy", "checks delete CHECK_ID")
def delete_eval_check(runtime: Runtime, request: OnCheck) -> DeletedCheck:
    """Delete a check everywhere. To unlink it from one place and keep it, remove the rule there instead."""

    def change(entry: Entry) -> DeletedCheck:
        resource, check = entry.resource, entry.resource.check(request.check_id)
        deleted = DeletedCheck(f"Deleted the check {check.check_id}.")
        deleted.detached_from = _views(resource, [check])[0].attached_to
        resource.checks.remove(check)
        lists = [holder.check_ids for holder in resource.dashboards] + [
            case.check_ids for case in resource.test_cases
        ]
        holding = [check_ids for check_ids in lists if check.check_id in check_ids]
        for check_ids, place in zip(holding, deleted.detached_from, strict=True):
            check_ids.remove(check.check_id)
            if not check_ids:
                deleted.left_without_checks.append(place)
                deleted.notes.append(f"The {place.kind} {place.id} has no checks left, and does not run.")
        return deleted

    return edit(runtime, request.key, change)[1]


class PreviewCheck(InRecentWindow, OnResource):
    name: Name = ""
    check_config: CheckConfig | None = None
    check_id: Annotated[Id | None, Field(description="A saved check, in place of `check_config`.")] = None
    config_id: Annotated[Id | None, Field(description="Only this dashboard's conversations.")] = None
    limit: Annotated[
        int | None, Field(ge=1, le=2000, description="Newest first: 500, or 50 for a judge.")
    ] = None
    estimate_only: bool = False

    @model_validator(mode="after")
    def _names_one_check(self) -> Self:
        if (self.check_config is None) == (self.check_id is None):
            raise refuse("give either `check_config` or `check_id`", "check_config")
        return self


@dataclass
class PreviewResult:
    conversation_id: str
    completed_at: datetime
    verdict: Verdict | None
    reason: str


@dataclass
class Preview:
    """`results` has some examples, failures first. With `estimate_only`, `cost_usd` is what it would cost."""

    conversations: int
    totals: Counts
    cost_usd: float
    results: list[PreviewResult]
    notes: list[str]


@operation("write", "checks preview CHECK_ID", "conversation_id verdict reason", quotes_conversations=True)
async def preview_eval_check(runtime: Runtime, request: PreviewCheck) -> Preview:
    """Try a check on stored conversations, by default of the last 7 days. No result is stored; a judge is paid for."""
    entry, check, keys = await asyncio.to_thread(_to_preview, runtime, request)
    scorer = Scorer(entry.resource, runtime.masker, entry.source_dir)
    results, cost = await runtime.rescorer.preview(entry.resource, scorer, check, keys, request.estimate_only)
    results.sort(key=lambda pair: ("FAIL", "INFRA", "SUSPECT", "PASS").index(pair[1].verdict))
    return Preview(
        len(keys),
        counts_of(result.verdict or "PENDING" for _, result in results),
        cost,
        [
            PreviewResult(key.conversation_id, to_datetime(key.completed_at), result.verdict, result.reason)
            for key, result in results[:MAX_PREVIEW_EXAMPLES]
        ],
        []
        if keys
        else ["No conversation is stored in this window; only those that a dashboard scored are kept."],
    )


def _to_preview(runtime: Runtime, request: PreviewCheck) -> tuple[Entry, Check, list[ConversationKey]]:
    entry = runtime.catalog.get(request.key)
    if request.check_config is None:
        check = entry.resource.check(request.check_id or "")
    elif isinstance(request.check_config, PythonCheck):
        raise BadInput(REFUSAL, "check_config.function")
    else:
        validate_check(request.check_config, entry.resource)
        check = Check(check_id="preview", name=request.name, check_config=request.check_config)
    limit = request.limit or (50 if check.is_judged else 500)
    if request.config_id is None:
        return entry, check, conversations.newest(runtime.db, request.key, *request.window, limit)
    selection = Selection(entry.dashboard_uid(request.config_id), request.window)
    return entry, check, [run.conversation for run in failures.page(runtime.db, selection, limit)]
