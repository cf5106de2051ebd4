"""A form's fields: from an operation's values to the text in a form, and back. Operations do the validating."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from starlette.datastructures import QueryParams

from evalstream.catalog.yaml_text import Document, dump
from evalstream.errors import BadInput
from evalstream.model.base import Invalid, spell

# `lines` is a list of texts, and `values` a list of any JSON values, one a line.
Kind = Literal["text", "area", "number", "flag", "choice", "many", "lines", "values", "yaml"]
Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Field:
    """`options` has the label of each value. For a text they are suggestions."""

    name: str
    label: str
    kind: Kind = "text"
    hint: str = ""
    options: Mapping[str, str] | None = None


def new_id(name: str) -> Field:
    return Field(name, "Id", hint="For files and commands. Left blank, one is made.")


def read(fields: Iterable[Field], form: QueryParams, prefix: str = "") -> dict[str, Any]:
    """What was left blank is None."""
    return {field.name: _read(field, form, prefix + field.name) for field in fields}


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _read(field: Field, form: QueryParams, name: str) -> Any:
    text = form.get(name, "").replace("\r\n", "\n")
    match field.kind:
        case "flag":
            return name in form
        case "many":
            return form.getlist(name)
        case "lines" | "values":
            lines = filter(None, map(str.strip, text.split("\n")))
            return [_from_line(line, field.kind) for line in lines] or None
        case "yaml":
            return Document(text, field.label).data if text.strip() else None
        case "area":
            return text or None
    return text.strip() or None


def written(fields: Iterable[Field], values: Mapping[str, Any], prefix: str = "") -> Pairs:
    """What a browser would send for these values."""
    return [
        (prefix + field.name, text)
        for field in fields
        if (value := values.get(field.name)) is not None
        for text in _written(field.kind, value)
    ]


def _written(kind: Kind, value: Any) -> Sequence[str]:
    match kind:
        case "flag":
            return ["on"] if value else []
        case "many":
            return list(value)
        case "lines" | "values":
            return ["\n".join(_to_line(item, kind) for item in value)]
        case "yaml":
            return [dump(value)] if value else []
    return [str(value)]


def _from_line(line: str, kind: Kind) -> Any:
    """A line in double quotes is a JSON string, which can hold line breaks and outer spaces."""
    try:
        return msgspec.json.decode(line, type=str if kind == "lines" else Any)
    except (ValueError, RecursionError):
        return line


def _to_line(value: Any, kind: Kind) -> str:
    plain = isinstance(value, str) and value.isprintable() and value and value == value.strip()
    return value if plain and _from_line(value, kind) == value else json.dumps(value, ensure_ascii=False)


def problems(error: BadInput) -> list[tuple[str, str]]:
    """Each as (the name of the form's field, the cause)."""
    places = error.problems if isinstance(error, Invalid) else [((error.field or "",), error.message)]
    named = [(spell(place), cause) for place, cause in places]
    return [(name.removeprefix("check_config.").removeprefix("scenario."), cause) for name, cause in named]
