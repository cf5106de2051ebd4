"""Makes commands from operations: each field of the request is an option."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from evalstream.catalog.yaml_text import Document
from evalstream.cli.main import as_command, new_app
from evalstream.cli.only_one import FOUND, fill_in
from evalstream.cli.options import CLIENT, AsJson, option, set_parameters, with_settings
from evalstream.errors import BadInput
from evalstream.operations import OPERATIONS, Operation
from evalstream.settings import Settings

# Beside `--start-date` and the like.
_SHORT = {
    "start_date": ["--since"], "end_date": ["--until"], "failed_only": ["--failed"], "page_size": ["--limit"],
    "resource_id": ["--resource", "-r"], "config_id": ["--dashboard"], "check_ids": ["--check"],
    "check_id": ["--check"], "test_set_id": ["--test-set"], "estimate_only": ["--estimate"],
}  # fmt: skip
_WINDOW = {"start_date": "7d", "end_date": "now"}


def command(name: str, summary: str) -> Any:
    own = {op.command: op for op in OPERATIONS.values() if op.command and op.command.split()[0] == name}
    if name in own:
        return as_command(name, _function(own[name]))
    app = new_app(name=name, help=summary, no_args_is_help=True)
    for spelling, op in own.items():
        app.command(spelling.split()[1])(_function(op))
    group = typer.main.get_group(app)
    if "list" in group.commands:
        _list_by_default(group)
    return group


def _list_by_default(group: Any) -> None:
    """`runs --failed` is `runs list --failed`."""
    parse = group.parse_args

    def parse_args(ctx: Any, args: list[str]) -> Any:
        listing = not args or (args[0].startswith("-") and args[0] not in ("-h", "--help"))
        return parse(ctx, ["list", *args] if listing else args)

    group.parse_args = parse_args


def _function(op: Operation) -> Callable[..., None]:
    fields = op.request.model_fields
    positional = [word.lower() for word in (op.command or "").split() if word.isupper()]

    def run(settings: Settings, **values: Any) -> None:
        from evalstream.cli import answers
        from evalstream.client.connection import Connection

        arguments: dict[str, Any] = {
            f: _WINDOW[f] for f in _WINDOW if f in fields and fields[f].is_required()
        }
        for name, field in fields.items():
            for value in (values.pop(name), values.pop(f"{name}_", None)):
                if value is not None and value != []:
                    arguments[name] = _read(name, field, value)
        if not ({"url", "clickhouse", "data_dir"} & settings.model_fields_set or settings.data_dir.exists()):
            print(
                f"Starting an empty {settings.data_dir} here. For another, give --data-dir or --url.",
                file=sys.stderr,
            )
        with Connection(settings) as connection:
            fill_in(connection, op, arguments)
            answers.answer(connection, op, arguments, answers.Style(**values))

    # An id may be given by its place or by its name.
    parameters = [_argument(name, fields[name]) for name in positional]
    parameters += [_option(name, field, hidden=name in positional) for name, field in fields.items()]
    parameters.append(option("as_json", AsJson, False))
    if "estimate_only" in fields:
        parameters.append(
            option("yes", Annotated[bool, typer.Option("--yes", help="Spend without asking.")], False)
        )
    if op.command == "failures":
        parameters.append(
            option("markdown", Annotated[bool, typer.Option("--markdown", help="Print Markdown.")], False)
        )
    set_parameters(run, [option("settings", Settings), *parameters])
    run.__doc__ = op.description
    return with_settings(*CLIENT)(run)


def _kinds(annotation: Any) -> set[Any]:
    """`bool`, `list`, `dict` for any object, or `str` for the other plain values."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if annotation is bool or annotation is type(None):
        return {annotation} - {type(None)}
    if origin is list:
        return {list if _kinds(inner[0]) == {str} else dict}
    if origin is dict or (inspect.isclass(annotation) and issubclass(annotation, BaseModel)):
        return {dict}
    if origin is Annotated:
        return _kinds(inner[0])
    members = [member for member in inner if not isinstance(member, str)]
    return {kind for member in members for kind in _kinds(member)} or {str}


def _choices(annotation: Any) -> list[str]:
    """The values of a `Literal`, which may be optional."""
    values = (value for member in (annotation, *get_args(annotation)) for value in get_args(member))
    return [value for value in values if isinstance(value, str) and value]


def _argument(name: str, field: FieldInfo) -> inspect.Parameter:
    kind: Any = list[str] if list in _kinds(field.annotation) else str
    return option(
        f"{name}_", Annotated[kind | None, typer.Argument(metavar=name.upper(), help=field.description)]
    )


def _option(name: str, field: FieldInfo, hidden: bool) -> inspect.Parameter:
    flag, kinds, notes = f"--{name.replace('_', '-')}", _kinds(field.annotation), [field.description]
    flags, metavar = [*_SHORT.get(name, ()), flag], "TEXT"
    if bool in kinds:
        flags[-1] += "" if field.default is False else f"/--no-{flag[2:]}"
        return option(
            name, Annotated[bool | None, typer.Option(*flags, help=field.description, show_default=False)]
        )
    if dict in kinds:
        metavar = "YAML"
        notes.append("JSON or YAML, or @FILE.")
    elif choices := _choices(field.annotation):
        metavar = "|".join(choices)
    if name in _WINDOW and field.is_required():
        notes.append(f" [default: {_WINDOW[name]}]")
    elif name in FOUND and field.is_required():
        notes.append("May be left out where there is only one.")
    elif field.is_required():
        notes.append(" [required]")
    elif isinstance(field.default, int | float | str) and field.default != "":
        notes.append(f" [default: {field.default}]")
    many: Any = list[str] if list in kinds else str
    details = typer.Option(*flags, metavar=metavar, help=" ".join(filter(None, notes)), hidden=hidden)
    return option(name, Annotated[many | None, details])


def _read(name: str, field: FieldInfo, value: Any) -> Any:
    kinds = _kinds(field.annotation)
    if list in kinds:
        return [item.strip() for items in value for item in items.split(",") if item.strip()]
    if dict in kinds:
        return read_document(value, f"--{name.replace('_', '-')}")
    # The way to clear a field.
    return None if value == "null" and field.default is None else value


def read_document(value: str, flag: str) -> Any:
    """JSON or YAML, as the text itself or as `@FILE`; `@-` is standard input."""
    if not value.startswith("@"):
        return Document(value, flag).data
    try:
        return Document(
            sys.stdin.buffer.read() if value == "@-" else Path(value[1:]).read_bytes(), value[1:]
        ).data
    except OSError as error:
        raise BadInput(f"{value[1:]}: {error.strerror}", flag) from None
