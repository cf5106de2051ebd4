"""One request for a page: who asks, the operations they may call, and the ways to answer."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote, urlencode

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from evalstream.operations import PUBLIC
from evalstream.runtime import Runtime
from evalstream.server.access import Right, require
from evalstream.server.pages.rendering import render

_NOTES = "evalstream_notes"
# A browser drops a cookie over 4 KB.
_NOTES_BYTES = 3500


@dataclass
class Visit:
    """An address here is from the site's root. Links are relative, so a proxy may put the site under a path."""

    request: Request
    runtime: Runtime
    rights: frozenset[Right]
    form: QueryParams = field(default_factory=QueryParams)

    def __post_init__(self) -> None:
        self.query = self.request.query_params
        self.posted = self.request.method == "POST"
        self.names = self.asked("resource_type", "resource_id")
        path: str = self.request.scope["raw_path"].decode("latin-1")
        self.here = f"{path}?{self.query}" if self.query else path
        self.root = "." + "/.." * (path.count("/") - 1)

    def asked(self, *names: str) -> dict[str, str]:
        """Those of the query's values that are there and not blank."""
        return {name: self.query[name] for name in names if self.query.get(name)}

    def about(self, answer: Any) -> None:
        """For a page whose address does not name its resource."""
        self.names = {"resource_type": answer.resource_type, "resource_id": answer.resource_id}

    async def call(self, name: str, /, **arguments: Any) -> Any:
        """An operation on the page's resource, with the caller's rights."""
        op = PUBLIC[name]
        require(self.rights, op.effect)
        return await op.run(self.runtime, self.names | arguments)

    def address(self, path: str, /, **query: Any) -> str:
        """A page of this resource."""
        given = {name: value for name, value in (self.names | query).items() if value}
        return f"{path}?{urlencode(given, safe=':')}" if given else path

    def link(self, path: str, /, **query: Any) -> str:
        return self.root + self.address(path, **query)

    def address_of(self, url: str) -> str:
        """Of a URL that an operation gave."""
        return url.removeprefix(self.runtime.urls.base)

    def link_to(self, url: str) -> str:
        return self.root + self.address_of(url)

    async def page(self, template: str, /, status: int = 200, **values: Any) -> Response:
        kind, *notes = unquote(self.request.cookies.get(_NOTES, "")).split("\n")
        values |= {
            "visit": self,
            "notes": notes,
            "refused": kind == "refused",
            "can_write": "write" in self.rights,
        }
        response = HTMLResponse(await asyncio.to_thread(render, template, values), status)
        if notes:
            response.delete_cookie(_NOTES)
        return response

    def go(self, address: str, *notes: str, refused: bool = False) -> Response:
        """The next page shows the notes, once. They are in a cookie so that no link can make a page say them."""
        response = RedirectResponse(f"{self.root}/{address.lstrip('/')}", 303)
        if notes:
            text = "\n".join(("refused" if refused else "done", *notes))
            self.keep(response, _NOTES, quote(text, safe="")[:_NOTES_BYTES], 60)
        return response

    def keep(self, response: Response, name: str, value: str, seconds: int) -> None:
        """Lax, not Strict: a link in an alert must open signed in, and no GET changes anything."""
        secure = self.request.headers.get("origin", "").startswith("https:")
        response.set_cookie(name, value, seconds, httponly=True, samesite="lax", secure=secure)


Handler = Callable[[Visit], Awaitable[Response]]
