"""One run under way: its conversation, and the answers to its tool calls."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from evalstream.errors import unknown
from evalstream.formats.builder import as_json
from evalstream.instrument import Scope
from evalstream.model.resource import Resource
from evalstream.model.scenario import Agent
from evalstream.scenarios import simulated
from evalstream.scenarios.asking import Asker
from evalstream.scenarios.conversation import Call, Conversation
from evalstream.scenarios.faults import Broke
from evalstream.scenarios.processes import Child
from evalstream.scenarios.tools import Toolbox, Treatment
from evalstream.sensitive import Masker


@dataclass
class Play:
    resource: Resource
    agent: Agent
    toolbox: Toolbox
    asker: Asker
    masker: Masker
    tool_model: str
    context: dict[str, Any]
    conversation: Conversation
    # The process that this run has to itself, from its first need of one.
    child: Child | None = None
    # The conversation in the provider's own form, for an agent that is a model or an endpoint.
    chat: list[dict[str, Any]] = field(default_factory=list)
    turn_calls: list[Call] = field(default_factory=list)
    _answered: Counter[tuple[str, str]] = field(default_factory=Counter)

    def note_call(self, scope: Scope, name: str, arguments: str, call_id: str = "") -> tuple[Call, Treatment]:
        nodes = [node.node_id for node in self.resource.nodes]
        if not scope.node_id or self.resource.resource_type == "agent":
            scope = scope._replace(node_id=self.conversation.node_id)
        elif nodes and scope.node_id not in nodes:
            raise Broke(f"the agent entered an {unknown('node', scope.node_id, nodes)}")
        if len(self.turn_calls) >= self.agent.max_tool_steps:
            raise Broke(
                f"the agent made over {self.agent.max_tool_steps} tool calls in one turn (`max_tool_steps`)"
            )
        treatment = self.toolbox.treatment(scope.node_id, name)
        self.turn_calls.append(self.conversation.record(scope, treatment.tool_id, name, arguments, call_id))
        return self.turn_calls[-1], treatment

    async def simulate(self, call: Call, tool: Treatment) -> Any:
        if tool.config and (outputs := tool.config.fixed):
            place = call.scope.node_id, tool.tool_id
            output = outputs[min(self._answered[place], len(outputs) - 1)]
            self._answered[place] += 1
        else:
            said, calls = self.conversation.said(), list(self.conversation.calls.values())
            output = await simulated.tool_output(self.asker, self.tool_model, tool, said, calls, self.masker)
        call.answer(output if isinstance(output, str) else as_json(output))
        return output

    async def on_message(self, message: dict[str, Any]) -> dict[str, Any] | None:
        """From a wrapped tool: its call, or the result that it had live."""
        if message["kind"] == "result":
            self.conversation.calls[message["call_id"]].answer(message["text"], message["is_error"])
            return None
        call, tool = self.note_call(Scope(*message["scope"]), message["tool"], message["arguments"])
        return {"call_id": call.part.call_id} if tool.is_live else {"output": await self.simulate(call, tool)}
