"""The overview, and what the tabs of a resource share."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.datastructures import QueryParams
from starlette.responses import Response

from evalstream.errors import BadInput
from evalstream.model.batch import UNDER_WAY, Batch
from evalstream.model.time import SECOND, now, to_datetime
from evalstream.server.pages import fields
from evalstream.server.pages.charts import sparkline
from evalstream.server.pages.fields import Field
from evalstream.server.pages.visit import Visit


async def overview(visit: Visit) -> Response:
    found, dashboards = await visit.call("get_overview"), defaultdict(list)
    for dashboard in found.dashboards:
        dashboards[dashboard.resource_type, dashboard.resource_id].append(dashboard)
    return await visit.page("overview", overview=found, dashboards=dashboards, sparkline=sparkline)


async def tab(visit: Visit, template: str, /, status: int = 200, **values: Any) -> Response:
    resource = await visit.call("get_resource")
    visit.about(resource)
    return await visit.page(template, status, resource=resource, **values)


async def edited(
    visit: Visit,
    template: str,
    own: list[Field],
    start: dict[str, Any],
    save: Callable[[], Awaitable[Response]],
    /,
    **values: Any,
) -> Response:
    """A page with a form. What `save` is refused comes back as it was typed, with the causes."""
    form, problems = visit.form if visit.posted else QueryParams(fields.written(own, start)), []
    if visit.posted:
        try:
            return await save()
        except BadInput as error:
            problems = fields.problems(error)
    return await tab(
        visit, template, 400 if problems else 200, fields=own, form=form, problems=problems, **values
    )


async def check_names(visit: Visit) -> dict[str, str]:
    checks = (await visit.call("list_eval_checks")).checks
    return {check.check_id: check.name or check.check_id for check in checks}


async def healthcheck(visit: Visit) -> Response:
    try:
        report, why_not = await visit.call("run_healthcheck"), ""
    except BadInput as error:
        report, why_not = None, str(error)
    return await tab(visit, "healthcheck", report=report, why_not=why_not)


async def versions(visit: Visit) -> Response:
    found, sets = await visit.call("list_versions"), await visit.call("list_eval_test_sets")
    gated = [batch for batch in (await visit.call("list_eval_batches")).batches if batch.for_gate]
    newest: defaultdict[str, dict[str, Batch]] = defaultdict(dict)
    for batch in gated:
        newest[batch.version_id].setdefault(batch.test_set_id, batch)
    # The version is published a moment after its last batch ends.
    since = to_datetime(now() - 2 * SECOND)
    return await tab(
        visit,
        "versions",
        versions=found.versions[::-1],
        test_sets=sets.test_sets,
        gate_batches=newest,
        running=any(batch.status in UNDER_WAY or batch.updated_at > since for batch in gated),
    )
