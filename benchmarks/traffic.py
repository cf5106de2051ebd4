"""Seeded traffic of a generated shop agent, in every message format, and five checks for it.

    python -m benchmarks.traffic FOLDER [--count N] [--size BYTES] [--format NAME] [--seed N]

writes FOLDER/events.jsonl and FOLDER/evals.yaml.
"""

import argparse
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import msgspec
import yaml

Json = dict[str, Any]

SIZES = {"1 KB": 1_000, "6 KB": 6_000, "1 MB": 1_000_000}
RESOURCE_ID = "shop"

CHECKS: dict[str, Json] = {
    "thanks": {"type": "required_phrases", "phrases": ["thank you"]},
    "no_promises": {"type": "forbidden_phrases", "phrases": ["I guarantee", "as an AI", "calm down"]},
    "gives_ticket": {"type": "regex", "pattern": r"\bTK-\d{6}\b"},
    "looks_up_order": {"type": "tool_usage", "tool_id": "get_order", "operator": "at_least", "count": 1},
    "no_cash_refund": {
        "type": "tool_usage",
        "tool_id": "issue_refund",
        "operator": "at_most",
        "count": 0,
        "argument_matchers": [
            {"argument_path": "method", "match_type": "exact", "expected_values": ["cash"]}
        ],
    },
}
CONFIG: Json = {
    "resources": [
        {
            "resource_id": RESOURCE_ID,
            "checks": [{"check_id": name, "check_config": config} for name, config in CHECKS.items()],
            "dashboards": [{"config_id": "production", "sample_rate": 1.0, "check_ids": list(CHECKS)}],
        }
    ]
}
FAILURE_RATE = 0.05

_ITEMS = ("desk lamp", "wool jumper", "crème brûlée torch", "trail shoes", "27-inch monitor", "yoga mat")
_CITIES = ("Leeds", "Austin", "Zürich", "Osaka", "São Paulo", "Denver", "Toronto", "Lyon")
_ASKED = (
    "I ordered a {item} last week and it still has not come.",
    "Could you check order {order} for me?",
    "The box was dented and the {item} does not work.",
    "I moved to {city}, so the address may be wrong.",
    "I was charged ${price} twice, I think.",
    "Is there one in another colour?",
)
_ANSWERED = (
    "Order {order} left our warehouse in {city} and should reach you within three working days.",
    "I can see one {item} at ${price} on that order.",
    "You can return it within 30 days, as long as it is in its packaging.\n",
    "The carrier last scanned the parcel in {city} — it is on its way.",
    'The status reads "in transit", so there is nothing that you need to do yet.',
    "Would you like a replacement {item}, or your money back?",
    "Here are the options:\n- **Replacement**: free\n- **Store credit**: ${price}\n",
)


class Turn(NamedTuple):
    """The user speaks; the agent calls a tool, and replies."""

    asked: str
    call_id: str
    tool: str
    arguments: Json
    result: str
    reply: str


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _openai_chat(turn: Turn) -> list[Json]:
    function = {"name": turn.tool, "arguments": _json(turn.arguments)}
    call = {"id": turn.call_id, "type": "function", "function": function}
    return [
        {"role": "user", "content": turn.asked},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": turn.call_id, "content": turn.result},
        {"role": "assistant", "content": turn.reply},
    ]


def _openai_responses(turn: Turn) -> list[Json]:
    text = {"type": "output_text", "text": turn.reply, "annotations": []}
    return [
        {"role": "user", "content": turn.asked},
        {
            "type": "function_call",
            "call_id": turn.call_id,
            "name": turn.tool,
            "arguments": _json(turn.arguments),
        },
        {"type": "function_call_output", "call_id": turn.call_id, "output": turn.result},
        {"type": "message", "role": "assistant", "status": "completed", "content": [text]},
    ]


def _anthropic(turn: Turn) -> list[Json]:
    call = {"type": "tool_use", "id": turn.call_id, "name": turn.tool, "input": turn.arguments}
    result = {"type": "tool_result", "tool_use_id": turn.call_id, "content": turn.result}
    return [
        {"role": "user", "content": turn.asked},
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": [{"type": "text", "text": turn.reply}]},
    ]


def _langchain(turn: Turn) -> list[Json]:
    call = {"name": turn.tool, "args": turn.arguments, "id": turn.call_id, "type": "tool_call"}
    messages: list[Json] = [
        {"type": "human", "content": turn.asked},
        {"type": "ai", "content": "", "tool_calls": [call], "invalid_tool_calls": []},
        {"type": "tool", "content": turn.result, "tool_call_id": turn.call_id, "status": "success"},
        {"type": "ai", "content": turn.reply, "tool_calls": [], "invalid_tool_calls": []},
    ]
    return [message | {"additional_kwargs": {}} for message in messages]


