"""`evalstream apply`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalstream.cli.options import CLIENT, AsJson, print_json, with_settings
from evalstream.cli.terminal import plain
from evalstream.model.base import Invalid
from evalstream.settings import Settings

if TYPE_CHECKING:
    from evalstream.client.connection import Connection

DEFAULT_FILE = Path("evals.yaml")
_SIGNS = {"create": "+", "update": "~", "delete": "-"}
_MAX_VALUE_LENGTH = 300


@with_settings(*CLIENT)
def apply(
    settings: Settings,
    file: Annotated[Path, typer.Argument(help="The YAML file.")] = DEFAULT_FILE,
    config: Annotated[Path | None, typer.Option(help="The same as FILE.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the difference.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete all that the file does not name, with its runs.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Create and update what a YAML file names, and show the difference."""
    from evalstream.client.connection import Connection

    with Connection(settings) as connection:
        applied = apply_file(connection, config or file, dry_run=dry_run, prune=prune)
    if as_json:
        print_json(applied)
        return
    for change in applied["changes"]:
        item = "" if change["kind"] == "resource" else f" {change['kind'].removesuffix('s')} {change['id']}"
        print(plain(f"{_SIGNS[change['action']]} {change['resource_type']} {change['resource_id']}{item}"))
        for name, (old, new) in change["fields"].items():
            for path, was, now in _differences(name, old, new):
                print(plain(f"    {path}: {_short(was)} -> {_short(now)}"))
    for note in applied["notes"]:
        print(plain(note))
    count = len(applied["changes"])
    print(
        "Nothing to change."
        if not count
        else f"{'Would make' if dry_run else 'Made'} {count} change{'s' * (count > 1)}."
    )


def apply_file(connection: "Connection", path: Path, **how: bool) -> Any:
    """To a server it sends the file without what only a local file may set, and says so."""
    if not connection.settings.url:
        return connection.call("apply_file", path=str(path.absolute()), **how)
    from evalstream.catalog.local_only import strip_local
    from evalstream.catalog.yaml_file import load_config

    file = load_config(path)
    left_out = {field for resource in file.config.resources for field in strip_local(resource)}
    with file.located():
        try:
            applied = connection.call(
                "apply_config", config=file.config.model_dump(mode="json", exclude_unset=True), **how
            )
        except Invalid as error:
            raise Invalid(*((place[1:], cause) for place, cause in error.problems)) from None
    if left_out:
        applied["notes"].append(
            f"Not sent, since only a file on the server can set them: {', '.join(sorted(left_out))}."
        )
    return applied


def _differences(path: str, old: Any, new: Any) -> list[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            found for key in old | new for found in _differences(f"{path}.{key}", old.get(key), new.get(key))
        ]
    return [] if repr(old) == repr(new) else [(path, old, new)]


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_VALUE_LENGTH else text[:_MAX_VALUE_LENGTH] + "…"
