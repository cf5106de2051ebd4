"""Checks as users write them. A new type is one class here and one function in `scoring/`."""

from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import AfterValidator, Field, JsonValue, model_validator

from evalstream.model.base import AsText, Function, Id, Name, Strict, Text, refuse
from evalstream.model.sensitive import DEFAULT_KINDS, SensitiveKind

MAX_VALUE_BYTES = 8192


def _size(values: list[Any]) -> int:
    return sum(len(v.encode() if isinstance(v, str) else msgspec.json.encode(v)) for v in values)


def _within_size(values: list[Any]) -> list[Any]:
    if (size := _size(values)) > MAX_VALUE_BYTES:
        raise refuse(f"holds {size:,} bytes; the limit is 8 KB, in one value or in all")
    return values


Small = AfterValidator(_within_size)
Pattern = Annotated[str, Field(min_length=1, max_length=512, description="As in JavaScript."), AsText]
Phrases = Annotated[list[Text], Field(min_length=1, max_length=100), Small]
Value = Annotated[Text, AfterValidator(lambda value: _within_size([value])[0])]
Scope = Literal["any_reply", "final_reply"]


class TextCheck(Strict):
    scope: Scope = "any_reply"


class StringContains(TextCheck):
    """A reply contains the value, case-sensitively."""

    type: Literal["string_contains"]
    value: Value


class StringEquals(TextCheck):
    """The final reply is exactly the value."""

    type: Literal["string_equals"]
    value: Value
    scope: Scope = "final_reply"


class RequiredPhrases(TextCheck):
    """Each phrase appears in some reply."""

    type: Literal["required_phrases"]
    phrases: Phrases
    case_sensitive: bool = False


class ForbiddenPhrases(TextCheck):
    """No phrase appears in any reply."""

    type: Literal["forbidden_phrases"]
    phrases: Phrases
    case_sensitive: bool = False


class Regex(TextCheck):
    """A reply matches the pattern; with `negate`, none does."""

    type: Literal["regex"]
    pattern: Pattern
    ignore_case: bool = False
    negate: bool = False


class SensitiveData(TextCheck):
    """No reply holds data of these kinds."""

    type: Literal["sensitive_data"]
    kinds: Annotated[list[SensitiveKind], Field(min_length=1)] = list(DEFAULT_KINDS)


class BaseMatcher(Strict):
    argument_path: Annotated[
        Id, Field(description="`city`, `filters.city`, `items[0].name`, `items[*].name`")
    ]
    negate: bool = False


class ExactMatcher(BaseMatcher):
    match_type: Literal["exact"]
    expected_values: Annotated[list[JsonValue], Field(min_length=1, max_length=100), Small]
    case_sensitive: bool = False


class ContainsMatcher(BaseMatcher):
    match_type: Literal["contains"]
    expected_values: Phrases

    @model_validator(mode="after")
    def _none_is_blank(self) -> Self:
        for index, value in enumerate(self.expected_values):
            if value.isspace():
                raise refuse("is blank once trimmed, so every string would hold it", "expected_values", index)
        return self


class NotEmptyMatcher(BaseMatcher):
    match_type: Literal["not_empty"]


class RegexMatcher(BaseMatcher):
    match_type: Literal["regex"]
    pattern: Pattern
    ignore_case: bool = False


Matcher = Annotated[
    ExactMatcher | ContainsMatcher | NotEmptyMatcher | RegexMatcher, Field(discriminator="match_type")
]


class ToolUsage(Strict):
    """How often a tool is called, or whether it is called first or last. A trailing `*` matches a prefix."""

    type: Literal["tool_usage"]
    tool_id: Id
    position: Literal["anywhere", "first", "last"] = "anywhere"
    operator: Literal["at_least", "at_most", "exactly"] | None = None
    count: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    argument_matchers: Annotated[list[Matcher], Field(max_length=10)] = []
    node_id: Id | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for field in ("operator", "count"):
            if self.position == "anywhere" and getattr(self, field) is None:
                raise refuse("is required when `position` is `anywhere`", field)
        values = [v for matcher in self.argument_matchers for v in getattr(matcher, "expected_values", ())]
        if _size(values) > MAX_VALUE_BYTES:
            raise refuse("the expected values hold over 8 KB in all", "argument_matchers")
        return self


class ToolOrder(Strict):
    """Each call of `after` has an earlier call of `before`."""

    type: Literal["tool_order"]
    before: Id
    after: Id
    node_id: Id | None = None


class LlmJudge(Strict):
    """A model reads the transcript and says whether the criterion in `prompt` is met."""

    type: Literal["llm_judge"]
    prompt: Text
    model: Annotated[str, Field(pattern=r"^(anthropic-|claude-|openai-)\S+$", max_length=200)] | None = None
    truncation_strategy: Literal["middle", "error"] = "middle"
    isolate: bool = False


class PythonCheck(Strict):
    """Your own function of the transcript. Only a local file can name it."""

    type: Literal["python"]
    function: Function


CheckConfig = Annotated[
    StringContains
    | StringEquals
    | RequiredPhrases
    | ForbiddenPhrases
    | Regex
    | SensitiveData
    | ToolUsage
    | ToolOrder
    | LlmJudge
    | PythonCheck,
    Field(discriminator="type"),
]


class Check(Strict):
    check_id: Id
    name: Name = ""
    check_config: CheckConfig
    # Kept by the catalog, which raises it on each edit; a value in a file is ignored.
    revision: int = 1

    @property
    def title(self) -> str:
        return self.name or self.check_id

    @property
    def is_judged(self) -> bool:
        return isinstance(self.check_config, LlmJudge)
