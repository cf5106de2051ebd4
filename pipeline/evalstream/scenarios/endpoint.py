"""An agent behind an OpenAI-compatible chat endpoint."""

import os
from collections.abc import Sequence
from typing import Any

import httpx2
import msgspec

from evalstream.errors import BadInput
from evalstream.formats.builder import as_text
from evalstream.llm import Answer, Tokens, Tool, ToolCall
from evalstream.model.scenario import Agent
from evalstream.scenarios.faults import Broke
from evalstream.scenarios.processes import MAX_MESSAGE_BYTES


class _Function(msgspec.Struct):
    name: str
    arguments: Any = ""


class _Call(msgspec.Struct):
    function: _Function
    id: str | None = None


class _Message(msgspec.Struct):
    content: Any = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class Endpoint:
    """Nothing is asked twice: the agent behind it may have acted on the first request."""

    def __init__(self, agent: Agent) -> None:
        self._model = agent.model
        self._key = os.environ.get(agent.api_key_env or "", "").strip()
        if agent.api_key_env and not (self._key and self._key.isascii() and self._key.isprintable()):
            raise BadInput(f"{agent.api_key_env} is not set to a key", "agent.api_key_env")
        url = httpx2.URL(agent.url or "")
        base = url.path.rstrip("/")
        self._url = url.copy_with(path=f"{base}/chat/completions") if base.endswith("/v1") else url
        self._http = httpx2.AsyncClient(
            headers={"authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx2.Timeout(None, connect=10),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        )

    async def ask(self, messages: list[dict[str, Any]], tools: Sequence[Tool], eval_run_id: str) -> Answer:
        body: dict[str, Any] = {"messages": messages} | ({"model": self._model} if self._model else {})
        if tools:
            described = (
                {"name": t.name, "description": t.description, "parameters": t.parameters} for t in tools
            )
            body["tools"] = [{"type": "function", "function": function} for function in described]
        data = await self._post(body, {"x-evalstream-run-id": eval_run_id})
        try:
            choice = msgspec.json.decode(data, type=_Completion).choices[0]
        except (ValueError, IndexError, RecursionError) as error:
            raise Broke(f"the agent's url did not answer with a chat completion: {error}") from None
        calls = tuple(
            ToolCall(
                call.id or f"call_{len(messages)}_{n}", call.function.name, as_text(call.function.arguments)
            )
            for n, call in enumerate(choice.message.tool_calls or ())
        )
        text = as_text(choice.message.content or choice.message.refusal)
        return Answer(text, "cut_off" if choice.finish_reason == "length" else "done", Tokens(), calls)

    async def close(self) -> None:
        await self._http.aclose()

    async def _post(self, body: dict[str, Any], headers: dict[str, str]) -> bytes:
        data = bytearray()
        try:
            async with self._http.stream("POST", self._url, json=body, headers=headers) as response:
                async for piece in response.aiter_bytes():
                    data += piece
                    if len(data) > MAX_MESSAGE_BYTES:
                        raise Broke(f"the agent's url sent over {MAX_MESSAGE_BYTES // 2**20} MB at once")
        except httpx2.HTTPError as error:
            raise Broke(f"the agent's url gave no answer: {str(error) or type(error).__name__}") from None
        if response.status_code in (401, 403):
            # Servers echo part of the key here, so their words are left out.
            raise Broke(f"the agent's url refused the key (HTTP {response.status_code}); see `api_key_env`")
        if not response.is_success:
            said = data.decode(errors="replace")
            said = said.replace(self._key, "[REDACTED:secret]") if self._key else said
            raise Broke(f"the agent's url answered HTTP {response.status_code}: {said}")
        return bytes(data)
