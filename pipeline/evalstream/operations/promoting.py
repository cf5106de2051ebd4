"""From a production failure to a regression case."""

from typing import Annotated

from pydantic import Field

from evalstream.errors import BadInput, NotFound
from evalstream.model.base import Id, Name
from evalstream.model.batch import read_run_id
from evalstream.model.event import conversation_hash
from evalstream.model.resource import Entry
from evalstream.model.scenario import TestCase, TestSet
from evalstream.operations.common import edit
from evalstream.operations.definition import operation
from evalstream.operations.runs import OnRun, production_run
from evalstream.operations.test_cases import CaseView, case_view, find_case
from evalstream.operations.test_sets import find_set
from evalstream.runtime import Runtime
from evalstream.scenarios.promoting import outputs_of, script_of

DEFAULT_SET = "regressions"


class Promote(OnRun):
    test_set_id: Annotated[
        Id | None, Field(description="By default the only set, or else `regressions`.")
    ] = None
    name: Name | None = None
    check_ids: Annotated[list[Id] | None, Field(description="By default the checks that the run failed.")] = (
        None
    )


@operation("write", "runs promote EVAL_RUN_ID", quotes_conversations=True)
def promote_run(runtime: Runtime, request: Promote) -> CaseView:
    """Make a proposed test case of a production run: its user's messages, failed checks and tool results.

    It runs only once a person has approved it.
    """
    if read_run_id(request.eval_run_id):
        raise BadInput("that run is of a test case already; only a production run is promoted", "eval_run_id")
    run, stored = production_run(runtime, request)
    if stored is None:
        raise NotFound("that run's conversation is no longer stored", "eval_run_id")
    case_id = f"case_{conversation_hash(request.eval_run_id) >> 16:012x}"

    def change(entry: Entry) -> list[str]:
        resource, notes = entry.resource, list[str]()
        if any(case.test_case_id == case_id for case in resource.test_cases):
            return ["That run was promoted before, and this is its case."]
        library = {check.check_id for check in resource.checks}
        failed = [r.check_id for r in run.results if r.verdict == "FAIL" and r.check_id in library]
        if not (checks := [resource.check(check_id) for check_id in request.check_ids or failed]):
            raise BadInput(
                "that run failed no check of the library; name those that the case must pass", "check_ids"
            )
        case = TestCase(
            test_case_id=case_id,
            name=request.name or f"From production: {', '.join(check.title for check in checks)}"[:256],
            scenario=script_of(stored.transcript, notes),
            check_ids=[check.check_id for check in checks],
            tool_simulation_config=outputs_of(stored.transcript, resource, notes),
            status="proposed",
            promoted_from=run.conversation_id,
        )
        sets = [test_set.test_set_id for test_set in resource.test_sets]
        home = request.test_set_id or (sets[0] if len(sets) == 1 else DEFAULT_SET)
        if not request.test_set_id and home not in sets:
            resource.test_sets.append(TestSet(test_set_id=home, name="Regressions"))
        find_set(resource, home).test_cases.append(case)
        return [*notes, f"It runs once it is approved: evalstream cases approve {case_id}"]

    entry, notes = edit(runtime, (run.resource_type, run.resource_id), change)
    view = case_view(*find_case(entry.resource, case_id))
    view.notes += notes
    return view
