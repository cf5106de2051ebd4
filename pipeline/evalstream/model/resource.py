"""A resource as users write it, and the catalog's entry for it."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, JsonValue, model_validator

from evalstream.errors import NotFound, unknown
from evalstream.model.base import Function, Id, Name, Strict, parse, refuse, require_unique
from evalstream.model.checks import Check
from evalstream.model.dashboard import Dashboard
from evalstream.model.event import ResourceKey, ResourceType
from evalstream.model.healthcheck import HealthcheckConfig
from evalstream.model.scenario import Agent, PublishGate, TestCase, TestSet

# The lists of a resource, and the field that identifies an item of each.
ID_FIELDS = {
    "tools": "tool_id",
    "nodes": "node_id",
    "versions": "version_id",
    "checks": "check_id",
    "dashboards": "config_id",
    "test_sets": "test_set_id",
    "test_cases": "test_case_id",
}

T = TypeVar("T")


def pick(items: Iterable[T], id_field: str, wanted: str) -> T:
    by_id = {getattr(item, id_field): item for item in items}
    if wanted not in by_id:
        raise NotFound(unknown(id_field, wanted, by_id), id_field)
    return by_id[wanted]


class Tool(Strict):
    tool_id: Id
    kind: Literal["tool", "sub_agent"] = "tool"
    description: str = ""
    input_schema: dict[str, JsonValue] | None = None
    read_only: bool = False
    aliases: list[Id] = []
    python: Annotated[Function | None, Field(description="Runs the tool when it is live.")] = None

    @property
    def names(self) -> list[str]:
        return [self.tool_id, *self.aliases]


class Node(Strict):
    node_id: Id
    agent_id: Id | None = None
    tools: list[Tool] = []


class Version(Strict):
    version_id: Id
    description: str = ""
    agent: Agent | None = None


class Resource(Strict):
    resource_type: ResourceType = "agent"
    resource_id: Id
    name: Name = ""
    tools: list[Tool] = []
    nodes: list[Node] = []
    versions: list[Version] = []
    active_version: Annotated[Id | None, Field(description="The first one; later ones are published.")] = None
    agent: Agent | None = None
    checks: list[Check] = []
    dashboards: list[Dashboard] = []
    test_sets: list[TestSet] = []
    publish_gate: PublishGate | None = None
    daily_budget_usd: Annotated[float, Field(ge=0)] = 50.0
    retention_days: Annotated[int, Field(ge=1, le=36_500)] | None = None
    healthcheck: HealthcheckConfig | None = None

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        for field, id_field in ID_FIELDS.items():
            require_unique((getattr(item, id_field) for item in getattr(self, field)), field)
        if self.nodes and self.resource_type == "agent":
            raise refuse("only a workforce has nodes; set `resource_type: workforce`", "nodes")
        return self

    @property
    def key(self) -> ResourceKey:
        return self.resource_type, self.resource_id

    @property
    def test_cases(self) -> list[TestCase]:
        return [case for test_set in self.test_sets for case in test_set.test_cases]

    def all_tools(self) -> Iterator[Tool]:
        yield from self.tools
        for node in self.nodes:
            yield from node.tools

    def tools_of(self, node_id: str | None) -> list[Tool]:
        """The tools that a check may name. Any node can be the orchestrator, so without a node it is all."""
        if node_id is None:
            return list(self.all_tools())
        return [tool for node in self.nodes if node.node_id == node_id for tool in node.tools]

    def agent_of(self, version_id: str | None) -> Agent | None:
        return next((v.agent for v in self.versions if v.version_id == version_id and v.agent), self.agent)

    def check(self, check_id: str) -> Check:
        return pick(self.checks, "check_id", check_id)

    def dashboard(self, config_id: str) -> Dashboard:
        return pick(self.dashboards, "config_id", config_id)


class Config(Strict):
    """An evalstream YAML file."""

    resources: list[Resource]

    @model_validator(mode="after")
    def _resources_are_unique(self) -> Self:
        require_unique(("/".join(resource.key) for resource in self.resources), "resources")
        return self


class Publication(Strict):
    """A version was the active one from `at` until the next publication."""

    version_id: str
    at: int
    forced_reason: str | None = None
    eval_batch_ids: list[str] = []


class Entry(Strict):
    """One revision of a resource in the catalog, with the state that no file sets."""

    resource: Resource
    revision: int = 0
    # Runs are keyed by these, so a dashboard that is deleted and made again starts empty.
    dashboard_uids: dict[str, int] = {}
    retired_uids: list[int] = []
    deleted: bool = False
    publications: list[Publication] = []
    # The folder of the local file that last named this resource: its code and instructions are there.
    source_dir: str | None = None
    # What `serve --config` last applied, so that a restart undoes no edit.
    applied_digest: str | None = None

    def reread(self) -> "Entry":
        """A copy that has passed every rule of its types. Raises `Invalid` at a place in the resource."""
        return self.model_copy(update={"resource": parse(Resource, self.resource.model_dump(mode="json"))})

    def dashboard_uid(self, config_id: str) -> int:
        return self.dashboard_uids[self.resource.dashboard(config_id).config_id]

    def last_publications(self) -> dict[str, Publication]:
        """By version. One that has none is a draft."""
        return {publication.version_id: publication for publication in self.publications}

    def active_at(self, moment: int) -> str | None:
        return next((p.version_id for p in reversed(self.publications) if p.at <= moment), None)
