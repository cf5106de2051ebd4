"""An agent on the Claude Agent SDK: pip install claude-agent-sdk"""

import json
from pathlib import Path

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, create_sdk_mcp_server, tool

import evalstream


@evalstream.tool
async def get_order(order_id: str) -> dict:
    """Look an order up by its id."""
    return {"order_id": order_id, "status": "delivered", "total": 20}


@evalstream.tool
async def issue_refund(order_id: str, amount: float) -> dict:
    """Pay money back to the customer."""
    raise RuntimeError("Real money was about to be paid.")


def offered(function, **parameters):
    """The plain function is the one that is wrapped, so its arguments and outputs need no MCP envelope."""

    @tool(function.__name__, function.__doc__, parameters)
    async def handler(arguments: dict) -> dict:
        return {"content": [{"type": "text", "text": json.dumps(await function(**arguments))}]}

    return handler


TOOLS = [offered(get_order, order_id=str), offered(issue_refund, order_id=str, amount=float)]
OPTIONS = ClaudeAgentOptions(
    system_prompt=Path(__file__).with_name("instructions.md").read_text(),
    mcp_servers={"shop": create_sdk_mcp_server("shop", tools=TOOLS)},
    allowed_tools=["mcp__shop__get_order", "mcp__shop__issue_refund"],
    # Built-in tools and other MCP servers run outside this process, where nothing can simulate them.
    tools=[],
    strict_mcp_config=True,
    setting_sources=[],
)


async def reply(messages: list[dict]) -> list:
    """The SDK takes one prompt, so the earlier turns go in front of it."""
    *earlier, last = messages
    history = f"The conversation so far: {json.dumps(earlier)}\n\n" if earlier else ""
    async with ClaudeSDKClient(OPTIONS) as client:
        await client.query(history + last["content"])
        return [message async for message in client.receive_response()]
