"""`evalstream export`."""

import sys
from typing import Annotated

import typer

from evalstream.cli.options import CLIENT, AsJson, print_json, with_settings
from evalstream.settings import Settings


@with_settings(*CLIENT)
def export(
    settings: Settings,
    resource: Annotated[str | None, typer.Option("--resource", "-r", help="Only this resource.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the catalog as YAML that `apply` takes."""
    from evalstream.catalog.yaml_text import Document
    from evalstream.client.connection import Connection

    with Connection(settings) as connection:
        text = connection.call("export_config", resource_id=resource)["yaml"]
    if as_json:
        print_json(Document(text, "export").data)
    else:
        sys.stdout.buffer.write(text.encode())
