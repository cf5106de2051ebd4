"""What is refused when a check is saved, beyond its own shape."""

from collections.abc import Iterator
from contextlib import contextmanager

from evalstream.errors import BadInput, unknown
from evalstream.formats.builder import as_json
from evalstream.model import checks
from evalstream.model.base import Invalid
from evalstream.model.resource import Resource, Tool
from evalstream.scoring.paths import parse_path
from evalstream.scoring.patterns import compile_pattern
from evalstream.scoring.schemas import Schema, allows, enum_of, in_enum, json_type, schemas_at, types_of
from evalstream.scoring.tools import tools_named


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
        targets = schemas_at(parse_path(matcher.argument_path), roots)
    if isinstance(matcher, checks.RegexMatcher):
        with _at("pattern"):
            compile_pattern(matcher.pattern, matcher.ignore_case)
    types = " or ".join(sorted({name for target in targets for name in types_of(target)}))
    if isinstance(matcher, checks.RegexMatcher | checks.ContainsMatcher):
        if not any(allows(target, "string") for target in targets):
            hint = f"; for its items write `{matcher.argument_path}[*]`" if "array" in types else ""
            raise Invalid(
                (("match_type",), f"`{matcher.match_type}` needs a string, but this is {types}{hint}")
            )
    elif isinstance(matcher, checks.ExactMatcher):
        for index, value in enumerate(matcher.expected_values):
            typed = [target for target in targets if allows(target, json_type(value))]
            with _at("expected_values", index):
                if not typed:
                    raise BadInput(f"{as_json(value)} is {json_type(value)}, but the argument is {types}")
                if not any(in_enum(value, target, matcher.case_sensitive) for target in typed):
                    allowed = [option for target in typed for option in enum_of(target) or ()]
                    raise BadInput(f"{as_json(value)} is not one of {as_json(allowed[:30])}")
