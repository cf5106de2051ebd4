"""One file of the agent, and the views of it that the rules read. Every view keeps the text's offsets."""

import posixpath
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from evalstream.healthcheck import markdown
from evalstream.model.healthcheck_report import Severity

_FRONT_MATTER = re.compile(r"\s*+---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_COMMENT = re.compile(r"evalstream-ignore(?P<next>-next-line)?(?!-?\w)(?::? *+(?P<rules>\w[\w, -]{0,200}))?")


class Field(NamedTuple):
    value: str
    offset: int


@dataclass(eq=False)
class Document:
    path: str  # from the agent's folder, with forward slashes
    text: str

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @cached_property
    def _front_matter(self) -> str:
        found = _FRONT_MATTER.match(self.text)
        return found[0] if found else ""

    def field(self, key: str) -> Field:
        """A front matter value as plain text, empty if absent.

        Not read as YAML: descriptions often hold an unquoted colon, and the agents accept that.
        """
        found = re.search(
            rf"(?m)^{key}[ \t]*:[ \t]*(?:[|>][+-]?|[\"'])?(.*(?:\n+(?:[ \t]|- ).*)*)", self._front_matter
        )
        return Field(found[1].rstrip().rstrip("\"'"), found.start(1)) if found else Field("", 0)

    @cached_property
    def prose(self) -> str:
        """The text with code blocks and HTML comments blanked."""
        return markdown.without_blocks(self.text)

    @cached_property
    def plain(self) -> str:
        """The prose with inline code blanked too: where a link is a link."""
        return markdown.without_code_spans(self.prose)

    @cached_property
    def anchors(self) -> set[str]:
        return markdown.anchors(self.prose[len(self._front_matter) :])

    @cached_property
    def comments(self) -> dict[int, re.Match[str]]:
        """The comments that silence a finding, by line."""
        return {self._line_at(comment.start()): comment for comment in _COMMENT.finditer(self.text)}

    @cached_property
    def _line_ends(self) -> list[int]:
        return list(accumulate(len(line) + 1 for line in self.text.split("\n")))

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._line_ends, offset) + 1

    def problem(self, offset: int, severity: Severity, message: str) -> "Problem":
        return Problem(self, self._line_at(offset), severity, message)


class Problem(NamedTuple):
    document: Document
    line: int
    severity: Severity
    message: str