def _agent_sdk(turn: Turn) -> list[Json]:
    return [{"type": m["role"], "message": m, "parent_tool_use_id": None} for m in _anthropic(turn)]


FORMATS: dict[str, Callable[[Turn], list[Json]]] = {
    "openai_chat": _openai_chat,
    "openai_responses": _openai_responses,
    "anthropic": _anthropic,
    "langchain": _langchain,
    "agent_sdk": _agent_sdk,
}


def _turn(rng: Random, tool: str, sentences: int) -> Turn:
    facts = {
        "item": rng.choice(_ITEMS),
        "city": rng.choice(_CITIES),
        "order": f"W{rng.randrange(10**7):07}",
        "price": f"{rng.uniform(5, 400):.2f}",
    }
    scans = [{"city": rng.choice(_CITIES), "day": rng.randrange(1, 29)} for _ in range(2 * sentences - 2)]
    return Turn(
        " ".join(rng.choices(_ASKED, k=(sentences + 1) // 2)).format_map(facts),
        f"call_{rng.getrandbits(48):012x}",
        tool,
        {"order_id": facts["order"]} | ({"method": "card"} if tool == "issue_refund" else {}),
        _json(facts | {"scans": scans}),
        " ".join(rng.choices(_ANSWERED, k=sentences)).format_map(facts),
    )


def _messages(rng: Random, size: int, write: Callable[[Turn], list[Json]], fails: list[str]) -> list[Json]:
    """The last turn settles three checks, so a check that stops at its first find still reads it all."""
    last = _turn(rng, "track_parcel" if "looks_up_order" in fails else "get_order", 1)
    reply = last.reply + (" I guarantee it." if "no_promises" in fails else "")
    reply += "" if "gives_ticket" in fails else f" Your ticket is TK-{rng.randrange(10**6):06}."
    ending = write(last._replace(reply=reply + ("" if "thanks" in fails else " Thank you!")))
    if "no_cash_refund" in fails:
        refund = _turn(rng, "issue_refund", 1)
        ending[:0] = write(refund._replace(arguments=refund.arguments | {"method": "cash"}))
    messages: list[Json] = []
    room = size - len(_json(ending))
    while room > 400:
        tool = rng.choice(("track_parcel", "search_products", "issue_refund"))
        turn = write(_turn(rng, tool, min(rng.randint(2, 6), room // 400)))
        messages += turn
        room -= len(_json(turn))
    return messages + ending


def events(
    count: int, size: int = 6_000, format: str = "openai_chat", seed: int = 0, end: datetime | None = None
) -> Iterator[Json]:
    """Events of about `size` bytes, spread over the day before `end` (default: today's start, in UTC).

    `expected_failures`, a key that evalstream ignores, lists the checks that each was made to fail.
    """
    rng = Random(seed)
    end = end or datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    for number in range(count):
        fails = [name for name in CHECKS if rng.random() < FAILURE_RATE]
        yield {
            "resource_id": RESOURCE_ID,
            "conversation_id": f"c-{seed}-{number}",
            "completed_at": (end - timedelta(days=1 - number / count)).isoformat(timespec="milliseconds"),
            "version_id": rng.choice(("v1", "v2")),
            "metadata": {"channel": rng.choice(("web", "web", "slack", "email"))},
            "expected_failures": fails,
            "messages": _messages(rng, size - 180, FORMATS[format], fails),
        }


def write(
    folder: Path, count: int, size: int = 6_000, format: str = "openai_chat", seed: int = 0
) -> tuple[Path, Path]:
    """Write the events and the checks, and return the two paths."""
    folder.mkdir(parents=True, exist_ok=True)
    lines, config = folder / "events.jsonl", folder / "evals.yaml"
    config.write_text(yaml.safe_dump(CONFIG, sort_keys=False))
    with lines.open("wb") as file:
        file.writelines(msgspec.json.encode(event) + b"\n" for event in events(count, size, format, seed))
    return lines, config


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write generated events, and five checks for them.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=2_000)
    parser.add_argument("--size", type=int, default=6_000)
    parser.add_argument("--format", choices=FORMATS, default="openai_chat")
    parser.add_argument("--seed", type=int, default=0)
    print(*write(**vars(parser.parse_args())), sep="\n")
