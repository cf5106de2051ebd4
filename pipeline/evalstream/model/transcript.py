"""The one shape that every SDK's messages are read into: a flat list of numbered parts."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, Literal, TypeVar

import msgspec

from evalstream.model.nesting import MAX_DEPTH, too_deep
from evalstream.model.text import fold_joined, joined

PartKind = Literal["system", "user", "reply", "thinking", "call", "result", "other"]
T = TypeVar("T")

_decode = msgspec.json.Decoder().decode


class Part(msgspec.Struct, omit_defaults=True, gc=False):
    """One piece of a message.

    `number` is the message's place in the event, from 1; a system prompt outside the messages is 0, and a
    workforce's nodes continue the count. `text` is the words, a call's arguments as JSON text, a result's
    output, or the JSON of a part of unknown kind.
    """

    number: int
    kind: PartKind
    text: str = ""
    tool: str = ""
    call_id: str = ""
    is_error: bool = False
    # Set on a sub-agent's parts: the id of the call that started it.
    parent: str = ""
    # A part of unknown kind that could be a tool call.
    maybe_call: bool = False
    masked: bool = False

    def arguments(self) -> Any:
        """A call's decoded arguments. Raises ValueError if they are not JSON, or absurdly nested."""
        try:
            arguments = _decode(self.text) if self.text.strip() else {}
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError("the arguments are not valid JSON") from error
        if len(self.text) > 2 * MAX_DEPTH and too_deep(arguments):
            raise ValueError(f"the arguments are nested over {MAX_DEPTH} levels deep")
        return arguments


class NodeConversation(msgspec.Struct):
    node_id: str
    conversation_id: str
    parts: list[Part]


class _Once(Generic[T]):
    """`cached_property` without its lock, which in Python 3.11 costs more than what is cached here."""

    def __init__(self, compute: Callable[["Transcript"], T]) -> None:
        self._compute = compute

    def __get__(self, transcript: "Transcript | None", _: type) -> T:
        if transcript is None:
            return self  # type: ignore[return-value]
        value = self._compute(transcript)
        setattr(transcript, self._compute.__name__, value)
        return value


class Transcript(msgspec.Struct, omit_defaults=True, dict=True):
    """A conversation. In a workforce, `parts` is the orchestrator's and `node_id` its node."""

    parts: list[Part]
    node_id: str = ""
    nodes: list[NodeConversation] = []

    @_Once
    def _own(self) -> tuple[list[Part], list[Part], list[Part]]:
        replies, calls, maybe_calls = [], [], []
        for part in self.parts:
            kind = part.kind
            if kind == "reply" and not part.parent:
                replies.append(part)
            elif kind == "call" and not part.parent:
                calls.append(part)
            elif part.maybe_call and not part.parent:
                maybe_calls.append(part)
        return replies, calls, maybe_calls

    @property
    def replies(self) -> list[Part]:
        return self._own[0]

    @property
    def calls(self) -> list[Part]:
        return self._own[1]

    @property
    def maybe_calls(self) -> list[Part]:
        return self._own[2]

    @_Once
    def said(self) -> bytes:
        """All of `replies`, in the form that text checks search."""
        return joined([reply.text for reply in self.replies])

    @_Once
    def said_folded(self) -> bytes:
        return fold_joined(self.said)

    @property
    def final_reply(self) -> Part | None:
        """The last reply, unless the agent called a tool after it."""
        for part in reversed(self.parts):
            if part.kind in ("reply", "call") and not part.parent:
                return part if part.kind == "reply" else None
        return None

    def of_node(self, node_id: str) -> "Transcript":
        """All of one node's conversations together."""
        own = self.parts if node_id == self.node_id else []
        return Transcript(own + [p for node in self.nodes if node.node_id == node_id for p in node.parts])

    def all_parts(self) -> Iterator[Part]:
        yield from self.parts
        for node in self.nodes:
            yield from node.parts


def pair_results(parts: list[Part]) -> dict[int, int]:
    """The index of each answered call, by the index of its result.

    A result answers the nearest unanswered call of its id, or else the oldest unanswered one.
    """
    pairs: dict[int, int] = {}
    answered: set[int] = set()
    by_id: dict[str, list[int]] = {}
    in_order: dict[str, deque[int]] = {}
    for index, part in enumerate(parts):
        if part.kind == "call":
            in_order.setdefault(part.parent, deque()).append(index)
            if part.call_id:
                by_id.setdefault(part.call_id, []).append(index)
        elif part.kind == "result":
            same_id, waiting = by_id.get(part.call_id), in_order.get(part.parent)
            while same_id or waiting:
                call = same_id.pop() if same_id else waiting.popleft() if waiting else -1
                if call not in answered:
                    answered.add(call)
                    pairs[index] = call
                    break
    return pairs
