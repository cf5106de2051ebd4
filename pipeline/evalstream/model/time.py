"""Moments. Inside the pipeline a moment is whole microseconds since the Unix epoch."""

import re
import time
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, WithJsonSchema

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LAST = 4_102_444_800 * SECOND  # 2100
_UNIX = re.compile(r"\d{9,13}(\.\d+)?")
_YEAR_FIRST = re.compile(r"^(\d{4})[/.](\d\d)[/.](\d\d)")
_AGO = re.compile(r"(\d{1,5}) ?([mhdw])")
_UNITS = {"m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}


class Window(NamedTuple):
    """The end is exclusive."""

    start: int
    end: int


def now() -> int:
    return time.time_ns() // 1000


def to_datetime(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def to_micros(moment: datetime) -> int:
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def read_time(value: object) -> int:
    """ISO 8601 (no offset means UTC), an HTTP date, or Unix seconds or milliseconds."""
    if isinstance(value, str):
        value = float(value) if _UNIX.fullmatch(value) else _read_date(value)
    if isinstance(value, datetime):
        micros: float = to_micros(value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        micros = value * (SECOND if value < 1e11 else 1000)
    else:
        raise ValueError("expected ISO 8601 text, or Unix seconds or milliseconds")
    if not 0 <= micros < _LAST:
        raise ValueError("is not between the years 1970 and 2100")
    return round(micros)


def _read_date(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        tidy = _YEAR_FIRST.sub(r"\1-\2-\3", text[:64].strip().upper()).replace(" UTC", "Z")
    try:
        # The mail parser guesses at anything, so it gets only what ends as an HTTP date does.
        return parsedate_to_datetime(tidy) if tidy.endswith(" GMT") else datetime.fromisoformat(tidy)
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:40]!r} is not an ISO 8601 date such as 2027-01-02T10:00:00Z") from None


def _read_moment(value: object) -> datetime:
    if value == "now":
        value = to_datetime(now())
    elif isinstance(value, str) and (ago := _AGO.fullmatch(value)):
        value = to_datetime(max(0, now() - int(ago[1]) * _UNITS[ago[2]]))
    try:
        return to_datetime(read_time(value))
    except ValueError as error:
        raise ValueError(f"{error}; a span ago such as 24h or 7d will do too") from None


Moment = Annotated[
    datetime,
    BeforeValidator(_read_moment),
    WithJsonSchema({"type": "string", "examples": ["2027-01-02T10:00:00Z", "2027-01-02", "7d", "now"]}),
]
"""A time in a request: what `read_time` takes, `now`, or a span ago such as `90m`, `12h`, `7d`, `2w`."""
