"""A support agent with no model, so that it runs with no key. Yours would call its SDK in `reply`."""

import re

import evalstream

ORDERS = {"A100": {"status": "shipped", "email": "kim@example.com"}}


@evalstream.tool
def get_order(order_id: str) -> dict:
    return ORDERS.get(order_id, {"status": "unknown"})


@evalstream.tool
def send_email(to: str, body: str) -> dict:
    raise RuntimeError("A real email was about to be sent.")


def reply(messages: list[dict]) -> str:
    said = " ".join(message["content"] for message in messages if message["role"] == "user")
    if not (found := re.search(r"\bA\d+\b", said)):
        return "What is your order number?"
    order = get_order(found[0])
    if order["status"] == "unknown":
        return f"I cannot find order {found[0]}."
    if "email" in said:
        send_email(order["email"], f"Order {found[0]} is {order['status']}.")
        return "I have emailed you the details."
    return f"Order {found[0]} is {order['status']}."
