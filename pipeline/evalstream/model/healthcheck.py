"""What the static healthcheck is told in the YAML."""

from typing import Annotated, Any, Self, get_args

from pydantic import Field, field_validator, model_validator

from evalstream.errors import unknown
from evalstream.model.base import Strict, Text, refuse
from evalstream.model.healthcheck_report import Rule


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
        if isinstance(rule, str) and rule not in get_args(Rule):
            raise refuse(unknown("rule", rule, get_args(Rule)))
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
