"""Pre-deploy scenarios: test sets, their cases, the agent under test and the publish gate."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, field_validator, model_validator

from evalstream.model.base import AsText, Function, Id, Name, Share, Strict, Text, parse, refuse
from evalstream.model.simulation import Simulation

DEFAULT_TURNS, MAX_TURNS = 10, 50
MAX_MESSAGE_LENGTH = 100_000
Said = Annotated[str, Field(min_length=1, max_length=MAX_MESSAGE_LENGTH), AsText]
CaseStatus = Literal["approved", "proposed"]

_FORMS = ("prompt", "question", "script")
_PIN = re.compile(r"\r?\n\r?\nStart by saying:\s")
_SECRET_NAME = re.compile(r"key|token|secret|password|^sig|^code$", re.IGNORECASE)


class Agent(Strict):
    """How to call the agent in a scenario: `python`, `url` or `model`. Only a local file can set it."""

    python: Function | None = None
    url: Annotated[Text | None, Field(description="An OpenAI-compatible chat endpoint.")] = None
    model: Annotated[Name | None, Field(description="Beside `url`, the name that is sent to it.")] = None
    instructions: Annotated[Text | None, Field(description="The file that holds the system prompt.")] = None
    api_key_env: Annotated[
        str | None, Field(pattern=r"^[A-Z_][A-Z0-9_]*$", description="The variable that holds the url's key.")
    ] = None
    node_id: Annotated[Id | None, Field(description="In a workforce, the orchestrator's node.")] = None
    timeout: Annotated[float, Field(gt=0, le=3600, description="Seconds for one turn.")] = 120.0
    max_tool_steps: Annotated[int, Field(ge=1, le=10_000, description="Tool calls in one turn.")] = 50

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise refuse("must look like https://host/v1/chat/completions")
            if "@" in parts.netloc or any(_SECRET_NAME.search(name) for name, _ in parse_qsl(parts.query)):
                raise refuse("must hold no secret; put the key in a variable, and name that in `api_key_env`")
        return url

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if bool(self.python) == bool(self.url or self.model):
            raise refuse("give one of `python`, `url` and `model`")
        if self.api_key_env and not self.url:
            raise refuse("is only for an agent with a `url`", "api_key_env")
        if self.model and not self.url and not self.model.startswith(("anthropic-", "claude-", "openai-")):
            raise refuse("must start with anthropic-, claude- or openai-", "model")
        return self


class Scenario(Strict):
    """Give one of `prompt`, `question` and `script`. Only a prompt needs a model."""

    prompt: Annotated[
        Said | None,
        Field(
            description="A simulated user's persona. A last paragraph `Start by saying: ...` pins its opening."
        ),
    ] = None
    question: Annotated[Said | None, Field(description="One fixed message.")] = None
    script: Annotated[
        list[Said] | None,
        Field(min_length=1, max_length=MAX_TURNS, description="Fixed messages, one a turn."),
    ] = None
    max_turns: Annotated[int, Field(ge=1, le=MAX_TURNS)] = DEFAULT_TURNS
    runs_per_scenario: Annotated[int, Field(ge=1, le=10)] = 1

    @model_validator(mode="before")
    @classmethod
    def _a_script_is_played_whole(cls, data: Any) -> Any:
        if (
            isinstance(data, dict)
            and isinstance(script := data.get("script"), list)
            and len(script) > DEFAULT_TURNS
        ):
            return {"max_turns": min(len(script), MAX_TURNS)} | data
        return data

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if [self.prompt, self.question, self.script].count(None) != 2:
            raise refuse("give one of `prompt`, `question` and `script`")
        if any(not message.strip() for message in self.fixed_messages):
            raise refuse(
                "a message is blank", "prompt" if self.prompt else "script" if self.script else "question"
            )
        return self

    def patched(self, given: dict[str, Any]) -> "Scenario":
        """A new `prompt`, `question` or `script` takes the place of whichever it had. Raises `Invalid`."""
        replaced: set[str] = set()
        if any(given.get(form) is not None for form in _FORMS):
            replaced.update(_FORMS)
            # A limit that came from the old script's length would cut a longer one short.
            if self.max_turns == max(DEFAULT_TURNS, len(self.script or ())):
                replaced.add("max_turns")
        return parse(Scenario, self.model_dump(exclude=replaced) | given)

    @property
    def fixed_messages(self) -> list[str]:
        """What the user says first, word for word."""
        if self.prompt is None:
            return self.script or [self.question or ""]
        *persona, last = _PIN.split(self.prompt)
        # YAML's block style ends every text with a line break.
        return [last.rstrip("\r\n")] if persona else []


class TestCase(Strict):
    test_case_id: Id
    name: Name = ""
    scenario: Scenario
    # Empty only after its last check was deleted from the library; it then does not run.
    check_ids: list[Id]
    tool_simulation_config: Simulation | None = None
    status: CaseStatus = "approved"
    promoted_from: Annotated[
        Annotated[str, Field(max_length=1024), AsText] | None,
        Field(description="The conversation that it was made from. Erasing that erases the case."),
    ] = None

    @property
    def title(self) -> str:
        return self.name or self.test_case_id


class TestSet(Strict):
    test_set_id: Id
    name: Name = ""
    tool_simulation_config: Simulation | None = None
    test_cases: list[TestCase] = []


class PublishGate(Strict):
    test_set_ids: list[Id]
    min_pass_rate: Share = 1.0
