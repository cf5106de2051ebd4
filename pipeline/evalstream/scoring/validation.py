"""What is refused when a check is saved, beyond its own shape."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalstream.errors import BadInput, unknown
from evalstream.formats.builder import as_json
from evalstream.model import checks
from evalstream.model.base import Invalid
from evalstream.model.resource import Resource, Tool
from evalstream.scoring.paths import Step, parse_path
from evalstream.scoring.patterns import compile_pattern
from evalstream.scoring.text import folded
from evalstream.scoring.tools import tools_named

Schema = dict[str, Any]

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


@contextmanager
def _at(*place: str | int) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise error.under(*place) from None
    except BadInput as error:
        raise Invalid((place, error.message)) from None


def validate_check(config: checks.CheckConfig, resource: Resource) -> None:
    """Raises `Invalid`, with a place under `check_config`."""
    with _at("check_config"):
        match config:
            case checks.Regex():
                with _at("pattern"):
                    compile_pattern(config.pattern, config.ignore_case)
            case checks.ToolOrder():
                _declared_tools(config.before, "before", config.node_id, resource)
                _declared_tools(config.after, "after", config.node_id, resource)
            case checks.ToolUsage():
                _validate_usage(config, resource)


def _declared_tools(tool_id: str, field: str, node_id: str | None, resource: Resource) -> list[Tool]:
    with _at("node_id"):
        if node_id and resource.resource_type == "agent":
            raise BadInput("only a workforce has nodes, and this resource is an agent")
        nodes = [node.node_id for node in resource.nodes]
        if node_id and nodes and node_id not in nodes:
            raise BadInput(unknown("node", node_id, nodes))
    declared = resource.tools_of(node_id)
    named = tools_named(tool_id, declared)
    with _at(field):
        if "*" in tool_id[:-1]:
            raise BadInput("`*` may stand only at the end, where it matches a prefix")
        if declared and not named:
            raise BadInput(unknown("tool", tool_id, (name for tool in declared for name in tool.names)))
    return named


def _validate_usage(config: checks.ToolUsage, resource: Resource) -> None:
    if config.argument_matchers and resource.resource_type == "workforce" and not config.node_id:
        raise Invalid((("node_id",), "is required on a workforce when there are `argument_matchers`"))
    schemas: list[Schema] = [
        tool.input_schema or {}
        for tool in _declared_tools(config.tool_id, "tool_id", config.node_id, resource)
    ]
    for index, matcher in enumerate(config.argument_matchers):
        with _at("argument_matchers", index):
            _validate_matcher(matcher, schemas or [{}])


def _validate_matcher(matcher: checks.Matcher, roots: list[Schema]) -> None:
    with _at("argument_path"):
        targets = _schemas_at(parse_path(matcher.argument_path), roots)
    if isinstance(matcher, checks.RegexMatcher):
        with _at("pattern"):
            compile_pattern(matcher.pattern, matcher.ignore_case)
    types = " or ".join(sorted({name for target in targets for name in _types(target)}))
    if isinstance(matcher, checks.RegexMatcher | checks.ContainsMatcher):
        if not any(_allows(target, "string") for target in targets):
            hint = f"; for its items write `{matcher.argument_path}[*]`" if "array" in types else ""
            raise Invalid(
                (("match_type",), f"`{matcher.match_type}` needs a string, but this is {types}{hint}")
            )
    elif isinstance(matcher, checks.ExactMatcher):
        for index, value in enumerate(matcher.expected_values):
            typed = [target for target in targets if _allows(target, _json_type(value))]
            with _at("expected_values", index):
                if not typed:
                    raise BadInput(f"{as_json(value)} is {_json_type(value)}, but the argument is {types}")
                if not any(_in_enum(value, target, matcher.case_sensitive) for target in typed):
                    allowed = [option for target in typed for option in _enum(target) or ()]
                    raise BadInput(f"{as_json(value)} is not one of {as_json(allowed[:30])}")


def _schemas_at(steps: list[Step], roots: list[Schema]) -> list[Schema]:
    """Every schema that the path may lead to; `{}` where the schema does not say."""
    current = [(schema, root) for root in roots for schema in _choices(root, root)]
    for step in steps:
        inner = [(child, root) for schema, root in current for child in _children(schema, step)]
        if not inner:
            keys = [key for schema, _ in current for key in _mapping(schema, "properties")]
            if not isinstance(step, str):
                raise BadInput("the tool's `input_schema` has no list at that place")
            hint = "; it is a list, so write `[*]`" if any("items" in schema for schema, _ in current) else ""
            raise BadInput(f"not in the tool's `input_schema`: {unknown('argument', step, keys)}{hint}")
        current = [(schema, root) for child, root in inner for schema in _choices(child, root)]
    return [schema for schema, _ in current]


def _children(schema: Schema, step: Step) -> list[Any]:
    if not _allows(schema, "object" if isinstance(step, str) else "array"):
        return []
    if not isinstance(step, str):
        return [schema.get("items")]
    properties = _mapping(schema, "properties")
    if step in properties:
        return [properties[step]]
    # A schema that lists its properties is taken to list them all: that is what catches a typo.
    extra = schema.get("additionalProperties", not properties or "patternProperties" in schema)
    return [] if extra is False else [extra]


def _choices(schema: Any, root: Schema, depth: int = 0) -> list[Schema]:
    if not isinstance(schema, dict) or depth > 4:
        return [{}]
    if isinstance(reference := schema.get("$ref"), str):
        target: Any = root if reference.startswith("#") else {}
        for key in reference.split("/")[1:]:
            target = _mapping(target, key)
        return _choices(target, root, depth + 1)
    options = [
        o for key in ("anyOf", "oneOf", "allOf") if isinstance(schema.get(key), list) for o in schema[key]
    ]
    own = [schema] if not options or "properties" in schema else []
    return own + [choice for option in options for choice in _choices(option, root, depth + 1)]


def _mapping(schema: Schema, key: str) -> Schema:
    return value if isinstance(value := schema.get(key), dict) else {}


def _types(schema: Schema) -> list[str]:
    declared = schema.get("type") or [_json_type(option) for option in _enum(schema) or ()]
    return [str(name) for name in (declared if isinstance(declared, list) else [declared])]


def _allows(schema: Schema, name: str) -> bool:
    types = _types(schema)
    return not types or name in types or (name == "integer" and "number" in types)


def _json_type(value: Any) -> str:
    return (
        "integer"
        if isinstance(value, float) and value.is_integer()
        else next((name for kind, name in _JSON_TYPES.items() if isinstance(value, kind)), "null")
    )


def _enum(schema: Schema) -> list[Any] | None:
    options = [schema["const"]] if "const" in schema else schema.get("enum")
    return options if isinstance(options, list) else None


def _in_enum(value: Any, schema: Schema, case_sensitive: bool) -> bool:
    def form(item: Any) -> Any:
        if not isinstance(item, str):
            return item
        return item.strip() if case_sensitive else folded(item.strip())

    return (options := _enum(schema)) is None or form(value) in map(form, options)
