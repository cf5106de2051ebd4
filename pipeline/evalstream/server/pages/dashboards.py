"""A dashboard's page, the list of a resource's dashboards, and their form."""

import asyncio
from typing import Any

from starlette.responses import Response

from evalstream.model.base import parse
from evalstream.model.resource import pick
from evalstream.model.time import DAY, HOUR, Window, to_datetime
from evalstream.operations.common import InRecentWindow
from evalstream.operations.reports import MAX_TIMESERIES_DAYS
from evalstream.server.pages import charts, fields
from evalstream.server.pages.fields import Field
from evalstream.server.pages.resources import check_names, edited, tab
from evalstream.server.pages.visit import Visit

PAGE_SIZE = 25
# How many of a check's newest failures are read for their reasons, unless the address asks for more.
DEPTH = 100
_STATE = ("config_id", "start_date", "end_date", "failed_only", "check_id", "depth")
_SETTINGS = (
    Field("name", "Name"),
    Field(
        "sample_rate", "Sample rate", "number", "From 0 to 1. For heavy traffic or a judge, try 0.05 to 0.2."
    ),
    Field("max_failure_rate", "Highest failure rate", "number", "From 0 to 1. Above it, an alert fires."),
    Field(
        "filter", "Only conversations with this metadata", "yaml", "YAML, such as `channel: [web, slack]`."
    ),
    Field("enabled", "Enabled", "flag"),
    Field("include_drafts", "Score draft versions too, for canaries", "flag"),
)


async def _dashboard(visit: Visit) -> Any:
    dashboards = (await visit.call("list_performance_dashboards")).dashboards
    return pick(dashboards, "config_id", visit.query.get("config_id", ""))


async def show(visit: Visit) -> Response:
    resource = await visit.call("get_resource")
    visit.about(resource)
    dashboard, state = await _dashboard(visit), visit.asked(*_STATE)
    dates = parse(InRecentWindow, visit.asked("start_date", "end_date"))
    window, check_id = dates.window, state.get("check_id")
    failed_only = state.pop("failed_only", "").lower() in ("true", "1", "on")
    state |= {"failed_only": "true"} if failed_only else {}
    charted = Window(max(window.start, window.end - MAX_TIMESERIES_DAYS * DAY), window.end)
    asked = {"config_id": dashboard.config_id, "start_date": dates.start_date, "end_date": dates.end_date}
    investigation, series, page = await asyncio.gather(
        visit.call("investigate_failures", **asked, depth=state.get("depth", DEPTH)),
        visit.call(
            "get_performance_dashboard_timeseries",
            **asked | {"start_date": to_datetime(charted.start), "check_id": check_id},
        ),
        visit.call(
            "list_performance_dashboard_runs",
            **asked | visit.asked("cursor"),
            failed_only=failed_only,
            check_ids=[check_id] if check_id and failed_only else None,
            page_size=PAGE_SIZE,
        ),
    )
    (findings,) = investigation.dashboards
    check = pick(findings.checks, "check_id", check_id) if check_id else None
    return await visit.page(
        "dashboard",
        resource=resource,
        dashboard=dashboard,
        findings=findings,
        check=check,
        series=series,
        chart=charts.chart(series, charted, None if check else dashboard.max_failure_rate),
        is_cut=charted.start > window.start + HOUR,
        dates=dates,
        page=page,
        state=state,
        view=lambda **changes: visit.link("/dashboard", **state | changes),
    )


async def listing(visit: Visit) -> Response:
    dashboards = (await visit.call("list_performance_dashboards")).dashboards
    return await tab(visit, "dashboards", dashboards=dashboards, names=await check_names(visit))


async def edit(visit: Visit) -> Response:
    dashboard = await _dashboard(visit) if visit.query.get("config_id") else None
    names, own = await check_names(visit), list(_SETTINGS)
    if not dashboard:
        own.insert(1, Field("check_ids", "Checks", "many", "From 1 to 10.", names))
        own.append(fields.new_id("config_id"))

    async def save() -> Response:
        values = fields.read(own, visit.form) | visit.asked("config_id")
        name = "update_performance_dashboard" if dashboard else "create_performance_dashboard"
        saved = await visit.call(name, **values | {"name": values["name"] or ""})
        return visit.go(visit.address_of(saved.url), "Saved the dashboard.")

    start = vars(dashboard) if dashboard else {"sample_rate": 1, "enabled": True}
    return await edited(visit, "dashboard_form", own, start, save, dashboard=dashboard, names=names)
