"""Who may do what: tokens, and the headers that tell a request made by another web site."""

import hmac
import ipaddress
from typing import Literal
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.requests import HTTPConnection

from evalstream.errors import BadInput, EvalstreamError
from evalstream.operations.definition import Effect
from evalstream.settings import Settings

Right = Literal[Effect, "ingest"]
NETWORK_RIGHTS: frozenset[Right] = frozenset({"read", "write", "destroy", "ingest"})


class Unauthorized(EvalstreamError):
    """Send a token."""

    status = 401


class Forbidden(EvalstreamError):
    """Use another token, or another address."""

    status = 403


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Access:
    """`local` is for the data folder's socket, which only its owner can open."""

    def __init__(self, settings: Settings, local: bool = False) -> None:
        self._local = local
        self._on_loopback = is_loopback(settings.host)
        self._public = urlsplit(settings.public_url or "").netloc.lower()
        tokens: list[tuple[SecretStr | None, frozenset[Right]]] = [
            (settings.token, NETWORK_RIGHTS),
            (settings.read_token, frozenset({"read"})),
            (settings.ingest_token, frozenset({"ingest"})),
        ]
        self.tokens = [
            (token.get_secret_value().strip().encode(), rights) for token, rights in tokens if token
        ]

    @staticmethod
    def check(settings: Settings) -> None:
        """Refuses settings that would leave a server open."""
        tokens = [
            t.get_secret_value().strip()
            for t in (settings.token, settings.read_token, settings.ingest_token)
            if t
        ]
        if not settings.token and not is_loopback(settings.host):
            raise BadInput(f"listening on {settings.host} needs a token: set EVALSTREAM_TOKEN")
        if tokens and not settings.token:
            raise BadInput(
                "a limited token needs EVALSTREAM_TOKEN beside it, or nobody could manage the server"
            )
        if len(set(tokens)) < len(tokens) or not all(tokens):
            raise BadInput("each token must be different, and none blank")

    @property
    def needs_token(self) -> bool:
        return bool(self.tokens) and not self._local

    def refuse_other_sites(self, request: HTTPConnection) -> None:
        """A page anywhere can make a browser call loopback, by address or by a name that it points there."""
        host = request.headers.get("host", "").lower()
        name = host.rpartition(":")[0] if host.rpartition(":")[2].isdigit() else host
        if (
            self._on_loopback
            and not self._local
            and host != self._public
            and not is_loopback(name.strip("[]"))
        ):
            raise Forbidden(
                "this server answers only to loopback addresses and to EVALSTREAM_PUBLIC_URL", "Host"
            )
        origin = request.headers.get("origin")
        if origin is not None and origin.lower().partition("://")[2] not in {host, self._public} - {""}:
            raise Forbidden("requests from other web sites are refused", "Origin")

    def rights_of(self, token: str) -> frozenset[Right]:
        if not self.needs_token:
            return NETWORK_RIGHTS | {"local"} if self._local else NETWORK_RIGHTS
        given = token.strip().encode(errors="replace")
        return next(
            (rights for known, rights in self.tokens if hmac.compare_digest(known, given)), frozenset()
        )

    def rights(self, request: HTTPConnection) -> frozenset[Right]:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return self.rights_of(token if scheme.lower() == "bearer" else "")


def require(rights: frozenset[Right], needed: Right) -> None:
    if not rights:
        raise Unauthorized(
            "the token is missing or wrong; send it as `Authorization: Bearer ...`; commands read EVALSTREAM_TOKEN"
        )
    if needed not in rights:
        raise Forbidden("this token may only " + ("read" if "read" in rights else "send events"))
