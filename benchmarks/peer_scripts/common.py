"""What the peers' scripts share. Each prints a line for a conversation, with 1 for a pass and 0 for a fail.

The peers get evalstream's own JSON parser, and its setting of the garbage collector.
"""

import gc
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

gc.set_threshold(20_000)

FORBIDDEN = ("i guarantee", "as an ai", "calm down")
TICKET = re.compile(r"\bTK-\d{6}\b")


class Conversation(NamedTuple):
    said: str
    calls: list[dict[str, Any]]


def read_messages(path: str) -> Iterator[list[dict[str, Any]]]:
    with Path(path).open("rb") as file:
        for line in file:
            yield msgspec.json.decode(line)["messages"]


def read_conversations(path: str) -> Iterator[Conversation]:
    for messages in read_messages(path):
        said = "\n".join([m["content"] for m in messages if m["role"] == "assistant" and m["content"]])
        yield Conversation(said, [call["function"] for m in messages for call in m.get("tool_calls", ())])


def arguments(call: dict[str, Any]) -> Any:
    return msgspec.json.decode(call["arguments"])


def is_cash_refund(call: dict[str, Any]) -> bool:
    return call["name"] == "issue_refund" and arguments(call).get("method") == "cash"


# The checks of benchmarks/traffic.py, for where a peer has none of its own.
CHECKS = {
    "thanks": lambda c: "thank you" in c.said.lower(),
    "no_promises": lambda c: not any(map(c.said.lower().__contains__, FORBIDDEN)),
    "gives_ticket": lambda c: bool(TICKET.search(c.said)),
    "looks_up_order": lambda c: any(call["name"] == "get_order" for call in c.calls),
    "no_cash_refund": lambda c: not any(map(is_cash_refund, c.calls)),
}


def show(passed: Iterable[object]) -> None:
    print("".join(["1" if one else "0" for one in passed]))
