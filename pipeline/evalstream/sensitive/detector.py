"""What a detector is, and the pieces of pattern that several share."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evalstream.model.sensitive import SensitiveKind

# A word starts here. In JSON text or a URL, what comes before may be an escape that ends in a letter.
START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[23][0-9A-D]))"
HINT_ESCAPE = r"\\[bfnrt]|\\u[0-9a-fA-F]{4}|%[23][0-9A-D]"
HINT_START = f"(?:^|[^A-Za-z0-9]|{HINT_ESCAPE})"

# What stands between a label and its value, in prose, JSON or Markdown: `SSN is `, `"ssn": "`, `**SSN:** `.
AFTER_LABEL = r"""(?:[ _-]?(?:number|num|no))?[ \\"'*:=#.]*+(?:is[ \\"'*:]++)?"""
HINT_AFTER_LABEL = AFTER_LABEL.replace("*+", "*").replace("++", "+")


class Match(NamedTuple):
    kind: SensitiveKind
    start: int
    end: int


@dataclass(frozen=True)
class Detector:
    """One way in which sensitive data is written.

    `hint` is an RE2 pattern over UTF-8 bytes. It must match wherever `pattern` does, both in the text and
    in the text encoded as a JSON string. All hints run together in one pass, and spare clean text the rest.

    `pattern` is for the `re` module, which has lookaround. It must do bounded work at each position, or
    consume what it reads. The data is its last group to close, or else the whole match.
    """

    kind: SensitiveKind
    hint: str
    pattern: str
    accept: Callable[[re.Match[str]], bool] = bool

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)

    def find(self, text: str) -> Iterator[Match]:
        for found in self._compiled.finditer(text):
            if self.accept(found):
                yield Match(self.kind, *found.span(found.lastindex or 0))
