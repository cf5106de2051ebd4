"""Pre-deploy scenarios: test sets, their cases, the agent under test and the publish gate."""

from typing import Annotated, Any, Literal

from pydantic import Field

from evalstream.model.base import Function, Id, Name, Share, Strict, Text


class Agent(Strict):
    """How to call the agent in a scenario. Only a local file can set it."""

    python: Function | None = None
    url: str | None = None
    model: str | None = None
    instructions: str | None = None


class Scenario(Strict):
    prompt: Text | None = None
    question: Text | None = None
    script: list[Text] | None = None
    max_turns: Annotated[int, Field(ge=1, le=50)] = 10
    runs_per_scenario: Annotated[int, Field(ge=1, le=10)] = 1


class TestCase(Strict):
    test_case_id: Id
    name: Name = ""
    scenario: Scenario
    # Empty only after its last check was deleted from the library; it then does not run.
    check_ids: list[Id]
    tool_simulation_config: dict[str, Any] | None = None
    status: Literal["approved", "proposed"] = "approved"


class TestSet(Strict):
    test_set_id: Id
    name: Name = ""
    tool_simulation_config: dict[str, Any] | None = None
    test_cases: list[TestCase] = []


class PublishGate(Strict):
    test_set_ids: list[Id]
    min_pass_rate: Share = 1.0
