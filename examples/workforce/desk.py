"""A workforce with no model: an orchestrator, and one writer agent that sits in two nodes."""

import evalstream


@evalstream.tool
def send_email(to: str, body: str) -> dict:
    raise RuntimeError("A real email was about to be sent.")


@evalstream.tool
def assess_risk(complaint: str) -> str:
    """A sub-agent is called, and simulated, like a tool."""
    raise RuntimeError("The real risk agent was about to be called.")


def writer(to: str, complaint: str) -> bool:
    return send_email(to, f"About this complaint: {complaint}")["sent"]


def handle(messages: list[dict]) -> str:
    complaint = messages[-1]["content"]
    with evalstream.node("tell_customer"):
        writer("customer@example.com", complaint)
    if assess_risk(complaint) != "high":
        return "The customer has been answered."
    with evalstream.node("tell_manager"):
        reached = writer("manager@example.com", complaint)
    return "The manager has been told." if reached else "I could not reach the manager."
