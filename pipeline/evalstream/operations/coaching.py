"""Coach's proposals: asking for one, reading it, and accepting it."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from evalstream.errors import BadInput, NotFound, RetryLater
from evalstream.llm import Spend
from evalstream.model.base import Id, new_id
from evalstream.model.proposal import Proposal
from evalstream.model.resource import Entry
from evalstream.model.time import now, to_datetime
from evalstream.operations.common import MaybeOnResource, edit
from evalstream.operations.definition import operation
from evalstream.operations.runs import OnRun, any_run
from evalstream.operations.test_cases import find_case
from evalstream.runtime import Runtime
from evalstream.scenarios.asking import Asker
from evalstream.scenarios.coach import Coach, digest
from evalstream.scenarios.faults import Broke
from evalstream.scenarios.instructions import agent_files, apply_edit
from evalstream.store import proposals


@operation("write", "runs coach EVAL_RUN_ID", quotes_conversations=True)
async def ask_coach(runtime: Runtime, request: OnRun) -> Proposal:
    """Have a model propose a fix for a failed run: to the instructions, a skill or the case. Nothing is applied."""
    found = await asyncio.to_thread(any_run, runtime, request)
    run, key = found.run, (found.run.resource_type, found.run.resource_id)
    if run.verdict not in ("FAIL", "SUSPECT"):
        raise BadInput(
            f"that run is {run.verdict or run.status}; Coach is for the agent's failures", "eval_run_id"
        )
    if problem := runtime.models.unusable(runtime.settings.coach_model):
        raise problem
    entry = await asyncio.to_thread(runtime.catalog.get, key)
    resource, folder = entry.resource, entry.source_dir
    files = await asyncio.to_thread(agent_files, resource, run.version_id, Path(folder)) if folder else {}
    case = next((case for case in resource.test_cases if case.test_case_id == run.test_case_id), None)
    spends: list[Spend] = []
    try:
        asker, coach = Asker(runtime.models, spends.append), Coach(resource, case, files, runtime.masker)
        proposed = await coach.ask(asker, runtime.settings.coach_model, run, found.transcript)
    except Broke as fault:
        raise RetryLater(str(fault)) from None
    finally:
        for spend in spends:
            runtime.ledger.recorder(key, "coach")(spend)
    proposal = Proposal(
        proposal_id=new_id("proposal"), resource_type=key[0], resource_id=key[1], eval_run_id=run.eval_run_id,
        test_case_id=run.test_case_id, created_at=to_datetime(now()), cost_usd=sum(s.usd for s in spends), **proposed,
    )  # fmt: skip
    # Its run may have been erased while the model was thinking, and must not live on in it.
    await asyncio.to_thread(any_run, runtime, request)
    await asyncio.to_thread(proposals.insert, runtime.db, proposal, run.eval_batch_id or "", found.source)
    return _linked(runtime, proposal)


def _linked(runtime: Runtime, proposal: Proposal) -> Proposal:
    return proposal.model_copy(update={"url": runtime.urls.run(proposal.eval_run_id)})


@dataclass
class Proposals:
    proposals: list[Proposal]


@operation(
    "read", "runs proposals EVAL_RUN_ID", "proposal_id kind status explanation", quotes_conversations=True
)
def list_coach_proposals(runtime: Runtime, request: OnRun) -> Proposals:
    """List what Coach has proposed for a run, newest first."""
    any_run(runtime, request)
    return Proposals(
        [_linked(runtime, p) for p in proposals.find(runtime.db, "eval_run_id", request.eval_run_id)]
    )


class OnProposal(MaybeOnResource):
    proposal_id: Id


@operation("read", "runs proposal PROPOSAL_ID", quotes_conversations=True)
def get_coach_proposal(runtime: Runtime, request: OnProposal) -> Proposal:
    """Show one of Coach's proposals, with its diff."""
    for proposal in proposals.find(runtime.db, "proposal_id", request.proposal_id):
        if request.fits((proposal.resource_type, proposal.resource_id)):
            return _linked(runtime, proposal)
    raise NotFound(f"unknown proposal {request.proposal_id!r}", "proposal_id")


@operation("destroy", "runs accept PROPOSAL_ID", quotes_conversations=True)
def accept_coach_proposal(runtime: Runtime, request: OnProposal) -> Proposal:
    """Apply a proposal that a person has read and wants. Only the local command applies a diff to files."""
    return _accept(runtime, request, is_local=False)


@operation("local", None)
def accept_locally(runtime: Runtime, request: OnProposal) -> Proposal:
    """Apply a proposal of either kind."""
    return _accept(runtime, request, is_local=True)


def _accept(runtime: Runtime, request: OnProposal, is_local: bool) -> Proposal:
    proposal = get_coach_proposal(runtime, request)
    key, correction = (proposal.resource_type, proposal.resource_id), proposal.case_edit

    def correct(entry: Entry) -> None:
        _, case = find_case(entry.resource, proposal.test_case_id or "")
        if not correction or digest(case) != correction.based_on:
            raise BadInput("the case has changed since Coach read it; ask again", "proposal_id")
        case.scenario, case.check_ids = correction.scenario, correction.check_ids

    if proposal.status == "accepted":
        return proposal
    if correction:
        edit(runtime, key, correct)
    elif not proposal.file_edit:
        raise BadInput("that proposal is advice, and has nothing to apply", "proposal_id")
    elif is_local and (folder := runtime.catalog.get(key).source_dir):
        apply_edit(Path(folder), proposal.file_edit)
    else:
        raise BadInput(
            f"a diff to files is applied only by `evalstream runs accept {proposal.proposal_id}` on the machine"
            " that has them, with no EVALSTREAM_URL",
            "proposal_id",
        )
    proposals.accept(runtime.db, proposal.proposal_id)
    return proposal.model_copy(update={"status": "accepted"})
