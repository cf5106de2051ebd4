"""Tool simulation, as users write it: the long form, and a short one beside it."""

from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, model_validator

from evalstream.model.base import Id, Strict, Text, refuse

ModelName = Annotated[str, Field(pattern=r"^(anthropic-|claude-|openai-)\S+$", max_length=200)]
# So that a config reads back as it was written.
IfGiven = Field(exclude_if=lambda value: value is None)
IfAny = Field(exclude_if=lambda value: not value)


class SimulateOutput(Strict):
    is_simulated: bool = True
    simulation_prompt: Annotated[str | None, Field(max_length=8192), IfGiven] = None
    model: Annotated[ModelName | None, IfGiven] = None


class OutputOverrides(Strict):
    simulate_output: Annotated[SimulateOutput | None, IfGiven] = None


class Override(Strict):
    output_overrides_enabled: bool = True
    output_overrides: Annotated[OutputOverrides | None, IfGiven] = None


class Overrides(Strict):
    default: Override


class ToolConfig(Strict):
    """One of `output`, `outputs`, `live`, `simulation_prompt` and `overrides`. With none, a model answers."""

    output: Annotated[JsonValue, Field(description="The result of every call."), IfGiven] = None
    outputs: Annotated[
        list[JsonValue] | None,
        Field(min_length=1, description="One for each call; the last repeats."),
        IfGiven,
    ] = None
    live: Annotated[bool | None, Field(description="Really run the tool."), IfGiven] = None
    simulation_prompt: Annotated[Text | None, IfGiven] = None
    model: Annotated[ModelName | None, IfGiven] = None
    overrides: Annotated[Overrides | None, IfGiven] = None

    @model_validator(mode="before")
    @classmethod
    def _null_is_an_output(cls, data: Any) -> Any:
        return {"outputs": [None]} if data == {"output": None} else data

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        ways = {
            "output": self.output is not None,
            "outputs": self.outputs,
            "live": self.live or (self.live is False and self.overrides),
            "simulation_prompt" if self.simulation_prompt else "model": self.simulation_prompt or self.model,
            "overrides": self.overrides,
        }
        if len(given := [name for name, value in ways.items() if value]) > 1:
            raise refuse(f"cannot stand beside `{given[0]}`; keep one of them", given[1])
        return self

    @property
    def fixed(self) -> list[JsonValue] | None:
        return self.outputs if self.output is None else [self.output]

    @property
    def by_model(self) -> SimulateOutput:
        overrides = self.overrides.default.output_overrides if self.overrides else None
        return (overrides and overrides.simulate_output) or SimulateOutput.model_construct(
            simulation_prompt=self.simulation_prompt, model=self.model
        )

    @property
    def is_live(self) -> bool:
        if self.overrides is None:
            return bool(self.live)
        return not (self.overrides.default.output_overrides_enabled and self.by_model.is_simulated)


class ToolConfigs(Strict):
    tool_configs: Annotated[dict[Id, ToolConfig], IfAny] = {}


class Simulation(ToolConfigs):
    """What answers each tool in a scenario. A tool that is neither marked live nor read-only is simulated."""

    node_configs: Annotated[dict[Id, ToolConfigs], IfAny] = {}
    agent_configs: Annotated[
        dict[Id, ToolConfigs],
        Field(description="For the agent's nodes that have no entry of their own."),
        IfAny,
    ] = {}
