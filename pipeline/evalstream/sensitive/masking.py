"""Replaces what the detectors find with `[REDACTED:<kind>]`."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

import msgspec

from evalstream.model.sensitive import SensitiveKind
from evalstream.sensitive.assignments import is_secret_field
from evalstream.sensitive.detector import Match
from evalstream.sensitive.scanner import Scanner, scanner_for

MARKER = "[REDACTED:"
# A marker ends a word, so it can uncover a find that was glued to the one before.
_PASSES = 4
_JSON_STRING_OR_MARKER = r'("[^"\\]*+(?:\\.[^"\\]*+)*")|-?(\[REDACTED:\w+\])'


class Masker:
    def __init__(self, kinds: Collection[SensitiveKind]) -> None:
        self.kinds = frozenset(kinds)

    @cached_property
    def _scanner(self) -> Scanner:
        return scanner_for(self.kinds)

    def may_hold(self, encoded: bytes) -> bool:
        """False only if neither `text` nor `value` changes anything in this UTF-8 JSON, however nested."""
        return bool(self._scanner.hinted(encoded))

    def text(self, text: str) -> str:
        return self._after("", text)

    def value(self, value: Any) -> Any:
        """A masked copy of a decoded JSON value. Each key is read as the label of what it holds."""
        root = [value]
        # A list of places to visit, since recursion would give up on deep nesting.
        places: list[tuple[Any, Any, str]] = [(root, 0, "")]
        while places:
            parent, place, name = places.pop()
            item = parent[place]
            if isinstance(item, dict):
                parent[place] = copy = self._with_masked_keys(item)
                places.extend((copy, key, str(key)) for key in copy)
            elif isinstance(item, list | tuple):
                parent[place] = items = list(item)
                places.extend((items, index, name) for index in range(len(items)))
            elif isinstance(item, str) or (type(item) is int and item.bit_length() <= 64):
                written = str(item)
                masked = self._field(name, written, in_list=isinstance(parent, list))
                if masked != written:
                    parent[place] = masked
        return root[0]

    def _field(self, name: str, written: str, in_list: bool) -> str:
        label = f'{name[-40:]}":"'
        if not self._scanner.hinted((label + written).encode("utf-8", "replace")):
            return written
        if "secret" in self.kinds and is_secret_field(name, written):
            return f"{MARKER}secret]"
        # In the encoded form only a list's first item follows the label, so `may_hold` would miss the others.
        return self._after("" if in_list else label, written)

    def _with_masked_keys(self, fields: dict[Any, Any]) -> dict[Any, Any]:
        copy = {}
        for position, (key, item) in enumerate(fields.items(), 1):
            masked = self.text(key) if isinstance(key, str) else key
            while masked != key and (masked in copy or masked in fields):
                masked += f" ({position})"
            copy[masked] = item
        return copy

    def _after(self, label: str, text: str) -> str:
        """Masks `text` as if `label` stood before it."""
        masked = text
        for _ in range(_PASSES):
            found = self._scanner.find(label + masked)
            if not found or found[-1].end <= len(label):
                break
            masked = _replace(label + masked, found, len(label))
        if masked is not text and _is_json(text) and not _is_json(masked):
            # A number was masked, so its marker needs quotes.
            return re.sub(_JSON_STRING_OR_MARKER, lambda token: token[1] or f'"{token[2]}"', masked)
        return masked


def _replace(text: str, found: list[Match], position: int) -> str:
    pieces = []
    for kind, start, end in found:
        if end > position:
            pieces += [text[position:start], f"{MARKER}{kind}]"]
            position = end
    return "".join(pieces) + text[position:]


def _is_json(text: str) -> bool:
    """Whether it is a JSON object or array."""
    try:
        return text.lstrip().startswith(("{", "[")) and bool(msgspec.json.decode(text, type=msgspec.Raw))
    except (ValueError, RecursionError):
        return False
