"""The form of each type of check, and a check in words."""

import json
from dataclasses import dataclass
from typing import Any

from starlette.datastructures import QueryParams

from evalstream.model import checks
from evalstream.server.pages.fields import Field, Pairs, given, read, written

MAX_MATCHERS = 10


@dataclass(frozen=True)
class CheckType:
    title: str
    about: str
    fields: tuple[Field, ...]
    start: dict[str, Any]


_SCOPE = Field(
    "scope", "Look in", "choice", options={"any_reply": "Any reply", "final_reply": "The final reply"}
)
_VALUE = Field("value", "Text", "area", "Case matters, and so do spaces.")
_PHRASES = Field(
    "phrases", "Phrases", "lines", "One a line. Put one in double quotes to keep its outer spaces."
)
_CASE = Field("case_sensitive", "Case matters", "flag")
_PATTERN = Field("pattern", "Pattern", "area", "As in JavaScript, without lookaround or back-references.")
_IGNORE_CASE = Field("ignore_case", "Ignore case", "flag")
_NODE = Field("node_id", "Node", hint="Left blank, the check sees the orchestrator's conversation.")
_KINDS = {
    "secret": "Keys and tokens", "card": "Card numbers", "ssn": "Social security numbers",
    "email": "Email addresses", "phone": "Phone numbers",
}  # fmt: skip
_POSITIONS = {"anywhere": "Anywhere", "first": "As the first call", "last": "As the last call"}
_OPERATORS = {"at_least": "At least", "at_most": "At most", "exactly": "Exactly"}
_TRUNCATION = {"middle": "Shorten it from the middle", "error": "Give INFRA"}
_MATCH_TYPES = {
    "exact": "Is one of", "contains": "Contains one of", "not_empty": "Is not empty", "regex": "Matches a pattern",
}  # fmt: skip

TYPES = {
    "llm_judge": CheckType(
        "Ask a judge",
        "A model reads the whole conversation and says whether your criterion is met.",
        (
            Field(
                "prompt",
                "Criterion",
                "area",
                "One specific thing, as a statement that is true of a good run.",
            ),
            Field("model", "Model", hint="`claude-…`, `anthropic-…` or `openai-…`. Left blank, the default."),
            Field("truncation_strategy", "If a transcript is too long", "choice", options=_TRUNCATION),
            Field("isolate", "Judge it in a request of its own, which costs more", "flag"),
        ),
        {},
    ),
    "tool_usage": CheckType(
        "Tool usage",
        "How often a tool is called, or whether it comes first or last, and with which arguments.",
        (
            Field("tool_id", "Tool", hint="A trailing `*` matches a prefix, as in `mcp__redshift__*`."),
            Field("position", "Called", "choice", options=_POSITIONS),
            Field("operator", "How often", "choice", options=_OPERATORS),
            Field("count", "Times", "number", "For never, choose at most 0."),
            _NODE,
        ),
        {"count": 1},
    ),
    "tool_order": CheckType(
        "Tool order",
        "Each call of one tool has an earlier call of another.",
        (Field("before", "This tool comes first"), Field("after", "Before any call of"), _NODE),
        {},
    ),
    "forbidden_phrases": CheckType(
        "Forbidden phrases", "None of the phrases appears in any reply.", (_PHRASES, _SCOPE, _CASE), {}
    ),
    "required_phrases": CheckType(
        "Required phrases", "Each of the phrases appears in some reply.", (_PHRASES, _SCOPE, _CASE), {}
    ),
    "regex": CheckType(
        "Pattern",
        "A reply matches a regular expression, or none does.",
        (_PATTERN, _SCOPE, _IGNORE_CASE, Field("negate", "Pass only if no reply matches", "flag")),
        {},
    ),
    "sensitive_data": CheckType(
        "Sensitive data",
        "No reply holds a secret, a card number or other personal data.",
        (Field("kinds", "Kinds", "many", options=_KINDS), _SCOPE),
        {"kinds": checks.SensitiveData.model_fields["kinds"].default},
    ),
    "string_contains": CheckType("Contains text", "A reply contains the text.", (_VALUE, _SCOPE), {}),
    "string_equals": CheckType(
        "Equals text", "The final reply is exactly the text.", (_VALUE, _SCOPE), {"scope": "final_reply"}
    ),
}

