"""A transcript as it is shown: in sections, one for each conversation of a node, with citations marked."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

import msgspec

from evalstream.model.run import RuleResult
from evalstream.operations.runs import Message, RunDetail

_FOLDED = ("system", "thinking", "call", "result", "other")
_JSON = ("call", "result", "other")
_GLIMPSE = 160
_MAX_INDENTED = 100_000


@dataclass
class Shown:
    """`anchor` is set on the first part of a message. `cited_by` has the results that point at the message."""

    part: Message
    text: str
    glimpse: str | None
    anchor: str | None
    cited_by: list[RuleResult]


@dataclass
class Section:
    node_id: str | None
    conversation_id: str | None
    parts: list[Shown]


def sections(run: RunDetail) -> list[Section]:
    citing = defaultdict(list)
    for result in run.result.rule_results:
        for number in set(result.cited_messages) if result.verdict != "PASS" else ():
            citing[number].append(result)
    seen: set[int] = set()

    def shown(part: Message) -> Shown:
        anchor = None if part.number in seen else f"m{part.number}"
        seen.add(part.number)
        text = _indented(part.text) if part.kind in _JSON else part.text
        glimpse = " ".join(part.text[:_GLIMPSE].split()) if part.kind in _FOLDED else None
        return Shown(part, text, glimpse, anchor, citing.get(part.number, []))

    grouped = groupby(run.transcript, lambda part: (part.node_id, part.node_conversation_id))
    return [Section(*node, list(map(shown, parts))) for node, parts in grouped]


def landing(run: RunDetail, check_id: str | None) -> int | None:
    """The message that `#cited` goes to: the first that this check cites, or else that any does."""
    results = [result for result in run.result.rule_results if result.verdict != "PASS"]
    own = [result for result in results if result.check_id == check_id]
    return min((number for result in own or results for number in result.cited_messages), default=None)


def _indented(text: str) -> str:
    """Only spaces change, so numbers and repeated keys stay as the agent wrote them."""
    if len(text) > _MAX_INDENTED or not text.startswith(("{", "[")):
        return text
    try:
        indented = msgspec.json.format(text, indent=2)
    except (ValueError, RecursionError):
        return text
    return indented if len(indented) < 5 * len(text) else text
