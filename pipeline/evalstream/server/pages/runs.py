"""A run's page."""

from starlette.responses import Response

from evalstream.server.pages import transcript
from evalstream.server.pages.visit import Visit

_WORST_FIRST = ("FAIL", "INFRA", "SUSPECT", None, "PASS")


async def show(visit: Visit) -> Response:
    run = await visit.call("get_eval_run", **visit.request.path_params)
    visit.about(run)
    dashboards = (await visit.call("list_performance_dashboards")).dashboards
    cases = (await visit.call("list_eval_test_cases")).test_cases
    proposals = (await visit.call("list_coach_proposals", eval_run_id=run.eval_run_id)).proposals
    return await visit.page(
        "run",
        run=run,
        resource=await visit.call("get_resource"),
        dashboard=next((d.name or d.config_id for d in dashboards if d.config_id == run.config_id), None),
        results=sorted(run.result.rule_results, key=lambda result: _WORST_FIRST.index(result.verdict)),
        sections=transcript.sections(run),
        landing=transcript.landing(run, visit.query.get("check_id")),
        test_sets=(await visit.call("list_eval_test_sets")).test_sets,
        cases=[
            c for c in cases if run.test_case_id == c.test_case_id or run.conversation_id == c.promoted_from
        ],
        proposals=proposals,
    )
