"""Errors that reach users, each named for what the caller must do about it."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvalstreamError(Exception):
    """Its message is written for the user; `status` is its HTTP status."""

    status = 500

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.message = message
        self.field = field


class BadInput(EvalstreamError):
    """Mend the request, file or setting. In the stream: dead-letter the event."""

    status = 400


class NotFound(BadInput):
    """Name something that exists."""

    status = 404


class TooLarge(BadInput):
    """Send less at a time."""

    status = 413


class RetryLater(EvalstreamError):
    """A store, broker or server is away. Acknowledge nothing and try the same again."""

    status = 503


class Overloaded(RetryLater):
    """Slow down, then try the same again."""

    status = 429


def nearest(name: str, known: Iterable[str]) -> str | None:
    matches = get_close_matches(name[:200], list(known), n=1, cutoff=0)
    return matches[0] if matches else None


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The wording of every "no such thing" message."""
    match = nearest(name, known)
    return f"unknown {what} {name[:200]!r}" + (f"; the nearest is {match!r}" if match else "")
