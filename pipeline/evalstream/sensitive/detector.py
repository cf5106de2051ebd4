"""What a detector is, and the pieces of pattern that several share."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import re2

from evalstream.model.sensitive import SensitiveKind

# A word starts here. In JSON text or a URL, what comes before may be an escape that ends in a letter.
START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[23][0-9A-D]))"
HINT_ESCAPE = r"\\[bfnrt]|\\u[0-9a-fA-F]{4}|%[23][0-9A-D]"
HINT_START = f"(?:^|[^A-Za-z0-9]|{HINT_ESCAPE})"

# What stands between a label and its value, in prose, JSON or Markdown: `SSN is `, `"ssn": "`, `**SSN:** `.
AFTER_LABEL = r"""(?:[ _-]?(?:number|num|no))?(?:\\[nrt]|[\t\n\r \\"'*:=#.\[])*+(?:is[ \\"'*:]++)?"""
HINT_AFTER_LABEL = AFTER_LABEL.replace("*+", "*").replace("++", "+")

# A hint begins at most this far before its match: the length of an escape, and a full stop.
_HINT_PREFIX = 7
_WINDOW = 16


def hint_options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 32 << 20
    return options


class Match(NamedTuple):
    kind: SensitiveKind
    start: int
    end: int


@dataclass(frozen=True)
class Detector:
    """One way in which sensitive data is written.

    `hint` is an RE2 pattern over bytes. It must match wherever `pattern` does, both in the text and in the
    text encoded as a JSON string, and begin at most `lead` characters into that match. All hints run together
    in one pass and spare clean text the rest; `pattern`, which is far slower, is tried only beside its hint.

    `pattern` is for the `re` module, which has lookaround. It must do bounded work at each position, or
    consume what it reads. The data is its last group to close, or else the whole match.
    """

    kind: SensitiveKind
    hint: str
    pattern: str
    accept: Callable[[re.Match[str]], bool] = bool
    lead: int = 0

    @cached_property
    def _compiled(self) -> tuple[Any, re.Pattern[str]]:
        return re2.compile(self.hint.encode(), hint_options()), re.compile(self.pattern, re.ASCII)

    def find(self, text: str) -> Iterator[Match]:
        hint, pattern = self._compiled
        # One byte a character keeps the offsets the same.
        data = text.encode("latin-1", "replace")
        at = 0
        while at < len(text) and (near := hint.search(data, max(0, at - _HINT_PREFIX))):
            at, stop = max(at, near.start() - self.lead), min(len(text), near.start() + _WINDOW)
            while at < stop:
                found = pattern.match(text, at)
                if found and self.accept(found):
                    yield Match(self.kind, *found.span(found.lastindex or 0))
                at = max(at + 1, found.end()) if found else at + 1
