"""Single runs and conversations, and scoring them again."""

import asyncio
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from pydantic import Field

from evalstream.errors import BadInput, NotFound
from evalstream.formats.event import MAX_ID_LENGTH
from evalstream.model.base import AsText, Id
from evalstream.model.run import Run
from evalstream.model.time import DAY, Window, now, to_micros
from evalstream.model.transcript import Part, PartKind, Transcript, pair_results
from evalstream.monitor.rescoring import Rescored
from evalstream.operations.common import Cursor, End, MaybeOnResource, OnResource, Start
from evalstream.operations.dashboards import OnDashboard
from evalstream.operations.definition import operation
from evalstream.operations.reports import after_cursor
from evalstream.runtime import Runtime
from evalstream.store import conversations, erasing, runs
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


@operation("read", "runs show EVAL_RUN_ID", quotes_conversations=True)
def get_eval_run(runtime: Runtime, request: OnRun) -> RunDetail:
    """Show one run with its masked transcript."""
    row, stored = production_run(runtime, request)
    run = row.as_run(runtime.urls.run(request.eval_run_id))
    return (
        run_detail(run, stored.transcript, stored.metadata) if stored else run_detail(run, Transcript([]), {})
    )


class OnConversation(OnResource):
    conversation_id: Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), AsText]


@operation("destroy", "conversations delete CONVERSATION_ID")
def delete_conversation(runtime: Runtime, request: OnConversation) -> Erased:
    """Erase a conversation everywhere: its transcripts, its runs and dead letters that name it."""
    entry = runtime.catalog.get(request.key)
    uids = [*entry.dashboard_uids.values(), *entry.retired_uids]
    erased = erasing.conversation(runtime.db, request.key, uids, request.conversation_id)
    if not any(vars(erased).values()):
        raise NotFound(
            f"nothing is stored of the conversation {request.conversation_id!r}", "conversation_id"
        )
    return erased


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
