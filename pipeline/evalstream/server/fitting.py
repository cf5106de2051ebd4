"""Shortens an answer to what a model's context can spare, and says so."""

from typing import Any

import msgspec

MAX_CHARACTERS = 40_000
# The longest text and list that are kept, tried in turn.
_LIMITS = ((30_000, 400), (4000, 200), (1000, 100), (500, 50), (300, 20), (200, 10), (200, 4), (100, 2))
_NOTE = "Long texts and lists were cut to fit. Ask for less, or open the url, to see all."


def size(answer: Any) -> int:
    return len(msgspec.json.encode(answer))


def fit(answer: dict[str, Any]) -> dict[str, Any]:
    fitted = answer
    for characters, items in _LIMITS:
        if size(fitted) <= MAX_CHARACTERS:
            break
        fitted = {"shortened": _NOTE} | _cut(answer, characters, items)
    return fitted


def _cut(value: Any, characters: int, items: int) -> Any:
    if (
        isinstance(value, str)
        and len(value) > characters
        and not (value.startswith("http") and len(value) < 1000)
    ):
        return f"{value[:characters]}… [{len(value) - characters:,} more characters]"
    if isinstance(value, list):
        if len(value) > items:
            value = [*value[: items // 2], f"[{len(value) - items:,} items left out]", *value[-items // 2 :]]
        return [_cut(item, characters, items) for item in value]
    if isinstance(value, dict):
        return {key[:200]: _cut(item, characters, items) for key, item in list(value.items())[: 50 + items]}
    return value
