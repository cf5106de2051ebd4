"""Single runs and conversations, and scoring them again."""

import asyncio
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from pydantic import Field

from evalstream.errors import BadInput, NotFound
from evalstream.formats.event import MAX_ID_LENGTH
from evalstream.model.base import AsText, Id
from evalstream.model.batch import read_run_id
from evalstream.model.resource import Entry
from evalstream.model.run import Run
from evalstream.model.time import DAY, Window, now, to_micros
from evalstream.model.transcript import Part, PartKind, Transcript, pair_results
from evalstream.monitor.rescoring import Rescored
from evalstream.operations.common import Cursor, End, MaybeOnResource, OnResource, Start
from evalstream.operations.dashboards import OnDashboard
from evalstream.operations.definition import operation
from evalstream.operations.reports import after_cursor
from evalstream.runtime import Runtime
from evalstream.store import batches_runs, conversations, entries, erasing, proposals, runs
from evalstream.store.conversations import Conversation
from evalstream.store.erasing import Erased
from evalstream.store.failures import Selection
from evalstream.store.runs import RunKey, RunRow


@dataclass
class Message:
    """One part of a message. Reasons cite `number`; `parent` is set on a sub-agent's parts."""

    number: int
    kind: PartKind
    text: str
    tool: str | None
    is_error: bool
    parent: str | None
    node_id: str | None
    node_conversation_id: str | None


@dataclass(kw_only=True)
class RunDetail(Run):
    metadata: dict[str, Any]
    transcript: list[Message]


def run_detail(run: Run, transcript: Transcript, metadata: dict[str, Any]) -> RunDetail:
    messages = _messages(transcript.parts, transcript.node_id, "")
    for node in transcript.nodes:
        messages += _messages(node.parts, node.node_id, node.conversation_id)
    return RunDetail(
        **{f.name: getattr(run, f.name) for f in fields(Run)}, metadata=metadata, transcript=messages
    )


def _messages(parts: list[Part], node_id: str, conversation_id: str) -> list[Message]:
    calls = pair_results(parts)
    return [
        Message(
            part.number, part.kind, part.text, parts[calls.get(index, index)].tool or None, part.is_error,
            part.parent or None, node_id or None, conversation_id or None,
        )
        for index, part in enumerate(parts)
    ]  # fmt: skip


class OnRun(MaybeOnResource):
    eval_run_id: Id


def production_run(runtime: Runtime, request: OnRun) -> tuple[RunRow, Conversation | None]:
    key = RunKey.read(request.eval_run_id)
    for run in runs.load(runtime.db, [key] if key else []):
        entry = runtime.catalog.entries().get((run.resource_type, run.resource_id))
        if (
            entry
            and request.fits(entry.resource.key)
            and run.key.dashboard_uid in entry.dashboard_uids.values()
        ):
            return run, conversations.load(runtime.db, [run.conversation]).get(run.conversation)
    raise NotFound(f"unknown run {request.eval_run_id!r}", "eval_run_id")


@dataclass
class FoundRun:
    """`source` is the production conversation that it is of, or that its case was promoted from."""

    run: Run
    transcript: Transcript
    metadata: dict[str, Any]
    source: str


def any_run(runtime: Runtime, request: OnRun) -> FoundRun:
    url, place = runtime.urls.run(request.eval_run_id), read_run_id(request.eval_run_id)
    if place and (found := batches_runs.load(runtime.db, *place)):
        run, details = found
        if request.fits((run.resource_type, run.resource_id)):
            run.url, facts = url, ("test_case_name", "repeat", "seconds")
            return FoundRun(
                run, details.transcript, {n: getattr(details, n) for n in facts}, details.promoted_from
            )
    row, stored = production_run(runtime, request)
    transcript, metadata = (stored.transcript, stored.metadata) if stored else (Transcript([]), {})
    return FoundRun(row.as_run(url), transcript, metadata, row.conversation_id)


@operation("read", "runs show EVAL_RUN_ID", quotes_conversations=True)
def get_eval_run(runtime: Runtime, request: OnRun) -> RunDetail:
    """Show one run, of production or of a scenario, with its masked transcript."""
    found = any_run(runtime, request)
    return run_detail(found.run, found.transcript, found.metadata)


