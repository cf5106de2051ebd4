"""Runs the detectors: one fast pass for their hints, then only those whose hint was seen."""

from collections.abc import Callable, Collection
from functools import cache

import re2

from evalstream.model.sensitive import SensitiveKind
from evalstream.sensitive import assignments, contacts, escapes, numbers, tokens
from evalstream.sensitive.detector import Detector, Match, hint_options

_DETECTORS = (*tokens.DETECTORS, *assignments.DETECTORS, *numbers.DETECTORS, *contacts.DETECTORS)


class Scanner:
    def __init__(self, kinds: Collection[SensitiveKind]) -> None:
        self._detectors = [detector for detector in _DETECTORS if detector.kind in kinds]
        hints = re2.Set.SearchSet(hint_options())
        for detector in self._detectors:
            hints.Add(detector.hint.encode())
        self._escape = hints.Add(escapes.HINT.encode())
        hints.Compile()
        self._match: Callable[[bytes], list[int] | None] = hints.Match

    def hinted(self, data: bytes) -> list[Detector]:
        """The detectors that may find something in this text, or in the strings of this JSON."""
        seen = self._match(data)
        if seen and self._escape in seen:
            seen = self._match(escapes.unescape(data.decode("latin-1")).encode("latin-1", "replace"))
        return [self._detectors[index] for index in seen if index != self._escape] if seen else []

    def find(self, text: str) -> list[Match]:
        hinted = self.hinted(text.encode("utf-8", "replace"))
        if not hinted:
            return []
        plain = escapes.unescape(text)
        found = [match for detector in hinted for match in detector.find(plain)]
        if found and plain != text:
            offsets = escapes.Offsets(text)
            found = [Match(kind, offsets[start], offsets[end]) for kind, start, end in found]
        found.sort(key=lambda match: (match.start, -match.end, match.kind))
        merged = found[:1]
        for match in found[1:]:
            if match.start >= merged[-1].end:
                merged.append(match)
            elif match.end > merged[-1].end:
                merged[-1] = merged[-1]._replace(end=match.end)
        return merged


@cache
def scanner_for(kinds: frozenset[SensitiveKind]) -> Scanner:
    return Scanner(kinds)


def find(text: str, kinds: Collection[SensitiveKind]) -> list[Match]:
    """Where `text` holds data of these kinds, in order. Finds that overlap are joined."""
    return scanner_for(frozenset(kinds)).find(text)
