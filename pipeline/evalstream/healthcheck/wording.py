"""Puts the user's text into a message: masked, short, and harmless in a terminal."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import get_args

from evalstream.model.sensitive import SensitiveKind
from evalstream.sensitive import Masker

_MASKER = Masker(get_args(SensitiveKind))
_LONGEST_QUOTE = 100
# Each suggestion compares a name with all the known ones, so thousands of them would take minutes.
_SUGGESTIONS = 50


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quote(text: str) -> str:
    text = " ".join(_MASKER.text(text).split())
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[:_LONGEST_QUOTE]}…`"


class Suggester:
    def __init__(self) -> None:
        self._left = _SUGGESTIONS

    def __call__(self, name: str, known: Iterable[str]) -> str:
        """ " (did you mean `x`?)", or nothing where no name is close."""
        self._left -= 1
        if self._left < 0:
            return ""
        by_folded = {candidate.casefold(): candidate for candidate in sorted(known)}
        close = get_close_matches(name[:100].casefold(), by_folded, n=1, cutoff=0.75)
        return f" (did you mean {quote(by_folded[close[0]])}?)" if close else ""