class OnConversation(OnResource):
    conversation_id: Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), AsText]


@dataclass
class ErasedEverywhere(Erased):
    """`test_case_ids` were promoted from it; `scenario_runs` were theirs."""

    test_case_ids: list[str]
    scenario_runs: int
    proposals: int
    notes: list[str]


@operation("destroy", "conversations delete CONVERSATION_ID")
def delete_conversation(runtime: Runtime, request: OnConversation) -> ErasedEverywhere:
    """Erase a conversation everywhere: its transcripts, runs and dead letters, and all that was made from it."""
    key, wanted = request.key, request.conversation_id

    def drop_cases(entry: Entry) -> list[str]:
        dropped = [case.test_case_id for case in entry.resource.test_cases if case.promoted_from == wanted]
        for test_set in entry.resource.test_sets:
            test_set.test_cases = [case for case in test_set.test_cases if case.promoted_from != wanted]
        return dropped

    entry, case_ids = runtime.catalog.edit(key, drop_cases)
    # Even with no case now: one that was deleted earlier is still in the earlier revisions.
    entries.forget_history(runtime.db, key, entry.revision)
    made = case_ids, runtime.batches.erase_promoted(key, wanted), proposals.erase(runtime.db, key, wanted)
    erased = erasing.conversation(
        runtime.db, key, [*entry.dashboard_uids.values(), *entry.retired_uids], wanted
    )
    if not any([*vars(erased).values(), *made]):
        raise NotFound(f"nothing is stored of the conversation {wanted!r}", "conversation_id")
    notes = ["The catalog's earlier revisions of this resource are erased too."]
    if case_ids:
        notes.append(
            "Its test cases are deleted. Remove them from any exported YAML, or `apply` brings them back."
        )
    return ErasedEverywhere(erased.conversations, erased.runs, erased.dead_letters, *made, notes)


class Rescore(OnDashboard):
    scope: Annotated[
        Literal["infra", "all"],
        Field(description="Only the INFRA results, or all of the dashboard's checks."),
    ] = "infra"
    start_date: Start | None = None
    end_date: End | None = None
    estimate_only: Annotated[bool, Field(description="Only count the runs and estimate the cost.")] = False
    cursor: Cursor = None


@dataclass(kw_only=True)
class RescoreProgress(Rescored):
    """`total` and `estimated_cost_usd` come with the first answer. The counts are of this call alone."""

    total: int | None
    estimated_cost_usd: float | None
    next_cursor: str | None
    url: str


@operation("destroy", "dashboards rescore CONFIG_ID")
async def rescore_dashboard(runtime: Runtime, request: Rescore) -> RescoreProgress:
    """Run a dashboard's checks again on its stored conversations. An old answer stays where the new one is INFRA.

    Ask for the estimate first: a judge is paid for. One call works for some 20 seconds; while it returns a
    `next_cursor`, call again with it.
    """
    plan = runtime.plans.of(await asyncio.to_thread(runtime.catalog.get, request.key))
    uid = plan.entry.dashboard_uid(request.config_id)
    route = next(route for route in plan.routes if route.uid == uid)
    if not route.checks:
        raise BadInput("this dashboard has no checks; attach one first", "config_id")
    start, end = request.start_date, request.end_date
    window = Window(to_micros(start) if start else 0, to_micros(end) if end else now() + 367 * DAY)
    selection = Selection(uid, window, "INFRA" if request.scope == "infra" else None)
    after = after_cursor(request.cursor, uid)
    total, cost = (
        (None, None) if after else await asyncio.to_thread(runtime.rescorer.estimate, route, selection)
    )
    done, after = (
        (Rescored(), None)
        if request.estimate_only
        else await runtime.rescorer.rescore(plan, route, selection, after)
    )
    return RescoreProgress(
        **vars(done),
        total=total,
        estimated_cost_usd=cost,
        next_cursor=after.eval_run_id if after else None,
        url=runtime.urls.dashboard(request.key, request.config_id),
    )
