"""JavaScript's regular expressions, run by RE2 in linear time."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import re2

from evalstream.errors import BadInput
from evalstream.model.text import BETWEEN_TEXTS, composed

# It ends on a range, so that a dash after it, as in `[\s-.]`, stays a dash.
_SPACE = r"\t-\r \x{a0}\x{1680}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}\x{2000}-\x{200a}"
_NOT_SPACE = (
    r"\x00-\x08\x0e-\x1f!-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}"
    r"\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}"
)
_OUTSIDE_CLASS = {
    r"\s": f"[{_SPACE}]",
    r"\S": f"[^{_SPACE}]",
    ".": r"[^\n\r\x{2028}\x{2029}]",
    "[^]": "(?s:.)",
    "[]": r"[^\x00-\x{10ffff}]",
}
_INSIDE_CLASS = {r"\s": _SPACE, r"\S": _NOT_SPACE, r"\b": r"\x08", "[": r"\["}
# A dash before a set of characters, as in `[.-\s]`, is a dash too.
_INSIDE_CLASS |= {rf"-\{name}": r"\-" + _INSIDE_CLASS.get(rf"\{name}", rf"\{name}") for name in "sSdDwW"}
_ESCAPE = (
    r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u[0-9a-fA-F]{4}|\\u\{[0-9a-fA-F]+\}"
    r"|\\[pP]\{[\w=]+\}|\\c[a-zA-Z]|\\k<|\\."
)
_TOKEN = re.compile(rf"\[\^?(?:[^\]\\]|\\.)*\]|{_ESCAPE}|\(\?<?[=!]|\.", re.DOTALL)
_CLASS_TOKEN = re.compile(rf"{_ESCAPE}|\[|-\\[sSdDwW]", re.DOTALL)
_UNSUPPORTED = re.compile(r"\(\?<?[=!]|\\[1-9]|\\k<")
# What may see where a text starts or ends, or match any byte. The caret that negates a class does not.
_EDGE = re.compile(r"(?<!\[)\^|\\\[\^|\$|\\[AzC]")
_DOT_FLAG = re.compile(r"\(\?[im]*s")
_LITERAL = re.compile(r"/.+/(i|g|gi|ig)")

# Given UTF-8, gives RE2's match or None. Bytes spare the binding its costly conversion of offsets.
Search = Callable[[bytes], Any]


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str, ignore_case: bool) -> Search:
    if _LITERAL.fullmatch(pattern):
        raise BadInput(
            "write the pattern without the slashes and flags around it, and set `ignore_case` for `i`; "
            r"if the first slash is meant, write `\/`"
        )
    options = re2.Options()
    options.case_sensitive = not ignore_case
    options.never_capture = True
    options.log_errors = False
    try:
        translate = partial(_translate, dot_is_any=bool(_DOT_FLAG.search(pattern)))
        compiled = re2.compile(_TOKEN.sub(translate, composed(pattern)).encode(), options)
    except re2.error as error:
        raise BadInput(f"is not a valid pattern: {error.args[0].decode(errors='replace')[:200]}") from None
    except UnicodeError:
        raise BadInput("is not a valid pattern: it holds half of a surrogate pair") from None
    search: Search = compiled.search
    return search


def search_joined(pattern: str, ignore_case: bool) -> Search:
    """For the texts of `model.text.joined`: whether any one of them matches."""
    search = compile_pattern(pattern, ignore_case)
    if not _EDGE.search(pattern):
        return search
    return lambda texts: any(map(search, texts.split(BETWEEN_TEXTS)))


def _translate(match: re.Match[str], dot_is_any: bool) -> str:
    token = match[0]
    if token == "." and dot_is_any:
        return token
    if _UNSUPPORTED.fullmatch(token):
        kind = "lookaround" if token.startswith("(") else "a back-reference"
        raise BadInput(
            f"`{token}` starts {kind}, which cannot run in linear time. "
            "To require that something is absent, write the plain pattern and set `negate: true`"
        )
    if token in _OUTSIDE_CLASS:
        return _OUTSIDE_CLASS[token]
    if token.startswith("["):
        return "[" + _CLASS_TOKEN.sub(lambda m: _INSIDE_CLASS.get(m[0]) or _escape(m[0]), token[1:])
    return _escape(token)


def _escape(token: str) -> str:
    if token.startswith(r"\u{"):
        return r"\x" + token[2:]
    if token.startswith(r"\u") and re.fullmatch(r"(\\u[0-9a-fA-F]{4})+", token):
        character = bytes.fromhex(token.replace(r"\u", "")).decode("utf-16-be")
        return rf"\x{{{ord(character):x}}}"
    if token.startswith(r"\c") and len(token) == 3:
        return rf"\x{{{ord(token[2]) % 32:x}}}"
    if token[1] in "pP":
        return re.sub(r"\w+=", "", token)
    return token if token.isascii() else token[1:]
