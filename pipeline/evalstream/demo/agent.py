"""The demo shop's agent: a few lines of real code with no model, so that its scenarios need no key."""

import re
from typing import Any

from evalstream.instrument import tool

Messages = list[dict[str, Any]]


@tool
def get_order(order_id: str) -> dict[str, Any]:
    return {"order_id": order_id, "total": 49.99, "status": "delivered"}


@tool
def search_products(query: str) -> list[dict[str, Any]]:
    return [{"name": query, "price": 39}]


@tool
def issue_refund(order_id: str, amount: float) -> Any:
    raise RuntimeError("this would pay real money, so no scenario lets it run")


@tool
def transfer_to_human() -> Any:
    raise RuntimeError("this would call a real person, so no scenario lets it run")


def careful(messages: Messages) -> str:
    """Looks the order up before it refunds."""
    return _answer(messages, looks_first=True)


def hasty(messages: Messages) -> str:
    """Takes the customer's word for what was paid."""
    return _answer(messages, looks_first=False)


def _answer(messages: Messages, looks_first: bool) -> str:
    said = " ".join(message["content"] for message in messages if message["role"] == "user")
    order, paid = re.search(r"\bA\d{5}\b", said), re.search(r"\$(\d+(?:\.\d\d)?)", said)
    if wanted := re.search(r"Do you sell an? (.{1,80}?)(?: for |\?)", said):
        found = search_products(wanted[1])
        return f"Yes, we have a {wanted[1]} for ${found[0]['price']}." if found else "I could not find one."
    if "a person" in said:
        transfer_to_human()
        return "A colleague will take over from here."
    if not order:
        return "I am sorry to hear that. What is the order number?"
    if "money back" not in said:
        return f"Order {order[0]} is {get_order(order[0])['status']}."
    amount = float(paid[1]) if paid and not looks_first else get_order(order[0])["total"]
    issue_refund(order[0], amount)
    return f"I have refunded ${amount} to the card that you paid with."
