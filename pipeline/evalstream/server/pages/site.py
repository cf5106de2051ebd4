"""The pages' routes, and what stands before them all: the sign-in, the form guard and the headers."""

import logging
from http import HTTPStatus

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from evalstream.errors import EvalstreamError, NotFound
from evalstream.runtime import Runtime
from evalstream.server.access import Access, Forbidden
from evalstream.server.bodies import MAX_OPERATION_BYTES, read_body
from evalstream.server.pages import batches, buttons, cases, checks, dashboards, resources, runs, session
from evalstream.server.pages.rendering import STATIC
from evalstream.server.pages.visit import Handler, Visit

MAX_SIGN_IN_BYTES = 2**20
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    # With `no-referrer` a browser would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
PAGES: dict[str, Handler] = {
    "/": resources.overview,
    "/dashboard": dashboards.show,
    "/runs/{eval_run_id}": runs.show,
    "/batches/{eval_batch_id}": batches.show,
    "/resource": checks.library,
    "/resource/dashboards": dashboards.listing,
    "/resource/tests": cases.listing,
    "/resource/batches": batches.listing,
    "/resource/healthcheck": resources.healthcheck,
    "/resource/versions": resources.versions,
}
FORMS: dict[str, Handler] = {
    "/resource/check": checks.edit,
    "/resource/dashboard": dashboards.edit,
    "/resource/case": cases.edit,
    "/resource/test-set": cases.edit_set,
}

log = logging.getLogger(__name__)


def site(runtime: Runtime, access: Access) -> ASGIApp:
    def route(path: str, handler: Handler, *methods: str, public: bool = False) -> Route:
        async def endpoint(request: Request) -> Response:
            response = await _answer(
                Visit(request, runtime, session.rights(access, request)), handler, public
            )
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return Route(path, endpoint, methods=methods)

    async def sign_in(visit: Visit) -> Response:
        token, back = visit.form.get("token", ""), visit.form.get("back", "/")
        if "read" not in access.rights_of(token):
            return await _sign_in_page(visit, back, "That token cannot open the pages.")
        response = visit.go(back)
        visit.keep(response, session.COOKIE, session.begin(token), session.LIFETIME)
        return response

    return Router(
        [
            *(route(path, handler, "GET") for path, handler in PAGES.items()),
            *(route(path, handler, "GET", "POST") for path, handler in FORMS.items()),
            route("/do/{operation}", buttons.press, "POST"),
            route("/sign-in", sign_in, "POST", public=True),
            route("/sign-out", _sign_out, "POST", public=True),
            route("/static/{name}", _static, "GET", public=True),
            route("/{rest:path}", _missing, "GET", "POST", "PUT", "PATCH", "DELETE", public=True),
        ]
    )


async def _answer(visit: Visit, handler: Handler, public: bool) -> Response:
    try:
        if not public and "read" not in visit.rights:
            return await _sign_in_page(visit, "/" if "operation" in visit.request.path_params else visit.here)
        if visit.posted and handler is not _missing:
            # Another site's Origin was refused on the way in, and browsers send one with every form.
            if "origin" not in visit.request.headers:
                raise Forbidden("a form must come from these pages; programs use /api", "Origin")
            limit = MAX_SIGN_IN_BYTES if public else MAX_OPERATION_BYTES
            visit.form = QueryParams(await read_body(visit.request, limit))
        return await handler(visit)
    except EvalstreamError as error:
        problem = error
    except HTTPException:
        raise
    except Exception:
        log.exception("A page failed")
        problem = EvalstreamError("evalstream has a fault; the server's log has the details")
    return await visit.page("error", problem.status, title=HTTPStatus(problem.status).phrase, error=problem)


async def _sign_in_page(visit: Visit, back: str, error: str = "") -> Response:
    response = await visit.page("sign_in", 401, back=back, error=error)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def _sign_out(visit: Visit) -> Response:
    response = visit.go("/")
    response.delete_cookie(session.COOKIE)
    return response


async def _static(visit: Visit) -> Response:
    if (file := STATIC.get(visit.request.path_params["name"])) is None:
        return await _missing(visit)
    # A link to it holds its digest.
    return Response(file.content, 200, {"Cache-Control": "max-age=31536000, immutable"}, file.media_type)


async def _missing(visit: Visit) -> Response:
    """A program that mistypes an address of the API gets the API's kind of error."""
    if "text/html" not in visit.request.headers.get("accept", ""):
        raise HTTPException(404)
    raise NotFound("there is no page at this address")
