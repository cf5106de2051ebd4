"""OpenAI Responses: the items that are not messages. LangChain also nests them as content blocks."""

from evalstream.formats.builder import Builder, Json, as_text, mcp_name

# Tool listings and bookkeeping: shown, and never calls.
_NOT_CALLS = frozenset({
    "mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "additional_tools",
    "configuration_update", "compaction_trigger", "reasoning_deadline", "current_time_reminder",
})  # fmt: skip
_RESULT_KEYS = ("error", "output", "outputs", "results")
_NOT_ARGUMENTS = frozenset(
    {"type", "id", "call_id", "caller", "status", "name", "result", "fingerprint", *_RESULT_KEYS}
)


def read_item(out: Builder, kind: str, item: Json) -> bool:
    if kind == "function_call":
        out.call(item, item.get("name"), item.get("arguments"), item.get("call_id") or item.get("id"))
    elif kind.endswith("_call_output") or kind in ("tool_search_output", "program_output"):
        output = item["output"] if "output" in item else item.get("tools", item.get("result"))
        out.result(output, item.get("call_id") or item.get("id"), item.get("status") == "failed")
    elif (kind.endswith("_call") and kind != "tool_call") or kind == "program":
        _read_call(out, kind, item)
    elif kind == "reasoning":
        out.text(
            "thinking", as_text(item.get("summary") or item.get("content") or item.get("reasoning") or "")
        )
    elif kind == "item_reference" or (not kind and item.keys() - {"type"} == {"id"}):
        # It stands for an item kept at OpenAI; only its id tells what kind.
        out.other(item, maybe_call=not str(item.get("id")).startswith(("msg_", "rs_")))
    elif kind in _NOT_CALLS:
        out.other(item, maybe_call=False)
    else:
        return False
    return True


def _read_call(out: Builder, kind: str, item: Json) -> None:
    """Any call but a function's. A hosted tool's item holds its result too."""
    call_id = item.get("call_id") or item.get("id")
    tool = mcp_name(item.get("server_label"), item.get("name"))
    if not tool and kind not in ("custom_tool_call", "mcp_call"):
        tool = kind.removesuffix("_call")
    if "arguments" in item:
        arguments = item["arguments"]
    else:
        arguments = {k: v for k, v in item.items() if k not in _NOT_ARGUMENTS and v is not None}
    out.call(item, tool, arguments, call_id)
    for key in _RESULT_KEYS:
        if item.get(key) is not None:
            out.result(item[key], call_id, key == "error")
            break
