"""Decodes JSON as SDKs really write it: with lone surrogates, NaN, a BOM or raw control characters."""

import json
import math
import re
from typing import TypeVar

import msgspec

from evalstream.errors import BadInput

T = TypeVar("T")

_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_DIGITS = 4000


def decode(decoder: "msgspec.json.Decoder[T]", data: bytes | msgspec.Raw, field: str = "") -> T:
    """`field` is where `data` stands in the event. Every fault is a `BadInput`."""
    try:
        try:
            return decoder.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return decoder.decode(_repaired(bytes(data)))
    except msgspec.DecodeError as error:
        cause, _, place = str(error).partition(" - at `$")
        field = (field + place.rstrip("`")).lstrip(".")[:200] or "the event"
        cause = cause[:1].lower() + cause[1:200].replace("`", "")
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except UnicodeDecodeError as error:
        cause = f"not UTF-8: byte {error.start + 1} is 0x{error.object[error.start]:02x}; save it as UTF-8"
    except RecursionError:
        cause, field = "is nested too deeply", field or "the event"
    raise BadInput(cause, field or None)


def _repaired(data: bytes) -> bytes:
    text = data.decode("utf-8-sig")
    value = json.loads(text, strict=False, parse_constant=lambda _: None, parse_float=_float, parse_int=_int)
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()


def _float(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _int(text: str) -> int | str:
    """Converting more digits than this takes quadratic time, so they are kept as text."""
    return int(text) if len(text) <= _MOST_DIGITS else text
