"""The transcript of a run, as it grows."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from evalstream.instrument import Scope
from evalstream.model.transcript import NodeConversation, Part, Transcript, pair_results

# The parts of one message. They get their number when the transcript is made.
Message = list[Part]


@dataclass
class Call:
    """A call that the runner saw."""

    scope: Scope
    tool_id: str
    part: Part
    result: Part | None = None

    @property
    def messages(self) -> list[Message]:
        return [[self.part], [self.result]] if self.result else [[self.part]]

    def answer(self, text: str, is_error: bool = False) -> None:
        self.result = Part(0, "result", text, "", self.part.call_id, is_error, self.part.parent)


def as_messages(parts: Iterable[Part]) -> list[Message]:
    return [list(message) for _, message in itertools.groupby(parts, key=lambda part: part.number)]


class Conversation:
    """`node_id` is the orchestrator's node. `loose` are its calls of this turn, which have no place yet."""

    def __init__(self, node_id: str) -> None:
        self.node_id = node_id
        self.messages: list[Message] = []
        self.calls: dict[str, Call] = {}
        self.loose: list[Call] = []
        self.elsewhere: list[Call] = []

    def record(self, scope: Scope, tool_id: str, name: str, arguments: str, call_id: str = "") -> Call:
        own_id = f"call_{len(self.calls) + 1}"
        call = Call(scope, tool_id, Part(0, "call", arguments, name, call_id or own_id, False, scope.parent))
        self.calls[own_id] = call
        (self.loose if scope.node_id == self.node_id else self.elsewhere).append(call)
        return call

    def said(self) -> list[Part]:
        """What the user has seen."""
        return [
            p for message in self.messages for p in message if p.kind in ("user", "reply") and not p.parent
        ]

    def as_chat(self) -> list[dict[str, Any]]:
        """OpenAI chat messages, which every SDK takes. Each result follows its call, as the APIs demand."""
        numbered = _numbered(self.messages, itertools.count(1))
        parts = [part for part in numbered if not part.parent]
        results = {call: parts[result] for result, call in pair_results(parts).items()}
        chat: list[dict[str, Any]] = []
        for _, message in itertools.groupby(enumerate(parts), key=lambda pair: pair[1].number):
            replies, calls, answers = [], [], []
            for index, part in message:
                if part.kind == "user":
                    chat.append({"role": "user", "content": part.text})
                elif part.kind == "reply":
                    replies.append(part.text)
                elif part.kind == "call":
                    call_id = part.call_id or f"call_{index}"
                    function = {"name": part.tool, "arguments": part.text}
                    calls.append({"id": call_id, "type": "function", "function": function})
                    text = results[index].text if index in results else ""
                    answers.append({"role": "tool", "tool_call_id": call_id, "content": text})
            if replies or calls:
                said = {"role": "assistant", "content": "\n\n".join(replies)}
                chat += [said | {"tool_calls": calls} if calls else said, *answers]
        return chat

    def transcript(self, system: str = "") -> Transcript:
        numbers = itertools.count(1)
        parts = [Part(0, "system", system)] if system else []
        parts += _numbered(self.messages + [m for call in self.loose for m in call.messages], numbers)
        visits: dict[tuple[str, int], list[Message]] = {}
        for call in self.elsewhere:
            visits.setdefault(call.scope[:2], []).extend(call.messages)
        nodes = [
            NodeConversation(node_id, str(place), _numbered(messages, numbers))
            for place, ((node_id, _), messages) in enumerate(visits.items(), 1)
        ]
        return Transcript(parts, self.node_id, nodes)


def _numbered(messages: list[Message], numbers: Iterable[int]) -> list[Part]:
    return [
        replace(part, number=n) for message, n in zip(messages, numbers, strict=False) for part in message
    ]
