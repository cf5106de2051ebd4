"""The fields that name code, files or addresses. Only a local file may set them; a request never does."""

from collections.abc import Iterator
from typing import Any

from evalstream.model.base import Invalid, Place
from evalstream.model.checks import PythonCheck
from evalstream.model.resource import Resource

REFUSAL = (
    "names code, a file or an address, so only a local file can set it: run `evalstream apply` on the server"
)


def local_fields(resource: Resource) -> Iterator[tuple[tuple[str, ...], Place, Any, str]]:
    """Each as (a name that outlasts edits, its place, the object that holds it, the field)."""
    for field in ("agent", "healthcheck"):
        yield (field,), (field,), resource, field
    for index, version in enumerate(resource.versions):
        yield ("version", version.version_id), ("versions", index, "agent"), version, "agent"
    for index, tool in enumerate(resource.tools):
        yield ("tool", tool.tool_id), ("tools", index, "python"), tool, "python"
    for at_node, node in enumerate(resource.nodes):
        for index, tool in enumerate(node.tools):
            yield (
                ("tool", node.node_id, tool.tool_id),
                ("nodes", at_node, "tools", index, "python"),
                tool,
                "python",
            )


def strip_local(resource: Resource) -> set[str]:
    """Empties those fields, and returns the names of the ones that were set."""
    stripped = set()
    for _, _, holder, field in local_fields(resource):
        if getattr(holder, field):
            setattr(holder, field, None)
            stripped.add(field)
    return stripped


def guard(resource: Resource, old: Resource | None) -> None:
    """For a request's edit: what it leaves out stays as stored, and what it would change is refused."""
    stored = {name: getattr(holder, field) for name, _, holder, field in local_fields(old)} if old else {}
    for name, place, holder, field in local_fields(resource):
        if getattr(holder, field) not in (None, stored.get(name)):
            raise Invalid((place, REFUSAL))
        setattr(holder, field, stored.get(name))
    configs = {check.check_id: check.check_config for check in old.checks} if old else {}
    for index, check in enumerate(resource.checks):
        if isinstance(check.check_config, PythonCheck) and check.check_config != configs.get(check.check_id):
            raise Invalid((("checks", index, "check_config", "function"), REFUSAL))
