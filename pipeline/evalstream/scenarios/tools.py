"""Decides what answers a tool call: the tool itself, a fixed output, or a model."""

from dataclasses import dataclass
from functools import cache

from evalstream.model.batch import BatchPlan
from evalstream.model.resource import Resource, Tool
from evalstream.model.simulation import Simulation, ToolConfig


@dataclass(frozen=True)
class Treatment:
    """`tool_id` is the declared id, where the call named an alias."""

    tool_id: str
    declared: Tool | None
    config: ToolConfig | None
    is_live: bool


class Toolbox:
    """The tools of one case. `layers` are its simulation configs, the one that wins first."""

    def __init__(self, resource: Resource, *layers: Simulation | None) -> None:
        self._resource = resource
        self._layers = [layer for layer in layers if layer]
        self.treatment = cache(self._treatment)

    def named(self) -> set[tuple[str, str]]:
        """Each (node, tool) that is declared or has an entry. The empty node is the agent itself."""
        resource = self._resource
        found = {("", tool.tool_id) for tool in resource.tools}
        found |= {(node.node_id, tool.tool_id) for node in resource.nodes for tool in node.tools}
        for layer in self._layers:
            found |= {("", name) for name in layer.tool_configs}
            found |= {
                (node, name) for node, inner in layer.node_configs.items() for name in inner.tool_configs
            }
        return found

    def declared(self, node_id: str) -> list[Tool]:
        """A node has its own tools and the resource's. An orchestrator whose node is not known may have any."""
        own = self._resource.tools_of(node_id or None)
        return own + self._resource.tools if node_id else own

    def _treatment(self, node_id: str, name: str) -> Treatment:
        fitting = [tool for tool in self.declared(node_id) if name in tool.names]
        declared = fitting[0] if fitting else None
        config = self._entry(node_id, declared.names if declared else [name])
        is_live = config.is_live if config else bool(fitting) and all(tool.read_only for tool in fitting)
        return Treatment(declared.tool_id if declared else name, declared, config, is_live)

    def _entry(self, node_id: str, names: list[str]) -> ToolConfig | None:
        agent_id = next((node.agent_id for node in self._resource.nodes if node.node_id == node_id), None)
        for layer in self._layers:
            own = layer.node_configs.get(node_id, layer.agent_configs.get(agent_id or ""))
            for configs in (own.tool_configs if own else {}, layer.tool_configs):
                for name in names:
                    if name in configs:
                        return configs[name]
        return None


def toolboxes(plan: BatchPlan, resource: Resource) -> dict[str, Toolbox]:
    """By test case. The cases of a set that have no config of their own share one."""
    shared = {home: Toolbox(resource, plan.inherited.get(home)) for home in set(plan.homes.values())}
    found = {}
    for case in plan.cases:
        own, home = case.tool_simulation_config, plan.homes[case.test_case_id]
        found[case.test_case_id] = Toolbox(resource, own, plan.inherited.get(home)) if own else shared[home]
    return found
