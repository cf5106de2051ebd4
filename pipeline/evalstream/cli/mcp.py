"""`evalstream mcp`."""

import asyncio
from typing import Any

from evalstream.cli.options import CLIENT, with_settings
from evalstream.settings import Settings


@with_settings(*CLIENT)
def mcp(settings: Settings) -> None:
    """Serve the operations over MCP on stdio. It never keeps the data folder, so other commands go on working."""
    from mcp.server.stdio import stdio_server

    from evalstream.client.connection import Connection
    from evalstream.operations import Operation
    from evalstream.server.mcp_tools import mcp_server

    async def call(_: Any, op: Operation, arguments: dict[str, Any]) -> Any:
        return await asyncio.to_thread(lambda: connection.call(op.name, **arguments))

    async def run() -> None:
        server = mcp_server(call)
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())

    with Connection(settings) as connection:
        asyncio.run(run())
