"""Buttons: each is a form that calls one operation, and then goes to what it made, or back."""

from typing import Any

from starlette.responses import Response

from evalstream.errors import EvalstreamError, NotFound, unknown
from evalstream.server.access import Forbidden
from evalstream.server.pages.visit import Visit

# What the next page says, beside the operation's own message and notes.
SAID = {
    "delete_eval_check": "",
    "add_performance_dashboard_rule": "Attached the check.",
    "remove_performance_dashboard_rule": "Detached the check. It stays in the library.",
    "delete_performance_dashboard": "",
    "delete_eval_test_set": "",
    "approve_eval_test_case": "Approved. The case runs with its set from now on.",
    "add_eval_test_case_rule": "Attached the check.",
    "remove_eval_test_case_rule": "Detached the check. It stays in the library.",
    "delete_eval_test_case": "",
    "run_evaluation": "",
    "cancel_eval_batch": "",
    "delete_eval_batch": "",
    "promote_run": "The run is now this test case.",
    "ask_coach": "",
    "accept_coach_proposal": "Accepted the proposal, and changed the case.",
    "create_version": "Added a draft version.",
    "set_publish_gate": "Saved the publish gate.",
    "publish": "",
}
_LISTS = ("check_ids", "scenario_ids", "test_set_ids")


async def press(visit: Visit) -> Response:
    name, form = visit.request.path_params["operation"], visit.form
    if name not in SAID:
        raise NotFound(unknown("action", name, SAID))
    arguments: dict[str, Any] = {
        key: list(filter(None, form.getlist(key))) if key in _LISTS else value
        for key, value in form.items()
        if value or key in _LISTS
    }
    back = arguments.pop("back", "/")
    then = arguments.pop("then", back)
    try:
        answer = await visit.call(name, **arguments)
    except Forbidden:
        raise
    except EvalstreamError as error:
        return visit.go(back, str(error), refused=True)
    if name == "promote_run":
        then = visit.address("/resource/case", test_case_id=answer.test_case_id)
    elif name == "run_evaluation":
        then = visit.address_of(answer.url)
    elif name == "ask_coach":
        then += "#coach"
    said = [SAID[name], getattr(answer, "message", ""), getattr(answer, "publish_hint", "")]
    refused = name == "publish" and answer.outcome in ("failed", "inconclusive")
    return visit.go(then, *filter(None, said), *getattr(answer, "notes", ()), refused=refused)
