"""Joins what a Python agent returned with the calls that its wrapped tools reported, each call once."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from evalstream.errors import BadInput
from evalstream.formats import read_messages
from evalstream.model.transcript import Part, pair_results
from evalstream.scenarios.conversation import Call, Conversation, Message, as_messages
from evalstream.scenarios.faults import Broke, Unsafe
from evalstream.scenarios.tools import Toolbox


def add_returned(conversation: Conversation, value: Any, toolbox: Toolbox, calls: list[Call]) -> None:
    """`calls` are this turn's, of every node. Raises `Unsafe` if the agent ran a tool that it should not have."""
    parts = _new_parts(value, conversation.said()[-1].text)

    def tool_id(part: Part) -> str:
        return toolbox.treatment(conversation.node_id, part.tool).tool_id

    seen = _match(parts, calls, tool_id)
    # A call in a node's block is that node's, even where the messages of all nodes are returned together.
    foreign = {index for index, call in seen.items() if call.scope.node_id != conversation.node_id}
    pairs = pair_results(parts)
    foreign |= {result for result, call in pairs.items() if call in foreign}
    kept = [part for index, part in enumerate(parts) if index not in foreign]
    places = {id(call): parts[index].number for index, call in seen.items()}
    conversation.messages += _interleave(as_messages(kept), conversation.loose, places)
    conversation.loose = []
    for result, index in pairs.items():
        call = parts[index]
        # An error is what a framework answers to a call that it did not carry out.
        unseen = index not in seen and not parts[result].is_error
        if unseen and not toolbox.treatment(conversation.node_id, call.tool).is_live:
            raise Unsafe(
                f"the agent itself ran {call.tool}, which was to be simulated. Wrap it with @evalstream.tool under"
                " that name or an alias; if it is safe to run, declare it `read_only` or mark it `live`"
            )


def _new_parts(value: Any, asked: str) -> list[Part]:
    if isinstance(value, dict):
        value = value.get("messages", [value])  # A graph's state, or a single message.
    if isinstance(value, list) and value and all(isinstance(piece, str) for piece in value):
        value = "".join(value)  # A reply that was streamed.
    if isinstance(value, str):
        return [Part(1, "reply", value)] if value.strip() else []
    if not isinstance(value, list):
        raise Broke(f"the agent returned {type(value).__name__}, not a reply string or a list of messages")
    try:
        parts = read_messages(value)
    except BadInput as error:
        raise Broke(f"the agent returned messages that cannot be read: {error}") from None
    # Many frameworks return the whole conversation, and not only what is new.
    echoes = [
        i for i, part in enumerate(parts) if part.kind == "user" and part.text == asked and not part.parent
    ]
    return parts[echoes[-1] + 1 :] if echoes else parts


def _match(parts: list[Part], calls: list[Call], tool_id: Callable[[Part], str]) -> dict[int, Call]:
    """The reported call that each returned call is, by its index. Equal arguments decide first."""
    unmatched: dict[str, list[Call]] = {}
    for call in calls:
        unmatched.setdefault(call.tool_id, []).append(call)
    refused = {call for result, call in pair_results(parts).items() if parts[result].is_error}
    returned = sorted((i for i, part in enumerate(parts) if part.kind == "call"), key=refused.__contains__)
    found: dict[int, Call] = {}
    for exactly in (True, False):
        for index in returned:
            candidates = unmatched.get(tool_id(parts[index]), []) if index not in found else []
            for place, call in enumerate(candidates):
                if not exactly or _same_arguments(call.part, parts[index]):
                    found[index] = candidates.pop(place)
                    break
    return found


def _same_arguments(one: Part, other: Part) -> bool:
    with suppress(ValueError):
        return bool(one.arguments() == other.arguments())
    return False


def _interleave(messages: list[Message], calls: list[Call], places: dict[int, int]) -> list[Message]:
    """A call that the messages leave out goes before the next that they hold, or else before the last reply."""
    before: dict[int | None, list[Message]] = {}
    waiting: list[Message] = []
    for call in calls:
        if id(call) in places:
            before.setdefault(places[id(call)], []).extend(waiting)
            waiting = []
        else:
            waiting += call.messages
    acts = [
        part for message in messages for part in message if part.kind in ("reply", "call") and not part.parent
    ]
    last = acts[-1].number if acts and acts[-1].kind == "reply" else None
    before.setdefault(last, []).extend(waiting)
    placed = [each for message in messages for each in (*before.pop(message[0].number, []), message)]
    return placed + before.get(None, [])
