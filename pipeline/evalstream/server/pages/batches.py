"""A batch's page, and the list of a resource's batches."""

from collections import defaultdict

from starlette.responses import Response

from evalstream.model.batch import CaseResult
from evalstream.server.pages.resources import tab
from evalstream.server.pages.visit import Visit

_RUNS_AT_ONCE = 500
_BASELINES = 30


async def show(visit: Visit) -> Response:
    named = visit.request.path_params
    batch = await visit.call("get_eval_batch_summary", **named)
    visit.about(batch)
    runs, cursor = defaultdict(list), None
    while True:
        page = await visit.call("list_eval_runs", **named, page_size=_RUNS_AT_ONCE, cursor=cursor)
        for run in page.runs:
            runs[run.test_case_id].append(run)
        if not (cursor := page.next_cursor):
            break
    baseline = visit.asked("baseline_batch_id")
    others = await visit.call("list_eval_batches", page_size=_BASELINES) if batch.is_terminal else None
    return await visit.page(
        "batch",
        batch=batch,
        resource=await visit.call("get_resource"),
        # Rows stay in their places while they fill.
        cases=sorted(batch.cases, key=_worst_first) if batch.is_terminal else batch.cases,
        runs=runs,
        others=[b for b in others.batches if b.eval_batch_id != batch.eval_batch_id] if others else [],
        comparison=await visit.call("compare_eval_batches", **named, **baseline) if baseline else None,
    )


def _worst_first(case: CaseResult) -> tuple[bool, ...]:
    return not case.failed, not case.infra, not case.suspect


async def listing(visit: Visit) -> Response:
    page = await visit.call("list_eval_batches", **visit.asked("test_set_id", "cursor"))
    return await tab(visit, "batches", page=page)
