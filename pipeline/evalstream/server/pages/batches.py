"""A batch's page, and the list of a resource's batches."""

from collections import defaultdict

from starlette.responses import Response

from evalstream.model.batch import CaseResult
from evalstream.server.pages.resources import tab
from evalstream.server.pages.visit import Visit

# Past these a case shows its counts, and each cell still opens its worst run.
_RUNS_LINKED = 500
_CASES_SHOWN = 100
_BASELINES = 30


async def show(visit: Visit) -> Response:
    named = visit.request.path_params
    batch = await visit.call("get_eval_batch_summary", **named)
    visit.about(batch)
    runs = defaultdict(list)
    for run in (await visit.call("list_eval_runs", **named, page_size=_RUNS_LINKED)).runs:
        runs[run.test_case_id].append(run)
    # Rows stay in their places while they fill.
    cases = sorted(batch.cases, key=_worst_first) if batch.is_terminal else batch.cases
    baseline = visit.asked("baseline_batch_id")
    others = await visit.call("list_eval_batches", page_size=_BASELINES) if batch.is_terminal else None
    return await visit.page(
        "batch",
        batch=batch,
        resource=await visit.call("get_resource"),
        cases=cases if "all_cases" in visit.query else cases[:_CASES_SHOWN],
        runs=runs,
        others=[b for b in others.batches if b.eval_batch_id != batch.eval_batch_id] if others else [],
        comparison=await visit.call("compare_eval_batches", **named, **baseline) if baseline else None,
    )


def _worst_first(case: CaseResult) -> tuple[bool, ...]:
    return not case.failed, not case.infra, not case.suspect


async def listing(visit: Visit) -> Response:
    page = await visit.call("list_eval_batches", **visit.asked("test_set_id", "cursor"))
    return await tab(visit, "batches", page=page)
