"""Spares people naming the resource or the dashboard where only one fits."""

from typing import TYPE_CHECKING, Any

from evalstream.errors import BadInput, NotFound, unknown
from evalstream.operations import Operation

if TYPE_CHECKING:
    from evalstream.client.connection import Connection

FOUND = {"resource_id": "--resource", "config_id": "--dashboard"}


def fill_in(connection: "Connection", op: Operation, arguments: dict[str, Any]) -> None:
    needed = [
        name for name, field in op.request.model_fields.items() if name in FOUND and field.is_required()
    ]
    missing = [name for name in FOUND if name in needed and name not in arguments]
    if not missing and (not needed or "resource_type" in arguments):
        return
    if "config_id" in missing and op.name.startswith("delete"):
        raise BadInput("name the dashboard: nothing is deleted on a guess")
    if "config_id" in needed:
        things, listing = "dashboards", "list_performance_dashboards"
    else:
        things, listing = "resources", "list_resources"
    known = connection.call(listing)[things]
    names = ["resource_type", *(name for name in FOUND if name in needed)]
    fitting = [
        thing for thing in known if all(arguments.get(name, thing[name]) == thing[name] for name in names)
    ]
    if len(fitting) == 1:
        arguments.update({name: fitting[0][name] for name in names})
    elif missing and fitting:
        listed = ", ".join("/".join(thing[name] for name in names[1:]) for thing in fitting[:20])
        raise BadInput(f"choose with {' and '.join(FOUND[name] for name in missing)}: {listed}")
    elif missing:
        for name in arguments.keys() & FOUND.keys():
            raise NotFound(
                f"among the {things}: "
                + unknown(name, arguments[name], (t[name] for t in known if name in t))
            )
        raise BadInput(
            f"there are no {things} yet; create one, or run `evalstream init` and `evalstream apply`"
        )
