"""A transcript as text for a model. Every `<` in it is ours, so nothing that was said can close a tag."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import takewhile
from typing import NamedTuple

from evalstream.llm import byte_size
from evalstream.model.transcript import Part, PartKind, Transcript, pair_results

_TAGS: dict[PartKind, str] = {
    "system": "agent_instructions",
    "user": "user",
    "reply": "reply",
    "thinking": "agent_notes",
    "call": "call",
    "result": "result",
    "other": "other",
}
_MAX_ATTRIBUTE = 128


class Element(NamedTuple):
    """One part, escaped. A gap has no `number`."""

    number: int | None
    kind: PartKind
    opening: str
    text: str = ""
    closing: str = ""

    def __str__(self) -> str:
        return self.opening + self.text + self.closing


class Section(NamedTuple):
    opening: str
    elements: list[Element]
    closing: str

    def __str__(self) -> str:
        return "".join([self.opening, *map(str, self.elements), self.closing])


@dataclass(frozen=True, slots=True)
class Rendered:
    instructions: str
    """The agent's own prompt, kept apart because its conversations share it."""
    conversation: str
    numbers: frozenset[int]
    """The messages that are shown, and so can be cited."""
    size: int
    """In bytes."""
    shortened: str = ""
    """What was cut, in words."""

    @classmethod
    def of(cls, sections: Sequence[Section], shortened: str = "") -> "Rendered":
        first, rest = str(sections[0]), "".join(map(str, sections[1:]))
        numbers = frozenset(e.number for s in sections for e in s.elements if e.number is not None)
        return cls(first, rest, numbers, byte_size(first) + byte_size(rest), shortened)


def render_transcript(transcript: Transcript) -> str:
    """The whole transcript, escaped and numbered. Mask it first."""
    return "".join(map(str, sections_of(transcript)))


def sections_of(transcript: Transcript) -> list[Section]:
    """The agent's opening instructions, its conversation, and then each node's."""
    prompt = list(takewhile(lambda part: part.kind == "system" and not part.parent, transcript.parts))
    role = ' role="orchestrator"' if transcript.nodes else ""
    return [
        Section("", _elements(prompt), ""),
        _conversation(_attribute("node", transcript.node_id) + role, transcript.parts[len(prompt) :]),
        *(_conversation(_attribute("node", node.node_id), node.parts) for node in transcript.nodes),
    ]


def _conversation(attributes: str, parts: list[Part]) -> Section:
    return Section(f"<conversation{attributes}>\n", _elements(parts), "</conversation>\n")


def _elements(parts: list[Part]) -> list[Element]:
    # Calls get short ids of our own: those of the SDKs cost many tokens, and may repeat or be missing.
    pairs = pair_results(parts)
    ids: dict[int, str] = {}
    by_call_id: dict[str, str] = {}
    elements = []
    for index, part in enumerate(parts):
        more = ""
        if part.kind == "call":
            ids[index] = by_call_id[part.call_id] = f"c{len(ids) + 1}"
            more = f' id="{ids[index]}"' + _attribute("tool", part.tool)
        elif index in pairs:
            more = f' of="{ids[pairs[index]]}"'
        if part.is_error:
            more += ' error="true"'
        if part.parent:
            more += f' sub_agent="{by_call_id.get(part.parent, "unknown")}"'
        tag = _TAGS[part.kind]
        opening = f'<{tag} n="{part.number}"{more}>'
        elements.append(Element(part.number, part.kind, opening, escape(part.text, False), f"</{tag}>\n"))
    return elements


def _attribute(name: str, value: str) -> str:
    return f' {name}="{escape(value[:_MAX_ATTRIBUTE])}"' if value else ""
