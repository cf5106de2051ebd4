"""Anthropic Messages: the content blocks that are not plain text."""

from evalstream.formats.builder import Builder, Json, as_text, mcp_name

_CALLS = frozenset({"tool_use", "server_tool_use", "mcp_tool_use"})
# Tool listings and bookkeeping: shown, and never calls.
_NOT_CALLS = frozenset({
    "tool_reference", "tool_addition", "tool_removal", "mcp_tool_listing",
    "container_upload", "search_result", "compaction", "fallback",
})  # fmt: skip


def read_block(out: Builder, kind: str, block: Json) -> bool:
    if kind in _CALLS:
        tool = (
            mcp_name(block["server_name"], block.get("name")) if "server_name" in block else block.get("name")
        )
        # A block that was streamed may keep its arguments as text, beside an empty `input`.
        out.call(block, tool, block.get("input") or block.get("partial_json"), block.get("id"))
    elif kind == "tool_result" or kind.endswith("_tool_result"):
        content = block["content"] if "content" in block else block.get("output")
        failed = block.get("is_error") or ("status" in block and block["status"] in ("error", "failed"))
        if type(content) is dict and str(content.get("type")).endswith("_error"):
            failed = True
        out.result(content, block.get("tool_use_id") or block.get("tool_call_id"), failed)
    elif kind in ("thinking", "redacted_thinking"):
        out.text("thinking", as_text(block.get("thinking")))
    elif kind in _NOT_CALLS:
        out.other(block, maybe_call=False)
    else:
        return False
    return True
