"""LangChain's standard content blocks, which it makes from each provider's own."""

from evalstream.formats.builder import Builder, Json, mcp_name

_CALLS = frozenset(
    {"tool_call", "server_tool_call", "invalid_tool_call", "tool_call_chunk", "server_tool_call_chunk"}
)


def read_block(out: Builder, kind: str, block: Json) -> bool:
    if kind == "image" and str(block.get("id")).startswith("ig_"):
        # All that is left of OpenAI's `image_generation_call`.
        out.call(block, "image_generation", block.get("extras"), block["id"])
        out.result(block, block["id"])
    elif kind not in _CALLS:
        return False
    elif block.get("name") == "mcp_list_tools":
        out.other(block, maybe_call=False)
    else:
        extras = block["extras"] if isinstance(block.get("extras"), dict) else {}
        remote = mcp_name(extras.get("server_label") or extras.get("server_name"), extras.get("tool_name"))
        arguments = block.get("args", block.get("arguments", extras.get("arguments")))
        out.call(block, remote or block.get("name"), arguments, block.get("id"))
    return True
