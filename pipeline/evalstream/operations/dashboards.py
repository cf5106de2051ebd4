"""Setting up production dashboards."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from evalstream.errors import BadInput, NotFound, unknown
from evalstream.model.base import Id, Name, Share, new_id
from evalstream.model.dashboard import MAX_DASHBOARD_CHECKS, Dashboard, Filter
from evalstream.model.event import ResourceType
from evalstream.model.resource import Entry
from evalstream.monitor.silence import publish_hint
from evalstream.operations.common import (
    Done,
    MaybeOnResource,
    NewId,
    OnResource,
    detach,
    edit,
    keeps_checks,
    patch,
    require_free,
)
from evalstream.operations.definition import operation
from evalstream.operations.resources import chosen
from evalstream.runtime import Runtime

_SETTINGS = ("name", "sample_rate", "enabled", "include_drafts", "filter", "max_failure_rate")
CheckIds = Annotated[list[Id], Field(min_length=1, max_length=MAX_DASHBOARD_CHECKS)]


@dataclass
class DashboardView:
    resource_type: ResourceType
    resource_id: str
    config_id: str
    name: str
    check_ids: list[str]
    sample_rate: float
    enabled: bool
    include_drafts: bool
    filter: dict[str, list[bool | int | float | str]]
    max_failure_rate: float | None
    url: str
    publish_hint: str | None
    notes: list[str]


@dataclass
class Dashboards:
    dashboards: list[DashboardView]


def _view(runtime: Runtime, entry: Entry, config_id: str) -> DashboardView:
    resource, dashboard = entry.resource, entry.resource.dashboard(config_id)
    return DashboardView(
        *resource.key,
        **dashboard.model_dump(),
        url=runtime.urls.dashboard(resource.key, config_id),
        publish_hint=publish_hint(resource),
        notes=[] if dashboard.check_ids else ["It has no checks left, and does not run."],
    )


class DashboardSettings(OnResource):
    name: Name | None = None
    sample_rate: Annotated[
        Share | None, Field(description="0 to 1; at first 1. For heavy traffic, 0.05 to 0.2.")
    ] = None
    enabled: bool | None = None
    include_drafts: Annotated[bool | None, Field(description="Score draft versions too, for canaries.")] = (
        None
    )
    filter: Annotated[Filter | None, Field(description="On metadata: `{channel: [web, slack]}`.")] = None
    max_failure_rate: Annotated[Share | None, Field(description="Above this, Prometheus alerts.")] = None


class CreateDashboard(DashboardSettings):
    config_id: NewId = None
    check_ids: CheckIds


@operation("write", "dashboards create CONFIG_ID")
def create_performance_dashboard(runtime: Runtime, request: CreateDashboard) -> DashboardView:
    """Start scoring a sample of production conversations with 1 to 10 checks from the library."""
    dashboard = Dashboard(config_id=request.config_id or new_id("dashboard"), check_ids=request.check_ids)
    patch(dashboard, request, *_SETTINGS)

    def change(entry: Entry) -> None:
        require_free(entry.resource.dashboards, "config_id", dashboard.config_id)
        require_checks(entry, request.check_ids)
        entry.resource.dashboards.append(dashboard)

    return _view(runtime, edit(runtime, request.key, change)[0], dashboard.config_id)


def require_checks(entry: Entry, check_ids: list[str]) -> None:
    known = {check.check_id for check in entry.resource.checks}
    for check_id in check_ids:
        if check_id not in known:
            raise NotFound(unknown("check", check_id, known), "check_ids")


@operation("read", "dashboards list", "resource_id config_id name enabled sample_rate check_ids notes")
def list_performance_dashboards(runtime: Runtime, request: MaybeOnResource) -> Dashboards:
    """List the dashboards of a resource, or of all."""
    entries = chosen(runtime, request)
    return Dashboards(
        [_view(runtime, entry, d.config_id) for entry in entries for d in entry.resource.dashboards]
    )


class OnDashboard(OnResource):
    config_id: Id


class UpdateDashboard(DashboardSettings, OnDashboard):
    _keeps_checks = keeps_checks("add_performance_dashboard_rule", "remove_performance_dashboard_rule")


@operation("destroy", "dashboards update CONFIG_ID")
def update_performance_dashboard(runtime: Runtime, request: UpdateDashboard) -> DashboardView:
    """Change the fields that are given. Its checks stay as they are; add or remove a rule to change those."""
    entry, _ = edit(
        runtime, request.key, lambda e: patch(e.resource.dashboard(request.config_id), request, *_SETTINGS)
    )
    return _view(runtime, entry, request.config_id)


@operation("destroy", "dashboards delete CONFIG_ID")
def delete_performance_dashboard(runtime: Runtime, request: OnDashboard) -> Done:
    """Delete a dashboard and all its runs. Its checks stay in the library. To pause it, disable it instead."""
    edit(
        runtime, request.key, lambda e: e.resource.dashboards.remove(e.resource.dashboard(request.config_id))
    )
    runtime.upkeep.erase_deleted()
    return Done(f"Deleted the dashboard {request.config_id} and its runs. Its checks are kept.")


class AddRule(OnDashboard):
    check_ids: CheckIds


@operation("write", "dashboards attach CONFIG_ID CHECK_IDS")
def add_performance_dashboard_rule(runtime: Runtime, request: AddRule) -> DashboardView:
    """Attach checks from the library to a dashboard, which holds 10 at most."""

    def change(entry: Entry) -> None:
        dashboard = entry.resource.dashboard(request.config_id)
        require_checks(entry, request.check_ids)
        dashboard.check_ids = list(dict.fromkeys(dashboard.check_ids + request.check_ids))
        if (count := len(dashboard.check_ids)) > MAX_DASHBOARD_CHECKS:
            advice = "detach one, or create another dashboard"
            raise BadInput(
                f"a dashboard holds {MAX_DASHBOARD_CHECKS} checks, and this makes {count}; {advice}",
                "check_ids",
            )

    return _view(runtime, edit(runtime, request.key, change)[0], request.config_id)


class RemoveRule(OnDashboard):
    check_id: Id


@operation("destroy", "dashboards detach CONFIG_ID CHECK_ID")
def remove_performance_dashboard_rule(runtime: Runtime, request: RemoveRule) -> DashboardView:
    """Detach a check from a dashboard. It stays in the library, and wherever else it is attached."""
    entry, _ = edit(
        runtime,
        request.key,
        lambda e: detach(e.resource.dashboard(request.config_id).check_ids, request.check_id),
    )
    return _view(runtime, entry, request.config_id)
