"""`evalstream init`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from evalstream.cli.options import AsJson, print_json
from evalstream.cli.terminal import plain
from evalstream.errors import BadInput
from evalstream.model.resource import Config

SCHEMA_FILE = "evals.schema.json"


def init(
    file: Annotated[Path, typer.Argument(help="The YAML file to write.")] = Path("evals.yaml"),
    resource: Annotated[str, typer.Option("--resource", "-r", help="Your agent's id.")] = "support",
    as_json: AsJson = False,
) -> None:
    """Write a starter YAML file, and beside it the schema that gives editors completion."""
    starter = Path(__file__).with_name("starter.yaml").read_text()
    file = file / "evals.yaml" if file.is_dir() else file
    schema = file.with_name(SCHEMA_FILE)
    try:
        with file.open("x", encoding="utf-8") as out:
            out.write(starter.replace("resource_id: support", f"resource_id: {json.dumps(resource)}"))
        schema.write_text(json.dumps(Config.model_json_schema(), indent=1) + "\n")
    except OSError as error:
        raise BadInput(f"cannot write {error.filename}: {error.strerror}") from None
    if as_json:
        print_json({"config": str(file), "schema": str(schema)})
    else:
        print(plain(f"Wrote {file} and {schema}. Edit the checks, then either:"))
        print(
            plain(
                f"  evalstream score conversations.jsonl --config {file}\n  evalstream serve --config {file}"
            )
        )
