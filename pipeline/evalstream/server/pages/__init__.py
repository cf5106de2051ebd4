"""The pages. Their code and Jinja load when one is first asked for, since short commands start this app too."""

from functools import cached_property

from starlette.types import ASGIApp, Receive, Scope, Send

from evalstream.runtime import Runtime
from evalstream.server.access import Access


class Pages:
    """Answers every address that the API does not."""

    def __init__(self, runtime: Runtime, access: Access) -> None:
        self._runtime = runtime
        self._access = access

    @cached_property
    def _site(self) -> ASGIApp:
        from evalstream.server.pages.site import site

        return site(self._runtime, self._access)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._site(scope, receive, send)
