"""What a tool's `input_schema` says of the argument at a path. In doubt, it allows anything."""

from functools import reduce
from typing import Any

from evalstream.errors import BadInput, unknown
from evalstream.model.text import composed, folded
from evalstream.scoring.paths import Step

Schema = dict[str, Any]

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def schemas_at(steps: list[Step], roots: list[Schema]) -> list[Schema]:
    """Every schema that the path may lead to; `{}` where the schema does not say."""
    reached = [(root, _choices([root], root)) for root in roots]
    for step in steps:
        current = [schema for _, schemas in reached for schema in schemas]
        reached = [
            (root, _choices([child for schema in schemas for child in _children(schema, step)], root))
            for root, schemas in reached
        ]
        if not any(schemas for _, schemas in reached):
            keys = [key for schema in current for key in _mapping(schema, "properties")]
            if not isinstance(step, str):
                raise BadInput("the tool's `input_schema` has no list at that place")
            hint = "; it is a list, so write `[*]`" if any("items" in schema for schema in current) else ""
            raise BadInput(f"not in the tool's `input_schema`: {unknown('argument', step, keys)}{hint}")
    return [schema for _, schemas in reached for schema in schemas]


def _children(schema: Schema, step: Step) -> list[Any]:
    if not allows(schema, "object" if isinstance(step, str) else "array"):
        return []
    if not isinstance(step, str):
        fixed = schema.get("prefixItems")
        return [schema.get("items"), *(fixed if isinstance(fixed, list) else ())]
    properties = _mapping(schema, "properties")
    if step in properties:
        return [properties[step]]
    # A schema that lists its properties is taken to list them all: that is what catches a typo.
    extra = schema.get("additionalProperties", not properties or "patternProperties" in schema)
    return [] if extra is False else [extra]


def _choices(waiting: list[Any], root: Schema) -> list[Schema]:
    """What these schemas' references and alternatives lead to: each once, since they may form a cycle."""
    found: list[Schema] = []
    seen = set()
    while waiting:
        schema = waiting.pop()
        if not isinstance(schema, dict):
            found.append({})
        elif id(schema) not in seen:
            seen.add(id(schema))
            lists = [schema.get(key) for key in ("anyOf", "oneOf", "allOf")]
            options = [option for listed in lists if isinstance(listed, list) for option in listed]
            if isinstance(reference := schema.get("$ref"), str):
                target = reduce(_mapping, reference.split("/")[1:], root if reference[:1] == "#" else {})
                options.append(target or None)
            if "properties" in schema:
                # Beside a list of properties, alternatives often only say which are required.
                options = [o for o in options if isinstance(o, dict) and o.keys() & {"properties", "$ref"}]
            found += [schema] if not options or "properties" in schema else []
            waiting += options
    return found


def _mapping(schema: Schema, key: str) -> Schema:
    return value if isinstance(value := schema.get(key), dict) else {}


def types_of(schema: Schema) -> list[str]:
    declared = schema.get("type") or [json_type(option) for option in enum_of(schema) or ()]
    names = [str(name).lower() for name in (declared if isinstance(declared, list) else [declared])]
    return [*names, "null"] if names and schema.get("nullable") else names


def allows(schema: Schema, name: str) -> bool:
    types = types_of(schema)
    return not types or name in types or (name == "integer" and "number" in types)


def json_type(value: Any) -> str:
    return (
        "integer"
        if isinstance(value, float) and value.is_integer()
        else next((name for kind, name in _JSON_TYPES.items() if isinstance(value, kind)), "null")
    )


def enum_of(schema: Schema) -> list[Any] | None:
    options = [schema["const"]] if "const" in schema else schema.get("enum")
    return options if isinstance(options, list) else None


def in_enum(value: Any, schema: Schema, case_sensitive: bool) -> bool:
    def form(item: Any) -> Any:
        if not isinstance(item, str):
            return item
        return (composed if case_sensitive else folded)(item.strip())

    return (options := enum_of(schema)) is None or form(value) in map(form, options)
