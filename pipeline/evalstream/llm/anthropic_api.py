"""Requests in the form of Anthropic's Messages API."""

import json
from collections.abc import Sequence
from typing import Any

import anthropic
import httpx2

from evalstream.llm import faults
from evalstream.llm.exchange import Answer, Message, Request, Stop, Tokens, ToolCall, text_block

_STOPS: dict[str | None, Stop] = {
    "end_turn": "done",
    "stop_sequence": "done",
    "tool_use": "tool_calls",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refused",
}


class AnthropicApi:
    def __init__(self) -> None:
        # aiohttp, because the default pool scans every connection for each request.
        http = anthropic.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=100_000))
        timeout = httpx2.Timeout(None, connect=10)
        self._client = anthropic.AsyncAnthropic(max_retries=0, timeout=timeout, http_client=http)
        self._create = self._client.messages.create

    async def send(self, model_id: str, request: Request) -> Answer:
        try:
            message = await self._create(model=model_id, **_body(request))
        except anthropic.APIStatusError as error:
            raise faults.refusal("anthropic", error.status_code, error.body, error.response.headers) from None
        except anthropic.APIConnectionError as error:
            raise faults.unreachable("anthropic", error) from None
        except json.JSONDecodeError:
            raise faults.garbled("anthropic") from None
        try:
            return _answer(message)
        except (AttributeError, TypeError):
            raise faults.garbled("anthropic") from None

    async def close(self) -> None:
        await self._client.close()


connect = AnthropicApi


def _body(request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {"max_tokens": request.max_tokens, "messages": _turns(request.messages)}
    system = [b for m in request.messages if m["role"] in ("system", "developer") for b in _text(m)]
    if request.system:
        system.insert(0, text_block(request.system, cached=True))
    if system:
        body["system"] = system
    if request.schema:
        body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    return body


def _turns(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Neighbours of one role are joined: the results of parallel calls must share a turn."""
    turns: list[dict[str, Any]] = []
    for message in messages:
        if message["role"] in ("system", "developer"):
            continue
        role = "assistant" if message["role"] == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += _blocks(message) or [text_block("(empty)")]  # The API refuses blank text.
    return turns


def _blocks(message: Message) -> list[Any]:
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": _text(message)}]
    if signed := message.get("signed_content"):
        return list(signed)
    return _text(message) + [_tool_use(call) for call in message.get("tool_calls") or ()]


def _text(message: Message) -> list[Any]:
    content = message.get("content") or ""
    blocks = [text_block(content)] if isinstance(content, str) else content
    return [block for block in blocks if block["text"].strip()]


def _tool_use(call: Message) -> dict[str, Any]:
    arguments = json.loads(call["function"]["arguments"] or "{}")
    return {"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": arguments}


def _answer(message: anthropic.types.Message) -> Answer:
    usage, content = message.usage, message.content
    calls = tuple(ToolCall(b.id, b.name, json.dumps(b.input)) for b in content if b.type == "tool_use")
    thought = any(block.type in ("thinking", "redacted_thinking") for block in content)
    stop = _STOPS.get(message.stop_reason, "malformed")
    return Answer(
        text="".join(block.text for block in content if block.type == "text"),
        stop=stop,
        tokens=Tokens(
            int(usage.input_tokens),
            int(usage.output_tokens),
            usage.cache_read_input_tokens or 0,
            usage.cache_creation_input_tokens or 0,
        ),
        tool_calls=calls if stop == "tool_calls" else (),  # A call that was cut off must not be run.
        signed_content=[block.to_dict() for block in content] if thought and stop == "tool_calls" else (),
    )
