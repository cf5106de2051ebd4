"""Requests in the form of OpenAI's chat completions, which local servers speak too."""

import json
import os
from typing import Any

import httpx2
import openai
from openai.types.chat import ChatCompletion

from evalstream.llm import faults
from evalstream.llm.exchange import Answer, Message, Request, Stop, Tokens, ToolCall, rough_tokens

_STOPS: dict[str, Stop] = {
    "stop": "done",
    "tool_calls": "done",  # Servers disagree on which of the two ends a tool call, so the calls decide.
    "length": "cut_off",
    "content_filter": "refused",
}


class OpenAiApi:
    def __init__(self) -> None:
        self._client = openai.AsyncOpenAI(
            api_key=os.environ.get("OPENAI_API_KEY", "").strip() or "unused",
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=10),
            http_client=openai.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=100_000)),
        )
        self._create = self._client.chat.completions.create

    async def send(self, model_id: str, request: Request) -> Answer:
        body = _body(request)
        try:
            completion = await self._create(model=model_id, **body)
        except openai.APIStatusError as error:
            raise faults.refusal("openai", error.status_code, error.body, error.response.headers) from None
        except openai.APIConnectionError as error:
            raise faults.unreachable("openai", error) from None
        except json.JSONDecodeError:
            raise faults.garbled("openai") from None
        try:
            return _answer(completion, body)
        except (AttributeError, TypeError, IndexError):
            raise faults.garbled("openai") from None

    async def close(self) -> None:
        await self._client.close()


connect = OpenAiApi


def _body(request: Request) -> dict[str, Any]:
    system = [{"role": "system", "content": request.system}] if request.system else []
    body: dict[str, Any] = {
        "max_completion_tokens": request.max_tokens,
        "messages": system + [_plain(message) for message in request.messages],
    }
    if request.schema:
        schema = {"name": "answer", "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
            }
            for t in request.tools
        ]
    return body


def _plain(message: Message) -> dict[str, Any]:
    """Every server takes content as one string, and caches a repeated prefix without being told."""
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "\n\n".join(block["text"] for block in content)
    kept = {key: message[key] for key in ("role", "tool_calls", "tool_call_id") if message.get(key)}
    return {**kept, "content": text}


def _answer(completion: ChatCompletion, body: dict[str, Any]) -> Answer:
    choice = completion.choices[0]
    text = choice.message.content or ""
    stop = "refused" if choice.message.refusal else _STOPS.get(choice.finish_reason, "malformed")
    calls = tuple(
        ToolCall(call.id or f"call_{n}", call.function.name, call.function.arguments)
        for n, call in enumerate(choice.message.tool_calls or ())
        if call.type != "custom" and stop == "done"
    )
    if usage := completion.usage:
        cached = (usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens) or 0
        tokens = Tokens(max(0, usage.prompt_tokens - cached), int(usage.completion_tokens), cached)
    else:  # Counting nothing would let such a server spend past the budget.
        tokens = Tokens(rough_tokens(str(body["messages"])), rough_tokens(text))
    return Answer(text, "tool_calls" if calls else stop, tokens, calls)
