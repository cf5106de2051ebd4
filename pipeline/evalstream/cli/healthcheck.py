"""`evalstream healthcheck`."""

from pathlib import Path
from typing import Annotated

import typer

from evalstream.errors import BadInput
from evalstream.healthcheck import check_folder, check_resource, folder_of, output


def healthcheck(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="DIR",
            help="The agent's folder or its instructions file. Default: the YAML's, else the current folder.",
        ),
    ] = None,
    instructions: Annotated[
        Path | None, typer.Option(help="Read this in place of CLAUDE.md, AGENTS.md and instructions.md.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="The YAML that holds the agent's tools and what to ignore.")
    ] = None,
    resource: Annotated[str | None, typer.Option(help="Which resource, if the YAML has several.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    as_sarif: Annotated[bool, typer.Option("--sarif", help="Print SARIF, for code scanning.")] = False,
) -> None:
    """Check an agent's instructions, skills, wiki and tools, with no model. Errors exit with 1."""
    if as_json and as_sarif:
        raise BadInput("give --json or --sarif, not both")
    if resource and not config:
        raise BadInput("--resource needs --config")
    if folder and folder.is_file() and not instructions:
        folder, instructions = folder.parent, folder
    elif folder and instructions and not instructions.exists():
        instructions = folder / instructions

    if config:
        # Imported here: the loader and its types take longer than the check.
        from evalstream.catalog.yaml_file import load_config

        declared = load_config(config).pick(resource)
        source_dir = config.resolve().parent
        folder = folder or folder_of(declared, source_dir)
        report = check_resource(declared, source_dir, folder, instructions)
    else:
        folder = folder or Path()
        report = check_folder(folder, instructions=instructions)

    if as_json:
        typer.echo(output.as_json(report))
    else:
        typer.echo((output.as_sarif if as_sarif else output.as_text)(report, folder))
    raise typer.Exit(1 if report.errors else 0)
