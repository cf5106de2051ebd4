"""What the static healthcheck is told, and what it reports."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from evalstream.errors import unknown
from evalstream.model.base import Strict, Text, refuse

Rule = Literal["mcp-coverage", "cross-refs", "skill-overlap", "persona-hygiene", "pii-secrets"]
RULES: tuple[Rule, ...] = get_args(Rule)
Severity = Literal["warning", "error"]


class Finding(Strict):
    rule: Rule
    severity: Severity
    file: Annotated[str, Field(description="Relative to the folder that was checked.")]
    line: int
    message: str


class Ignore(Strict):
    """Silences the findings that fit every field that is given."""

    rule: Rule | None = None
    file: Annotated[Text | None, Field(description="A file, a folder or a pattern such as `wiki/*.md`.")] = (
        None
    )
    contains: Annotated[Text | None, Field(description="Part of the finding's message.")] = None

    @field_validator("rule", mode="before")
    @classmethod
    def _is_a_rule(cls, rule: Any) -> Any:
        if isinstance(rule, str) and rule not in RULES:
            raise refuse(unknown("rule", rule, RULES))
        return rule

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not (self.rule or self.file or self.contains):
            raise refuse("give `rule`, `file` or `contains`; an empty entry would silence everything")
        return self


class HealthcheckConfig(Strict):
    folder: Annotated[Text, Field(description="The agent's folder, relative to this file.")] = "."
    instructions: Annotated[
        Text | None,
        Field(description="A file in the folder, read in place of CLAUDE.md, AGENTS.md and instructions.md."),
    ] = None
    wiki: Annotated[list[Text], Field(description="Folders of pages, beside any that are named `wiki`.")] = []
    ignore: list[Ignore] = []
