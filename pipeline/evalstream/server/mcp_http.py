"""`/mcp`: streamable HTTP. The SDK takes over a second to import, so that waits for the first request."""

import asyncio
import importlib
from typing import Any

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from evalstream.operations import Operation
from evalstream.runtime import Runtime
from evalstream.server.access import Access, require
from evalstream.server.bodies import MAX_OPERATION_BYTES


class McpEndpoint:
    def __init__(self, runtime: Runtime, access: Access) -> None:
        self._runtime = runtime
        self._access = access
        self._app: asyncio.Future[ASGIApp] | None = None
        self._running: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        require(self._access.rights(Request(scope)), "read")
        if self._app is None:
            self._app = asyncio.get_running_loop().create_future()
            self._running = asyncio.create_task(self._run(self._app))
        await (await asyncio.shield(self._app))(scope, receive, send)

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def _run(self, ready: "asyncio.Future[ASGIApp]") -> None:
        tools = await asyncio.to_thread(importlib.import_module, "evalstream.server.mcp_tools")
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        # Stateless, so that any replica can answer. Host and Origin were checked on the way in.
        manager = StreamableHTTPSessionManager(
            tools.mcp_server(self._call), stateless=True, max_request_body_size=MAX_OPERATION_BYTES
        )
        async with manager.run():
            ready.set_result(manager.handle_request)
            await asyncio.Event().wait()

    async def _call(self, request: Request, op: Operation, arguments: dict[str, Any]) -> dict[str, Any]:
        require(self._access.rights(request), op.effect)
        answer: dict[str, Any] = op.answer.dump_python(await op.run(self._runtime, arguments), mode="json")
        return answer
