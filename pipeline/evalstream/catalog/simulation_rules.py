"""A simulation config may name only the tools, nodes and agents that the resource declares."""

from collections.abc import Iterator

from evalstream.errors import unknown
from evalstream.model.base import Place
from evalstream.model.resource import Resource, Tool
from evalstream.model.simulation import Simulation, ToolConfigs

Problems = Iterator[tuple[Place, str]]


def bad_scenario_names(resource: Resource) -> Problems:
    for set_index, test_set in enumerate(resource.test_sets):
        place: Place = ("test_sets", set_index)
        yield from bad_simulation(resource, test_set.tool_simulation_config, place)
        for index, case in enumerate(test_set.test_cases):
            yield from bad_simulation(resource, case.tool_simulation_config, (*place, "test_cases", index))


def bad_simulation(resource: Resource, config: Simulation | None, holder: Place = ()) -> Problems:
    if config is None:
        return
    place = (*holder, "tool_simulation_config")
    yield from _bad_tools(place, config, list(resource.all_tools()))
    for kind, configs in (("node", config.node_configs), ("agent", config.agent_configs)):
        for name, inner in configs.items():
            at = (*place, f"{kind}_configs", name)
            known = [getattr(node, f"{kind}_id") for node in resource.nodes]
            nodes = [node for node, id_ in zip(resource.nodes, known, strict=True) if id_ == name]
            if resource.resource_type == "agent":
                yield at, "only a workforce has nodes; use `tool_configs`"
            elif not nodes and (resource.nodes or kind == "agent"):
                yield at, unknown(kind, name, filter(None, known)) + "; list it in `nodes`"
            else:
                yield from _bad_tools(at, inner, resource.tools + [t for node in nodes for t in node.tools])


def _bad_tools(place: Place, config: ToolConfigs, declared: list[Tool]) -> Problems:
    ids = {name: tool.tool_id for tool in declared for name in tool.names}
    seen: dict[str, str] = {}
    for name in config.tool_configs if declared else ():
        if name not in ids:
            yield (*place, "tool_configs", name), unknown("tool", name, ids) + "; list it in `tools`"
        elif (other := seen.setdefault(ids[name], name)) != name:
            yield (*place, "tool_configs", name), f"is the same tool as {other!r}; keep one entry"
