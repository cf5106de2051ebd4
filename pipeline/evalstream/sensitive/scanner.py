"""Runs the detectors: one fast pass for their hints, then only those whose hint was seen."""

from collections.abc import Callable, Collection
from functools import cache

import re2

from evalstream.model.sensitive import SensitiveKind
from evalstream.sensitive import assignments, contacts, numbers, tokens
from evalstream.sensitive.detector import Match

_DETECTORS = (*tokens.DETECTORS, *assignments.DETECTORS, *numbers.DETECTORS, *contacts.DETECTORS)


class Scanner:
    def __init__(self, kinds: Collection[SensitiveKind]) -> None:
        self._detectors = [detector for detector in _DETECTORS if detector.kind in kinds]
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.max_mem = 32 << 20
        hints = re2.Set.SearchSet(options)
        for detector in self._detectors:
            hints.Add(detector.hint.encode())
        hints.Compile()
        self.hinted: Callable[[bytes], list[int] | None] = hints.Match

    def find(self, text: str) -> list[Match]:
        hinted = self.hinted(text.encode("utf-8", "replace"))
        if not hinted:
            return []
        found = [match for index in hinted for match in self._detectors[index].find(text)]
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
