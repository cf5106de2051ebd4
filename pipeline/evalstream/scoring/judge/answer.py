"""The form of the judge's answer. One that is not exactly in it gives no verdict at all."""

from html import escape
from typing import Any

import msgspec

from evalstream.llm import Answer
from evalstream.model.run import Verdict

_VERDICTS: dict[str, Verdict] = {"PASS": "PASS", "FAIL": "FAIL", "SUSPECT": "SUSPECT"}
_MALFORMED = "was not JSON in the form asked for"
_UNFINISHED = {"cut_off": "was cut off", "refused": "was a refusal"}


def _closed(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


# The same for every request, since another schema drops the provider's cache. The reason comes before
# the verdict, so that the verdict follows from it.
SCHEMA = _closed(
    verdicts={
        "type": "array",
        "items": _closed(
            criterion={"type": "integer"},
            reason={"type": "string"},
            messages={"type": "array", "items": {"type": "integer"}},
            verdict={"type": "string", "enum": list(_VERDICTS)},
        ),
    }
)


class _Item(msgspec.Struct):
    criterion: int
    reason: str
    messages: list[int]
    verdict: str


class _Body(msgspec.Struct):
    verdicts: list[_Item]


class Unusable(Exception):
    """Ask once more. The message completes "the answer ...", and holds none of the model's words."""


def read_answer(answer: Answer, criteria: int, conversation: str) -> list[tuple[Verdict, str, list[int]]]:
    """The verdict, reason and cited messages of each criterion, in order."""
    if answer.stop != "done":
        raise Unusable(_UNFINISHED.get(answer.stop, _MALFORMED))
    try:
        items = msgspec.json.decode(answer.text, type=_Body).verdicts
    except (ValueError, RecursionError):
        raise Unusable(_MALFORMED) from None
    # A weak model that is shown a ready-made answer repeats it, whatever it was told.
    if '"verdict' in conversation and any(
        item.reason and f'"{escape(item.reason, False)}' in conversation for item in items
    ):
        raise Unusable("copied a verdict from the record")
    found: dict[int, tuple[Verdict, str, list[int]]] = {}
    for item in items:
        if not 1 <= item.criterion <= criteria:
            raise Unusable("named a criterion that was not asked about")
        if item.criterion in found:
            raise Unusable(f"repeated criterion {item.criterion}")
        # Providers do not guarantee an enum's letter case.
        if (verdict := _VERDICTS.get(item.verdict.upper())) is None:
            raise Unusable("gave a verdict other than PASS, FAIL or SUSPECT")
        found[item.criterion] = verdict, item.reason, item.messages
    try:
        return [found[number] for number in range(1, criteria + 1)]
    except KeyError as missing:
        raise Unusable(f"lacked criterion {missing}") from None
