r"""Undoes the JSON escapes that only some encoders write: `\/` in PHP, `\u003d` in Gson, `\u0022` in .NET."""

import re
from bisect import bisect_right

HINT = r"\\(?:/|u00[2-7])"
# Printable ASCII, and the accented letters that a password or an address may hold. No hint needs the latter.
_ESCAPE = re.compile(r"(\\(?<!\\\\)\\*+)(?:/|u((?i:0(?!07f)(?:0[2-7c-f]|1[0-9a-f])[0-9a-f])))")


def _usual_form(escape: re.Match[str]) -> str:
    if not escape[2]:
        return "/"
    # Each level of JSON within JSON doubles the escape's own backslash. Any others stood before it.
    backslashes = len(escape[1])
    own = backslashes & -backslashes
    character = chr(int(escape[2], 16))
    return "\\" * (backslashes - own + (2 * own - 1 if character in '"\\' else 0)) + character


def unescape(text: str) -> str:
    return _ESCAPE.sub(_usual_form, text)


class Offsets:
    """Leads from a place in `unescape(text)` back to its place in `text`."""

    def __init__(self, text: str) -> None:
        self._ends, self._shifts = [0], [0]
        for escape in _ESCAPE.finditer(text):
            self._shifts.append(self._shifts[-1] + len(escape[0]) - len(_usual_form(escape)))
            self._ends.append(escape.end() - self._shifts[-1])

    def __getitem__(self, offset: int) -> int:
        return offset + self._shifts[bisect_right(self._ends, offset) - 1]
