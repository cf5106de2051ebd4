"""Resources, their versions, and their YAML."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from evalstream.catalog.apply import Applied, apply
from evalstream.catalog.yaml_file import ConfigFile, to_yaml
from evalstream.errors import BadInput
from evalstream.model.base import Id, Invalid, Strict, Text, new_id, parse
from evalstream.model.event import ResourceType
from evalstream.model.healthcheck_report import Report
from evalstream.model.resource import Config, Entry, Node, Publication, Tool, Version, pick
from evalstream.model.scenario import PublishGate
from evalstream.model.time import to_datetime
from evalstream.monitor.silence import publish_hint
from evalstream.operations.common import MaybeOnResource, NewId, OnResource, edit, require_free
from evalstream.operations.definition import operation
from evalstream.runtime import Runtime
from evalstream.store.tallies import called_tools


class Applying(Strict):
    dry_run: Annotated[bool, Field(description="Only show the difference.")] = False
    prune: Annotated[bool, Field(description="Delete all that is not named, whole resources too.")] = False


class ApplyConfig(Applying):
    config: Annotated[
        Any,
        WithJsonSchema({"type": ["string", "object"]}),
        Field(description="YAML text, or the same as an object: `{resources: [...]}`."),
    ]


@operation("destroy", None)
def apply_config(runtime: Runtime, request: ApplyConfig) -> Applied:
    """Create and update what a configuration names, and return the difference. `export_config` shows the form."""
    if isinstance(request.config, str):
        file = ConfigFile(request.config, "config")
        with file.located():
            return apply_and_erase(runtime, file.config, None, request)
    try:
        return apply_and_erase(runtime, parse(Config, request.config), None, request)
    except Invalid as error:
        raise error.under("config") from None


def apply_and_erase(runtime: Runtime, config: Config, local: ConfigFile | None, how: Applying) -> Applied:
    applied = apply(runtime.catalog, config, local, dry_run=how.dry_run, prune=how.prune)
    if not how.dry_run and any(change.action == "delete" for change in applied.changes):
        runtime.upkeep.erase_deleted()
    known = runtime.catalog.entries()
    for resource in config.resources:
        if (
            resource.dashboards
            and resource.key in known
            and (hint := publish_hint(known[resource.key].resource))
        ):
            applied.notes.append(f"{resource.resource_id}: {hint}")
    return applied


@dataclass
class Exported:
    yaml: str


@operation("read", None)
def export_config(runtime: Runtime, request: MaybeOnResource) -> Exported:
    """Write the catalog, or one resource, as YAML that `apply_config` takes."""
    return Exported(to_yaml([entry.resource for entry in chosen(runtime, request)]))


def chosen(runtime: Runtime, request: MaybeOnResource) -> list[Entry]:
    found = [entry for key, entry in sorted(runtime.catalog.entries().items()) if request.fits(key)]
    if request.resource_id and not found:
        return [runtime.catalog.get((request.resource_type or "agent", request.resource_id))]
    return found


@dataclass
class ResourceSummary:
    resource_type: ResourceType
    resource_id: str
    name: str
    active_version: str | None
    checks: int
    dashboards: int
    test_sets: int
    url: str


@dataclass
class Resources:
    resources: list[ResourceSummary]


@dataclass
class ResourceDetail(ResourceSummary):
    revision: int
    tools: list[Tool]
    nodes: list[Node]
    publish_gate: PublishGate | None
    daily_budget_usd: float
    retention_days: int | None


def _summary(runtime: Runtime, entry: Entry) -> ResourceSummary:
    r = entry.resource
    sizes = len(r.checks), len(r.dashboards), len(r.test_sets)
    return ResourceSummary(*r.key, r.name, r.active_version, *sizes, runtime.urls.resource(r.key))


@operation(
    "read", "resources list", "resource_type resource_id name active_version checks dashboards test_sets"
)
def list_resources(runtime: Runtime, request: MaybeOnResource) -> Resources:
    """List the agents and workforces that are evaluated."""
    return Resources([_summary(runtime, entry) for entry in chosen(runtime, request)])


@operation("read", "resources show", "tool_id kind read_only node_id agent_id")
def get_resource(runtime: Runtime, request: OnResource) -> ResourceDetail:
    """Show a resource with its tools, nodes, publish gate, budget and retention."""
    entry = runtime.catalog.get(request.key)
    resource = entry.resource
    return ResourceDetail(
        **vars(_summary(runtime, entry)),
        revision=entry.revision,
        tools=resource.tools,
        nodes=resource.nodes,
        publish_gate=resource.publish_gate,
        daily_budget_usd=resource.daily_budget_usd,
        retention_days=resource.retention_days or runtime.settings.retention_days,
    )


class GetTools(OnResource):
    node_id: Id | None = None


@dataclass
class Tools:
    """`called` has the names seen in scored conversations, declared or not."""

    tools: list[Tool]
    called: list[str]


@operation("read", "resources tools", "tool_id kind read_only aliases description")
def get_agent_tools(runtime: Runtime, request: GetTools) -> Tools:
    """List the tools of a resource, or of one node. Use these ids in tool checks and simulation."""
    resource = runtime.catalog.get(request.key).resource
    if request.node_id and request.resource_type == "agent":
        raise BadInput("only a workforce has nodes", "node_id")
    tools = (
        pick(resource.nodes, "node_id", request.node_id).tools if request.node_id else resource.all_tools()
    )
    return Tools(
        list({tool.tool_id: tool for tool in tools}.values()), sorted(called_tools(runtime.db, request.key))
    )


@dataclass
class VersionView:
    """`published_at` is null for a draft, and for the first version where a file made it active."""

    version_id: str
    description: str
    status: Literal["draft", "active", "retired"]
    published_at: datetime | None
    forced_reason: str | None
    eval_batch_ids: list[str]


@dataclass
class Versions:
    versions: list[VersionView]
    active_version: str | None


def _version_view(entry: Entry, version: Version, last: Publication | None) -> VersionView:
    if last is None:
        return VersionView(version.version_id, version.description, "draft", None, None, [])
    return VersionView(
        version.version_id,
        version.description,
        "active" if entry.resource.active_version == version.version_id else "retired",
        to_datetime(last.at) if last.at else None,
        last.forced_reason,
        last.eval_batch_ids,
    )


@operation("read", "versions list", "version_id status published_at forced_reason description")
def list_versions(runtime: Runtime, request: OnResource) -> Versions:
    """List a resource's versions: drafts, the active one and earlier ones."""
    entry = runtime.catalog.get(request.key)
    published = entry.last_publications()
    views = [_version_view(entry, v, published.get(v.version_id)) for v in entry.resource.versions]
    return Versions(views, entry.resource.active_version)


