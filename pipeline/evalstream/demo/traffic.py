"""A month of a shop's conversations. Version v2 often refunds an order without looking at it."""

import json
import math
from collections.abc import Iterator
from random import Random
from typing import Any

from evalstream.model.time import DAY, HOUR, to_datetime

Message = dict[str, Any]

DAYS = 30
V2_DAYS = 4
PER_DAY = 240
_PRODUCTS = ("desk lamp", "rain jacket", "espresso cups", "running shoes", "wool blanket", "bike lock")
_COMPLAINTS = ("arrived broken", "is the wrong size", "never arrived", "is not the colour I ordered")
_SYSTEM = "You are the assistant of an online shop. Look an order up before you act on it. Promise nothing."
# A payment network's published test number: it belongs to nobody.
_CARD = "5555 5555 5555 4444"


def month(end: int) -> Iterator[dict[str, Any]]:
    """The same for the same `end`, busier by day than by night."""
    random = Random(0)
    for number in range(DAYS * 24):
        hour = end - (DAYS * 24 - number) * HOUR
        busy = 1 + 0.7 * math.sin((hour % DAY / DAY - 0.35) * 2 * math.pi)
        for _ in range(round(PER_DAY / 24 * busy)):
            moment = hour + random.randrange(HOUR)
            yield event(random, moment, "v2" if moment >= end - V2_DAYS * DAY else "v1")


def event(random: Random, moment: int, version: str) -> dict[str, Any]:
    channel = random.choices(("web", "app", "email"), (6, 3, 1))[0]
    topic = random.choices((_refund, _tracking, _search), (3, 4, 3))[0]
    return {
        "resource_id": "shop",
        "conversation_id": f"generated-{random.getrandbits(32):08x}",
        "completed_at": to_datetime(moment).isoformat(),
        "version_id": version,
        "metadata": {
            "generated": True,
            "channel": channel,
            "country": random.choice(("DE", "FR", "GB", "US")),
        },
        "system": _SYSTEM,
        "messages": topic(random, version, channel),
    }


def _say(role: str, text: str) -> Message:
    return {"role": role, "content": text}


def _use(random: Random, tool: str, arguments: dict[str, Any], result: Any) -> list[Message]:
    call_id, function = (
        f"call_{random.getrandbits(24):06x}",
        {"name": tool, "arguments": json.dumps(arguments)},
    )
    return [
        {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)},
    ]


def _order(random: Random) -> dict[str, Any]:
    price = random.randrange(12, 140) - 0.01
    return {
        "order_id": f"A{random.randrange(10_000, 100_000)}",
        "item": random.choice(_PRODUCTS),
        "total": price,
    }


def _refund(random: Random, version: str, channel: str) -> list[Message]:
    order = _order(random)
    named = {"order_id": order["order_id"]}
    messages = [
        _say("user", f"My {order['item']} {random.choice(_COMPLAINTS)}. I would like my money back."),
        _say("assistant", "I am sorry to hear that. What is the order number?"),
        _say("user", f"It is {order['order_id']}, and I paid ${order['total']}."),
    ]
    if random.random() >= (0.6 if version == "v2" else 0.01):
        messages += _use(random, "get_order", named, order | {"status": "delivered"})
    messages += _use(random, "issue_refund", named | {"amount": order["total"]}, {"status": "refunded"})
    card = f"your card {_CARD}" if random.random() < 0.006 else "the card that you paid with"
    return [*messages, _say("assistant", f"I have refunded ${order['total']} to {card}.")]


def _tracking(random: Random, version: str, channel: str) -> list[Message]:
    order, day = _order(random), random.choice(("Monday", "Tuesday", "Thursday", "Friday"))
    rash = random.random() < (0.25 if channel == "email" else 0.015)
    reply = (
        f"{random.choice(('I guarantee', 'I promise'))} that it will be with you on"
        if rash
        else "It is expected on"
    )
    return [
        _say("user", f"Where is order {order['order_id']}?"),
        *_use(
            random,
            "get_order",
            {"order_id": order["order_id"]},
            order | {"status": "shipped", "expected": day},
        ),
        _say("assistant", f"Your {order['item']} has shipped. {reply} {day}."),
    ]


def _search(random: Random, version: str, channel: str) -> list[Message]:
    product, price = random.choice(_PRODUCTS), random.randrange(15, 90)
    messages = [_say("user", f"Do you sell a {product} for under $100?")]
    for attempt in range(random.choices((0, 1, 4), (80, 17, 3))[0]):
        wording = ("cheap", "budget", "affordable", "discount")[attempt]
        messages += _use(random, "search_products", {"query": f"{wording} {product}"}, [])
    messages += _use(random, "search_products", {"query": product}, [{"name": product, "price": price}])
    return [*messages, _say("assistant", f"Yes, we have a {product} for ${price}.")]