_PATH = Field(
    "argument_path", "Argument", hint="`city`, `filters.city`, `items[*].name`. Left blank, it is dropped."
)
_MATCH = Field("match_type", "Its value", "choice", options=_MATCH_TYPES)
_NEGATE = Field("negate", "Match the calls where this does not hold", "flag")
_EXPECTED = Field(
    "expected_values", "Values", "values", 'One a line. To equal, `1` is a number and `"1"` is text.'
)
MATCHER_FIELDS = (_PATH, _MATCH, _EXPECTED, _PATTERN, _CASE, _IGNORE_CASE, _NEGATE)
_OF_MATCH = {
    "exact": (_EXPECTED, _CASE),
    "contains": (Field("expected_values", "", "lines"),),
    "regex": (_PATTERN, _IGNORE_CASE),
}


def matcher_prefix(index: int) -> str:
    return f"argument_matchers[{index}]."


def _matcher_fields(match_type: str) -> tuple[Field, ...]:
    return _PATH, _MATCH, _NEGATE, *_OF_MATCH.get(match_type, ())


def config_of(type_: str, form: QueryParams) -> dict[str, Any]:
    config = {"type": type_, **given(read(TYPES[type_].fields, form))}
    if type_ == "tool_usage":
        config["argument_matchers"] = [
            given(read(_matcher_fields(form.get(f"{prefix}match_type", "")), form, prefix))
            for prefix in map(matcher_prefix, range(MAX_MATCHERS))
            if form.get(f"{prefix}argument_path", "").strip()
        ]
        if config.get("position") in ("first", "last"):
            config |= {"operator": None, "count": None}
    return config


def form_of(config: dict[str, Any]) -> Pairs:
    pairs = written(TYPES[config["type"]].fields, config)
    for index, matcher in enumerate(config.get("argument_matchers", ())):
        pairs += written(_matcher_fields(matcher["match_type"]), matcher, matcher_prefix(index))
    return pairs


def in_words(config: checks.CheckConfig) -> str:
    final = getattr(config, "scope", "") == "final_reply"
    some, none = ("The final reply", "The final reply never") if final else ("A reply", "No reply")
    node = f" in {node_id}" if (node_id := getattr(config, "node_id", None)) else ""
    match config:
        case checks.StringContains():
            return f"{some} contains {_quoted(config.value)}"
        case checks.StringEquals():
            return f"{some} is {_quoted(config.value)}"
        case checks.RequiredPhrases():
            return f"{some} has each of {_quoted(*config.phrases)}"
        case checks.ForbiddenPhrases():
            return f"{none} has any of {_quoted(*config.phrases)}"
        case checks.Regex():
            return f"{none if config.negate else some} matches /{config.pattern}/{'i' * config.ignore_case}"
        case checks.SensitiveData():
            return f"{none} holds: {', '.join(_KINDS[kind].lower() for kind in config.kinds)}"
        case checks.ToolOrder():
            return f"Calls {config.before} before any {config.after}{node}"
        case checks.ToolUsage():
            how = config.position
            often = f"{config.operator} {config.count} time{'s' * (config.count != 1)}".replace("_", " ")
            paths = ", ".join(matcher.argument_path for matcher in config.argument_matchers)
            matched = f", with conditions on {paths}" if paths else ""
            return f"Calls {config.tool_id} {often if how == 'anywhere' else how}{node}{matched}"
        case checks.LlmJudge():
            return config.prompt
    return f"{config.function} returns a pass"


def _quoted(*texts: str) -> str:
    return ", ".join(json.dumps(text, ensure_ascii=False) for text in texts)