class CreateVersion(OnResource):
    version_id: NewId = None
    description: Text | Literal[""] = ""


@dataclass
class CreatedVersion(VersionView):
    publish_hint: str | None


@operation("write", "versions create VERSION_ID")
def create_version(runtime: Runtime, request: CreateVersion) -> CreatedVersion:
    """Add a draft version. Once a resource has versions, only a published one's traffic is scored."""
    version = Version(version_id=request.version_id or new_id("v"), description=request.description)

    def change(entry: Entry) -> None:
        require_free(entry.resource.versions, "version_id", version.version_id)
        entry.resource.versions.append(version)

    entry, _ = edit(runtime, request.key, change)
    view = _version_view(entry, version, entry.last_publications().get(version.version_id))
    return CreatedVersion(**vars(view), publish_hint=publish_hint(entry.resource))


@operation("read", "resources healthcheck", "severity rule file line message")
def run_healthcheck(runtime: Runtime, request: OnResource) -> Report:
    """Check the agent's instructions, skills and tools, with no model. It reads the folder that the YAML named."""
    entry = runtime.catalog.get(request.key)
    if entry.source_dir is None or not (entry.resource.healthcheck or entry.resource.agent):
        raise BadInput(
            "no folder is known: add `healthcheck: {folder: ...}` to the resource in the server's YAML file"
        )
    from evalstream.healthcheck import check_resource  # Its rules are slow to load.

    return check_resource(entry.resource, Path(entry.source_dir))
