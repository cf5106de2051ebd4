"""What is refused on saving, with the field and the cause."""

import pytest

from evalstream.model.base import Invalid
from tests.scoring.checking import matcher, saved, usage

SCHEMA = {
    "type": "object",
    "properties": {
        "city": {"type": "string"},
        "guests": {"type": "integer"},
        "price": {"type": "number", "nullable": True},
        "cabin": {"anyOf": [{"enum": ["Economy", "Business"]}, {"type": "null"}]},
        "items": {"type": "array", "items": {"$ref": "#/$defs/item"}},
        "free": {"type": "object"},
    },
    "anyOf": [{"required": ["city"]}, {"required": ["items"]}],
    "$defs": {
        "item": {
            "type": "object",
            "properties": {"name": {"type": "string"}, "part": {"anyOf": [{"$ref": "#/$defs/item"}] * 9}},
        }
    },
}
TOOLS = [{"tool_id": "book", "input_schema": SCHEMA}, {"tool_id": "search"}]
WORKFORCE = {"resource_type": "workforce", "nodes": [{"node_id": "writer", "tools": TOOLS}]}
FIRST = "argument_matchers[0]"


def book(*matchers, **fields):
    return usage("book", "at_least", 1, *matchers, **fields)


def regex(pattern):
    return {"type": "regex", "pattern": pattern}


def assert_refused(config, field, cause, **resource):
    with pytest.raises(Invalid) as caught:
        saved(config, **resource)
    assert caught.value.field == f"check_config.{field}"
    assert cause in caught.value.message


@pytest.mark.parametrize(
    ("config", "field", "cause"),
    [
        (regex("(a"), "pattern", "not a valid pattern"),
        (regex("a" * 513), "pattern", "at most 512"),
        (regex("/refund/i"), "pattern", "without the slashes"),
        *[(regex(p), "pattern", "`negate: true`") for p in ("(?=a)", "(?!a)", "(?<=a)", "(?<!a)", r"(a)\1")],
        (regex(r"(?<x>a)\k<x>"), "pattern", "back-reference"),
        (book(matcher("a", "regex", pattern="(?!a)")), f"{FIRST}.pattern", "negate"),
        (book(*[matcher("a", "not_empty")] * 11), "argument_matchers", "at most 10"),
        (book(matcher("a", "exact", *range(101))), f"{FIRST}.expected_values", "at most 100"),
        (book(matcher("a", "exact", "é" * 4097)), f"{FIRST}.expected_values", "8 KB"),
        (book(matcher("a", "contains", "a" * 5000, "b" * 5000)), f"{FIRST}.expected_values", "8 KB"),
        (book(*[matcher("a", "exact", "a" * 5000)] * 2), "argument_matchers", "8 KB in all"),
        ({"type": "string_contains", "value": "é" * 4097}, "value", "8 KB"),
        (book(matcher("a", "contains", "a", " ")), f"{FIRST}.expected_values[1]", "blank"),
        (book(matcher("a", "exact")), f"{FIRST}.expected_values", "is required"),
        (book(matcher("a", "equals")), f"{FIRST}.match_type", "the nearest is"),
        *[
            (book(matcher(path, "not_empty")), f"{FIRST}.argument_path", "is not a path")
            for path in ("a..b", "a[", "a[-1]", "$.a", "a.*.b", "a ")
        ],
        (usage("book", "exactly", None), "count", "is required"),
        (book(node_id="writer"), "node_id", "only a workforce"),
        (usage("a*b"), "tool_id", "only at the end"),
        ({"type": "regex", "patern": "a"}, "patern", "the nearest is 'pattern'"),
        ({"type": "regexp"}, "type", "the nearest is 'regex'"),
    ],
)
def test_refused_on_any_resource(config, field, cause):
    assert_refused(config, field, cause)


@pytest.mark.parametrize(
    ("config", "field", "cause"),
    [
        (usage("serch"), "tool_id", "the nearest is 'search'"),
        (usage("mcp__*"), "tool_id", "unknown tool"),
        ({"type": "tool_order", "before": "search", "after": "bok"}, "after", "the nearest is 'book'"),
        (book(matcher("town", "not_empty")), f"{FIRST}.argument_path", "not in the tool's `input_schema`"),
        (book(matcher("items[0].part.nam", "not_empty")), f"{FIRST}.argument_path", "the nearest is 'name'"),
        (book(matcher("items.name", "not_empty")), f"{FIRST}.argument_path", "write `[*]`"),
        (book(matcher("city[*]", "not_empty")), f"{FIRST}.argument_path", "no list"),
        (book(matcher("guests", "regex", pattern="1")), f"{FIRST}.match_type", "this is integer"),
        (book(matcher("items", "contains", "a")), f"{FIRST}.match_type", "needs a string"),
        (book(matcher("guests", "exact", 1, "2")), f"{FIRST}.expected_values[1]", "is string"),
        (book(matcher("guests", "exact", True)), f"{FIRST}.expected_values[0]", "is boolean"),
        (book(matcher("guests", "exact", 1.5)), f"{FIRST}.expected_values[0]", "is number"),
        (book(matcher("cabin", "exact", "first")), f"{FIRST}.expected_values[0]", "is not one of"),
        (
            book(matcher("cabin", "exact", "economy", case_sensitive=True)),
            f"{FIRST}.expected_values[0]",
            "one of",
        ),
    ],
)
def test_refused_only_where_tools_are_declared(config, field, cause):
    assert_refused(config, field, cause, tools=TOOLS)
    saved(config)


def test_refused_on_a_workforce():
    assert_refused(book(matcher("city", "not_empty")), "node_id", "is required", **WORKFORCE)
    assert_refused(book(node_id="writter"), "node_id", "the nearest is 'writer'", **WORKFORCE)
    assert_refused(usage("serch", node_id="writer"), "tool_id", "the nearest is 'search'", **WORKFORCE)


@pytest.mark.parametrize(
    "config",
    [
        regex("a" * 512),
        book(*[matcher("city", "not_empty")] * 10),
        book(matcher("guests", "exact", 2.0, *range(99))),
        book(matcher("city", "exact", "a" * 8192)),
        book(matcher("price", "exact", 1, 1.5, None)),
        book(matcher("cabin", "exact", " economy", None)),
        book(matcher("items[*]" + ".part" * 40 + ".name", "contains", "a")),
        book(matcher("free.any[0].thing", "regex", pattern="a")),
        usage("*", "at_least", 1, matcher("query", "not_empty")),
    ],
)
def test_accepted(config):
    saved(config, tools=TOOLS)
