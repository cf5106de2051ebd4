"""Signing in. The cookie is an expiry signed with the token, so any replica can check it and none stores it."""

import hmac
import time

from starlette.requests import Request

from evalstream.server.access import Access, Right

COOKIE = "evalstream_session"
LIFETIME = 7 * 24 * 3600


def _signed(token: bytes, expiry: str) -> bytes:
    return f"{expiry}.{hmac.new(token, f'page session {expiry}'.encode(), 'sha256').hexdigest()}".encode()


def begin(token: str) -> str:
    return _signed(token.strip().encode(), str(int(time.time()) + LIFETIME)).decode()


def rights(access: Access, request: Request) -> frozenset[Right]:
    """Those of the cookie, or else of the `Authorization` header, which a proxy in front may add."""
    cookie = request.cookies.get(COOKIE, "")
    expiry = cookie.partition(".")[0]
    if expiry.isdecimal() and len(expiry) < 12 and int(expiry) > time.time():
        for token, granted in access.tokens:
            if hmac.compare_digest(_signed(token, expiry), cookie.encode()):
                return granted
    return access.rights(request)
