"""Test sets with their cases, and the forms of both."""

from typing import Any

from starlette.datastructures import QueryParams
from starlette.responses import Response

from evalstream.model.base import parse
from evalstream.operations.test_cases import CreateCase
from evalstream.server.pages import fields
from evalstream.server.pages.fields import Field
from evalstream.server.pages.resources import check_names, edited, tab
from evalstream.server.pages.visit import Visit

_NAME = Field("name", "Name")
_FORMS = {
    "script": "Fixed messages",
    "question": "One fixed message",
    "prompt": "A model that plays a persona",
}
_FORM = Field("form", "The user is", "choice", options=_FORMS)
_SAID = {
    "script": Field(
        "script", "Messages", "lines", r"One a line. Inside double quotes, `\n` is a line break."
    ),
    "question": Field("question", "Message", "area"),
    "prompt": Field(
        "prompt", "Persona", "area", "A last paragraph `Start by saying: …` pins the first message."
    ),
}
_LIMITS = (
    Field("max_turns", "Most turns", "number", "Up to 50. At first 10, or all of the fixed messages."),
    Field("runs_per_scenario", "Runs", "number", "Up to 10. More than one shows whether the case is flaky."),
)
_SIMULATION = Field(
    "tool_simulation_config",
    "Tool simulation",
    "yaml",
    "YAML, such as `tool_configs: {get_order: {output: {status: shipped}}}`.",
)


async def listing(visit: Visit) -> Response:
    return await tab(
        visit,
        "tests",
        test_sets=(await visit.call("list_eval_test_sets")).test_sets,
        cases=(await visit.call("list_eval_test_cases")).test_cases,
        versions=(await visit.call("list_versions")).versions,
        names=await check_names(visit),
    )


async def edit_set(visit: Visit) -> Response:
    named = visit.asked("test_set_id")
    test_set = await visit.call("get_eval_test_set", **named) if named else None
    own = [_NAME, _SIMULATION, *([] if named else [fields.new_id("test_set_id")])]

    async def save() -> Response:
        values = fields.read(own, visit.form) | named
        name = "update_eval_test_set" if named else "create_eval_test_set"
        await visit.call(name, **values | {"name": values["name"] or ""})
        return visit.go(visit.address("/resource/tests"), "Saved the test set.")

    return await edited(visit, "test_set", own, _values(test_set), save, test_set=test_set)


async def edit(visit: Visit) -> Response:
    named, names = visit.asked("test_case_id"), await check_names(visit)
    case = await visit.call("get_eval_test_case", **named) if named else None
    sets = {
        s.test_set_id: s.name or s.test_set_id for s in (await visit.call("list_eval_test_sets")).test_sets
    }
    about = [_NAME, Field("test_set_id", "Test set", "choice", options=sets)]
    new = [] if case else [Field("check_ids", "Checks", "many", options=names), fields.new_id("test_case_id")]
    own = [*about, _FORM, *_SAID.values(), *_LIMITS, *new[:1], _SIMULATION, *new[1:]]

    async def save() -> Response:
        values = fields.read([*about, *new], visit.form)
        values |= {"name": values["name"] or "", "scenario": _scenario(visit.form)}
        simulation = fields.read([_SIMULATION], visit.form)
        if case:
            # Two operations save it, so what the second would refuse is found before the first.
            parse(CreateCase, visit.names | values | {"check_ids": case.check_ids})
            await visit.call("set_eval_test_case_simulation_config", **named, **simulation)
            saved = await visit.call("update_eval_test_case", **named, **values)
        else:
            saved = await visit.call("create_eval_test_case", **values, **simulation)
        return visit.go(visit.address("/resource/case", test_case_id=saved.test_case_id), "Saved the case.")

    shown = _values(case) or visit.asked("test_set_id")
    scenario = case.scenario.model_dump(exclude_defaults=True) if case else {}
    shown |= {"runs_per_scenario": 1, **scenario, "form": next((f for f in _FORMS if f in scenario), None)}
    versions = (await visit.call("list_versions")).versions
    return await edited(visit, "case", own, shown, save, case=case, names=names, sets=sets, versions=versions)


def _values(holder: Any) -> dict[str, Any]:
    if holder is None:
        return {}
    simulation = holder.tool_simulation_config
    return dict(vars(holder), tool_simulation_config=simulation and simulation.model_dump(mode="json"))


def _scenario(form: QueryParams) -> dict[str, Any]:
    """A blank is sent as one, so that it is refused and does not leave the old text in place."""
    said = _SAID.get(form.get("form", ""), _SAID["script"])
    blank: Any = [] if said.kind == "lines" else ""
    return {said.name: blank} | fields.given(fields.read([said, *_LIMITS], form))
