"""What the real model APIs refuse with HTTP 400, as far as their documentation says."""

import re

_UNSUPPORTED = {"oneOf", "minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems"}
_ANTHROPIC_FIELDS = {
    "model",
    "max_tokens",
    "messages",
    "system",
    "tools",
    "output_config",
    "thinking",
    "stream",
}
_OPENAI_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id"}


class Refused(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refused(message)


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def check_schema(schema, *, all_required):
    require(not _UNSUPPORTED & schema.keys(), f"schema: {_UNSUPPORTED & schema.keys()} is not supported")
    properties = schema.get("properties", {})
    if schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, "schema: additionalProperties must be false")
        if all_required:
            require(set(schema.get("required", ())) == set(properties), "schema: all must be required")
    items = [schema["items"]] if "items" in schema else []
    for inner in (*properties.values(), *schema.get("anyOf", ()), *items):
        check_schema(inner, all_required=all_required)


def check_tool_name(name):
    require(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", name), f"tools: the name {name!r} is not allowed")


def check_anthropic(body):
    require(body.keys() <= _ANTHROPIC_FIELDS, f"{body.keys() - _ANTHROPIC_FIELDS}: not permitted")
    require(not body.get("stream"), "stream: the scripted server does not stream")
    require(body.get("max_tokens", 0) >= 1, "max_tokens: field required")
    messages = body.get("messages")
    require(messages, "messages: at least one message is required")
    require(messages[-1]["role"] == "user", "This model does not support assistant message prefill")
    every, unanswered = list(blocks(body.get("system"))), set()
    for message in messages:
        require(message.keys() == {"role", "content"}, "messages: extra inputs are not permitted")
        require(message["role"] in ("user", "assistant"), "messages: unexpected role")
        content = blocks(message["content"])
        require(content, "messages: all messages must have non-empty content")
        results = {b["tool_use_id"] for b in content if b["type"] == "tool_result"}
        require(results == unanswered, "each tool_use needs its tool_result in the next message")
        unanswered = {b["id"] for b in content if b["type"] == "tool_use"}
        every += content
    require(all(b["text"].strip() for b in every if b["type"] == "text"), "text blocks must be non-empty")
    require(sum("cache_control" in b for b in every) <= 4, "at most 4 blocks may have cache_control")
    for tool in body.get("tools", ()):
        check_tool_name(tool["name"])
        require(tool["input_schema"].get("type") == "object", "tools: input_schema must be an object")
    if form := body.get("output_config", {}).get("format"):
        check_schema(form["schema"], all_required=False)


def check_openai(body):
    require("max_tokens" not in body, "max_tokens is not supported: use max_completion_tokens")
    require(body.get("messages"), "messages: at least one message is required")
    unanswered = set()
    for message in body["messages"]:
        require(message.keys() <= _OPENAI_KEYS, f"messages: unknown {message.keys() - _OPENAI_KEYS}")
        require(
            all(b.keys() == {"type", "text"} for b in blocks(message.get("content"))), "unknown block key"
        )
        if message["role"] == "tool":
            require(message["tool_call_id"] in unanswered, "a tool message must answer a tool call")
            unanswered.remove(message["tool_call_id"])
        else:
            require(not unanswered, "each tool call must be followed by its tool message")
            unanswered = {call["id"] for call in message.get("tool_calls", ())}
    for tool in body.get("tools", ()):
        check_tool_name(tool["function"]["name"])
    if form := body.get("response_format"):
        check_schema(form["json_schema"]["schema"], all_required=True)
