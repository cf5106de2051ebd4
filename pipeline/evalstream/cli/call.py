"""`evalstream call`."""

from typing import Annotated

import typer

from evalstream.cli.from_operations import read_document
from evalstream.cli.options import CLIENT, AsJson, print_json, with_settings
from evalstream.errors import BadInput, unknown
from evalstream.operations import PUBLIC
from evalstream.settings import Settings


@with_settings(*CLIENT)
def call(
    settings: Settings,
    operation: Annotated[str, typer.Argument(help="Such as list_eval_checks.")],
    arguments: Annotated[str, typer.Argument(help="JSON or YAML, @FILE, or @- for standard input.")] = "{}",
    as_json: AsJson = True,
) -> None:
    """Call any operation by its name, as HTTP and MCP do, and print its JSON."""
    from evalstream.client.connection import Connection

    if operation not in PUBLIC:
        raise BadInput(unknown("operation", operation, PUBLIC))
    if not isinstance(fields := read_document(arguments, "ARGUMENTS"), dict):
        raise BadInput("must be an object, such as '{resource_id: support}'", "ARGUMENTS")
    with Connection(settings) as connection:
        print_json(connection.call(operation, **fields))
