"""The library of checks, and the form that adds, previews and edits one."""

from dataclasses import replace
from typing import Any

from starlette.datastructures import QueryParams
from starlette.responses import Response

from evalstream.errors import BadInput, NotFound, unknown
from evalstream.model.resource import pick
from evalstream.server.pages import check_fields, fields
from evalstream.server.pages.check_fields import MAX_MATCHERS, TYPES, matcher_prefix
from evalstream.server.pages.fields import Field
from evalstream.server.pages.resources import tab
from evalstream.server.pages.visit import Visit

_NAME = Field("name", "Name", hint="What a good run does, such as: Looks the order up before refunding.")
_ID = fields.new_id("check_id")
_PREVIEWED = {"start_date": "31d"}


async def library(visit: Visit) -> Response:
    checks = (await visit.call("list_eval_checks")).checks
    return await tab(visit, "checks", checks=checks, types=TYPES, in_words=check_fields.in_words)


async def edit(visit: Visit) -> Response:
    check, type_ = None, visit.query.get("type", "")
    if check_id := visit.query.get("check_id"):
        check = pick((await visit.call("list_eval_checks")).checks, "check_id", check_id)
        type_ = check.check_config.type
    if not type_:
        return await tab(visit, "check_types", types=TYPES)
    if type_ == "python":
        raise BadInput("a `python` check names code, so it is edited in the server's YAML file")
    if type_ not in TYPES:
        raise NotFound(unknown("type", type_, TYPES), "type")

    form, problems, preview = visit.form, [], None
    if not visit.posted:
        config = check.check_config.model_dump() if check else {"type": type_, **TYPES[type_].start}
        form = QueryParams([("name", check.name if check else ""), *check_fields.form_of(config)])
    else:
        try:
            config = check_fields.config_of(type_, form)
            if form.get("action") == "preview":
                preview = await visit.call("preview_eval_check", check_config=config, **_PREVIEWED)
            elif form.get("action") == "save":
                return await _save(visit, check_id, config)
        except BadInput as error:
            problems = fields.problems(error)

    matchers = sum(f"{matcher_prefix(index)}match_type" in form for index in range(MAX_MATCHERS))
    matchers = min(MAX_MATCHERS, matchers + (form.get("action") == "add_matcher"))
    return await tab(
        visit,
        "check",
        400 if problems else 200,
        check=check,
        type=type_,
        kind=TYPES[type_],
        fields=await _fields(visit, type_, is_new=check is None),
        matchers=[matcher_prefix(index) for index in range(matchers)],
        matcher_fields=check_fields.MATCHER_FIELDS,
        more_matchers=matchers < MAX_MATCHERS,
        form=form,
        problems=problems,
        preview=preview,
    )


async def _fields(visit: Visit, type_: str, is_new: bool) -> tuple[list[Field], list[Field]]:
    """Those before the matchers, with the resource's own tools and nodes to choose from, and those after."""
    own = list(TYPES[type_].fields)
    if type_.startswith("tool_"):
        tools, resource = await visit.call("get_agent_tools"), await visit.call("get_resource")
        known = dict.fromkeys(tools.called, "") | {tool.tool_id: tool.description for tool in tools.tools}
        nodes = {node.node_id: node.agent_id or "" for node in resource.nodes}
        suggested = {"tool_id": known, "before": known, "after": known, "node_id": nodes}
        own = [
            replace(field, options=suggested.get(field.name, field.options))
            for field in own
            if field.name != "node_id" or resource.resource_type == "workforce"
        ]
    if not is_new:
        return [_NAME, *own], []
    dashboards = (await visit.call("list_performance_dashboards")).dashboards
    options = {dashboard.config_id: dashboard.name or dashboard.config_id for dashboard in dashboards}
    attach = [Field("config_id", "Attach it to these dashboards", "many", options=options)] if options else []
    return [_NAME, *own], [*attach, _ID]


async def _save(visit: Visit, check_id: str | None, config: dict[str, Any]) -> Response:
    named = fields.read([_NAME, _ID], visit.form)
    saved = await visit.call(
        "update_eval_check" if check_id else "create_eval_check",
        check_id=check_id or named["check_id"],
        name=named["name"] or "",
        check_config=config,
    )
    notes = [f"Saved the check {saved.name or saved.check_id}.", *saved.notes]
    for config_id in visit.form.getlist("config_id"):
        try:
            await visit.call(
                "add_performance_dashboard_rule", config_id=config_id, check_ids=[saved.check_id]
            )
        except BadInput as error:
            notes.append(f"It was not attached to {config_id}: {error.message}.")
    return visit.go(visit.address("/resource"), *notes)
