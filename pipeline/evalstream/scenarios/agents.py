"""The three forms of agent under test. Each takes a turn, and leaves what it did in the conversation."""

from collections.abc import Iterable
from pathlib import Path

from evalstream import llm
from evalstream.errors import BadInput, unknown
from evalstream.instrument import Scope
from evalstream.model.resource import Resource
from evalstream.model.scenario import Agent
from evalstream.model.transcript import Part
from evalstream.scenarios.conversation import Call
from evalstream.scenarios.faults import Broke
from evalstream.scenarios.instructions import read_instructions
from evalstream.scenarios.play import Play
from evalstream.scenarios.processes import Pool
from evalstream.scenarios.returned import add_returned
from evalstream.scenarios.tools import Toolbox, Treatment


class PythonAgent:
    system = ""

    def __init__(self, agent: Agent, folder: Path) -> None:
        self._function = agent.python or ""
        self.pool = Pool(folder, [self._function])

    async def open(self, toolboxes: Iterable[Toolbox]) -> None:
        wrapped = set(await self.pool.open())
        for toolbox in toolboxes:
            for node_id, name in sorted(toolbox.named()):
                tool = toolbox.treatment(node_id, name)
                if not tool.is_live and wrapped.isdisjoint(tool.declared.names if tool.declared else [name]):
                    hint = f" Among the wrapped, it is an {unknown('tool', name, wrapped)}" if wrapped else ""
                    raise BadInput(
                        f"{name} is to be simulated, and is not wrapped, so it would really run. Put"
                        f" @evalstream.tool on its function; if it is safe to run, mark it `live` or `read_only`.{hint}"
                    )

    async def get_ready(self, play: Play) -> None:
        """Waiting for a process is no part of a turn's time."""
        play.child = await self.pool.take()

    async def turn(self, play: Play) -> None:
        assert play.child
        chat = play.conversation.as_chat()
        last = await play.child.order(
            play.on_message, function=self._function, messages=chat, context=play.context
        )
        if last["kind"] == "raised":
            raise Broke(f"the agent raised {last['error']}")
        add_returned(play.conversation, last["value"], play.toolbox, play.turn_calls)

    async def close(self) -> None:
        await self.pool.close()


class ChatAgent:
    """A model or an endpoint, whose tool calls the runner answers."""

    def __init__(self, agent: Agent, folder: Path, resource: Resource) -> None:
        self.system = read_instructions(folder, agent.instructions) if agent.instructions else ""
        self._agent = agent
        declared = {tool.tool_id: tool for tool in reversed(Toolbox(resource).declared(agent.node_id or ""))}
        self._tools = [
            llm.Tool(t.tool_id, t.description, t.input_schema or {}) for t in reversed(declared.values())
        ]
        self._functions = {tool.python for tool in declared.values() if tool.python}
        self.pool = Pool(folder, sorted(self._functions))
        # Imported here, since every command imports this module and httpx2 is slow to load.
        from evalstream.scenarios.endpoint import Endpoint

        self._endpoint = Endpoint(agent) if agent.url else None

    async def open(self, toolboxes: Iterable[Toolbox]) -> None:
        for toolbox in toolboxes:
            for offered in self._tools:
                tool = toolbox.treatment(self._agent.node_id or "", offered.name)
                if tool.is_live and tool.config and not _function_of(tool):
                    raise BadInput(
                        f"{offered.name} is marked live, so give the tool a `python` function to run"
                    )
        if self._functions:
            await self.pool.open()

    async def get_ready(self, play: Play) -> None:
        play.chat = [{"role": "system", "content": self.system}] if self.system and self._endpoint else []

    async def turn(self, play: Play) -> None:
        conversation = play.conversation
        play.chat.append({"role": "user", "content": conversation.said()[-1].text})
        while True:
            answer = await self._ask(play)
            if answer.stop in ("cut_off", "malformed"):
                raise Broke(f"the agent's answer was {answer.stop.replace('_', ' ')}")
            play.chat.append(answer.message)
            asked = [
                play.note_call(Scope(), call.name, call.arguments, call.id) for call in answer.tool_calls
            ]
            reply = [Part(0, "reply", answer.text)] if answer.text.strip() else []
            conversation.messages.append(reply + [call.part for call, _ in asked])
            conversation.loose = []
            if not asked:
                return
            for call, tool in asked:
                await self._carry_out(play, call, tool)
                assert call.result
                # Before the result come the calls that the tool itself made.
                conversation.messages += [m for inner in conversation.loose for m in inner.messages]
                conversation.messages.append([call.result])
                conversation.loose = []
                play.chat.append(
                    {"role": "tool", "tool_call_id": call.part.call_id, "content": call.result.text}
                )

    async def close(self) -> None:
        await self.pool.close()
        if self._endpoint:
            await self._endpoint.close()

    async def _ask(self, play: Play) -> llm.Answer:
        if self._endpoint:
            return await self._endpoint.ask(play.chat, self._tools, play.context["eval_run_id"])
        request = llm.Request(
            model=self._agent.model or "",
            purpose="agent",
            system=self.system,
            messages=play.chat,
            tools=self._tools,
        )
        try:
            return await play.asker.models.ask(request, on_spend=play.asker.on_spend)
        except llm.ModelError as error:
            raise Broke(f"the agent has no model: {error}") from None

    async def _carry_out(self, play: Play, call: Call, tool: Treatment) -> None:
        try:
            arguments = call.part.arguments()
        except ValueError as error:
            call.answer(f"Error: {error}", is_error=True)
            return
        if not (tool.is_live and (function := _function_of(tool))):
            await play.simulate(call, tool)
            return
        play.child = play.child or await self.pool.take()
        order = {"function": function, "arguments": arguments, "call_id": call.part.call_id}
        last = await play.child.order(play.on_message, **order)
        if last["kind"] == "done":
            call.answer(last["value"])
        else:
            call.answer(last["error"], is_error=True)


def _function_of(tool: Treatment) -> str | None:
    return tool.declared.python if tool.declared else None
