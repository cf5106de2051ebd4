"""The routes, and what stands before them all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from evalstream.errors import EvalstreamError, NotFound, unknown
from evalstream.operations import OPERATIONS, PUBLIC
from evalstream.runtime import Runtime
from evalstream.server import openapi
from evalstream.server.access import Access, Forbidden, require
from evalstream.server.bodies import error_response, json_response, read_arguments
from evalstream.server.events import Events
from evalstream.server.mcp_http import McpEndpoint
from evalstream.server.pages import Pages
from evalstream.server.runbooks import runbook_page


def server_app(runtime: Runtime, access: Access) -> Starlette:
    events, mcp, document = Events(runtime), McpEndpoint(runtime, access), cache(openapi.document)

    async def post_events(request: Request) -> Response:
        require(access.rights(request), "ingest")
        return await events.post(request)

    async def call(request: Request) -> Response:
        name, rights = request.path_params["name"], access.rights(request)
        require(rights, "read")
        op = OPERATIONS.get(name)
        if op is None or (op.effect == "local" and "local" not in rights):
            raise NotFound(unknown("operation", name, PUBLIC))
        require(rights, op.effect)
        return json_response(op.answer.dump_json(await op.run(runtime, await read_arguments(request))))

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        await mcp.close()
        await events.close()

    routes = [
        Route("/v1/events", post_events, methods=["POST"]),
        Route("/api/{name}", call, methods=["POST"]),
        Route("/mcp", mcp),
        Route("/openapi.json", lambda _: json_response(document())),
        Route("/runbooks/{alert}", runbook_page),
    ]
    app = _app(runtime, access, routes, lifespan)
    app.router.default = Pages(runtime, access)
    return app


def worker_app(runtime: Runtime, access: Access) -> Starlette:
    return _app(runtime, access, [], None)


def _app(runtime: Runtime, access: Access, routes: list[Route], lifespan: Any) -> Starlette:
    async def healthz(_: Request) -> Response:
        problems = await runtime.problems()
        models = {model: problem.trouble for model, problem in runtime.models.problems().items()}
        body = {"status": "failing" if problems else "ok", "problems": problems, "models": models}
        return json_response(body, 503 if problems else 200)

    async def metrics(request: Request) -> Response:
        require(access.rights(request), "read")
        return Response(await asyncio.to_thread(generate_latest), media_type=CONTENT_TYPE_LATEST)

    everything: list[BaseRoute] = [*routes, Route("/healthz", healthz), Route("/metrics", metrics)]
    return Starlette(
        routes=everything,
        middleware=[Middleware(_Guard, access)],
        exception_handlers={EvalstreamError: _refused, HTTPException: _refused, Exception: _refused},
        lifespan=lifespan,
    )


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, EvalstreamError):
        return error_response(error)
    if not isinstance(error, HTTPException):
        return error_response(EvalstreamError("evalstream has a fault; the server's log has the details"))
    response = error_response(
        EvalstreamError(f"{error.detail}: {request.method} {request.scope['path'][:200]}")
    )
    response.status_code = error.status_code
    response.headers.update(error.headers or {})
    return response


class _Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] == "http":
                self._access.refuse_other_sites(Request(scope))
        except Forbidden as error:
            await error_response(error)(scope, receive, send)
        else:
            await self._app(scope, receive, send)
