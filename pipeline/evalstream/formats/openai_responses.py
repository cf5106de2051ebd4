"""OpenAI Responses: the items that are not messages. LangChain also nests them as content blocks."""

from evalstream.formats.builder import Builder, Json, as_text, mcp_name

_NOT_CALLS = frozenset(
    {"mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "additional_tools"}
)
_RESULT_KEYS = ("error", "output", "outputs", "results")
_NOT_ARGUMENTS = frozenset({"type", "id", "call_id", "status", "name", "result", *_RESULT_KEYS})


def read_item(out: Builder, kind: str, item: Json) -> bool:
    if kind.endswith("_call"):
        _read_call(out, kind, item)
    elif kind.endswith("_call_output") or kind == "tool_search_output":
        out.result(item.get("output", item.get("tools")), item.get("call_id"))
    elif kind == "reasoning":
        out.text(
            "thinking", as_text(item.get("summary") or item.get("content") or item.get("reasoning") or "")
        )
    elif kind == "item_reference":
        # It stands for an item kept at OpenAI; only its id tells what kind.
        out.other(item, maybe_call=not str(item.get("id")).startswith(("msg_", "rs_")))
    elif kind in _NOT_CALLS:
        out.other(item, maybe_call=False)
    else:
        return False
    return True


def _read_call(out: Builder, kind: str, item: Json) -> None:
    call_id = item.get("call_id") or item.get("id")
    hosted = kind not in ("function_call", "custom_tool_call", "mcp_call")
    tool = mcp_name(item.get("server_label"), item.get("name")) or (hosted and kind.removesuffix("_call"))
    if "arguments" in item:
        arguments = item["arguments"]
    else:
        arguments = {key: value for key, value in item.items() if key not in _NOT_ARGUMENTS}
    out.call(item, tool, arguments, call_id)
    for key in _RESULT_KEYS:
        if item.get(key) is not None:
            out.result(item[key], call_id, key == "error")
            break
