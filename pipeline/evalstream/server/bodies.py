"""Request bodies in, within their limits, and errors out."""

import gzip
import io
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from evalstream.errors import BadInput, EvalstreamError, RetryLater, TooLarge
from evalstream.model.base import Invalid
from evalstream.model.nesting import too_deep

MAX_OPERATION_BYTES = 16 * 2**20
MAX_DEPTH = 64
_TOO_DEEP = f"the body is nested over {MAX_DEPTH} levels deep"
_GZIP = b"\x1f\x8b"


@dataclass
class ErrorBody:
    """`error` is the whole message. `problems` has each bad place as a path, where there are such."""

    error: str
    field: str | None
    cause: str
    problems: list[tuple[list[str | int], str]]


async def read_body(request: Request, limit: int, grow: Callable[[int], None] = lambda _: None) -> bytes:
    """`limit` holds after decompression too. `grow` hears of each piece that is kept, and may refuse it."""
    too_large = TooLarge(f"the body is over the limit of {limit // 2**20} MB; send less at a time")
    if (length := request.headers.get("content-length", "")).isdecimal() and int(length) > limit:
        raise too_large
    if (encoding := request.headers.get("content-encoding", "").lower()) not in ("", "identity", "gzip"):
        raise BadInput(f"{encoding[:40]!r} is not supported; use gzip", "Content-Encoding")

    def keep(piece: bytes) -> None:
        if body.tell() + len(piece) > limit:
            raise too_large
        grow(body.write(piece))

    body = io.BytesIO()
    try:
        async for piece in request.stream():
            keep(piece)
        if (data := body.getvalue()).startswith(_GZIP):
            body = io.BytesIO()
            with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
                while piece := file.read(2**20):
                    keep(piece)
    except ClientDisconnect:
        raise BadInput("the body was cut off") from None
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"the body is not valid gzip: {error}") from None
    return body.getvalue()


async def read_arguments(request: Request) -> dict[str, Any]:
    body = (await read_body(request, MAX_OPERATION_BYTES)).removeprefix(b"\xef\xbb\xbf")
    try:
        arguments = msgspec.json.decode(body.strip() or b"{}", type=dict[str, Any])
    except ValueError as error:
        raise BadInput(f"the body must be a JSON object in UTF-8: {error}") from None
    except RecursionError:
        raise BadInput(_TOO_DEEP) from None
    if too_deep(arguments, MAX_DEPTH):
        raise BadInput(_TOO_DEEP)
    return arguments


def json_response(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """`body` is JSON already, or a value to encode."""
    return Response(
        body if isinstance(body, bytes) else msgspec.json.encode(body), status, headers, "application/json"
    )


def error_response(error: EvalstreamError) -> Response:
    problems = [(list(place), cause) for place, cause in error.problems] if isinstance(error, Invalid) else []
    headers = {"Retry-After": "1"} if isinstance(error, RetryLater) else {}
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return json_response(ErrorBody(str(error), error.field, error.message, problems), error.status, headers)
