"""Anthropic Messages: the content blocks that are not plain text."""

from evalstream.formats.builder import Builder, Json, as_text, mcp_name

# Tool listings and bookkeeping: shown, and never calls.
_NOT_CALLS = frozenset(
    {"tool_reference", "tool_addition", "tool_removal", "container_upload", "search_result"}
)


def read_block(out: Builder, kind: str, block: Json) -> bool:
    if kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
        tool = mcp_name(block.get("server_name"), block.get("name"))
        out.call(block, tool, block.get("input"), block.get("id"))
    elif kind.endswith("tool_result"):
        content = block.get("content", block.get("output"))
        failed = isinstance(content, dict) and str(content.get("type")).endswith("_error")
        call_id = block.get("tool_use_id", block.get("tool_call_id"))
        out.result(content, call_id, failed or block.get("is_error"))
    elif kind in ("thinking", "redacted_thinking"):
        out.text("thinking", as_text(block.get("thinking")))
    elif kind in _NOT_CALLS:
        out.other(block, maybe_call=False)
    else:
        return False
    return True
