"""Makes a regression case of a production conversation."""

from typing import Any

from evalstream.errors import BadInput
from evalstream.model.base import Invalid, parse
from evalstream.model.nesting import too_deep
from evalstream.model.resource import Resource
from evalstream.model.scenario import MAX_TURNS, Scenario
from evalstream.model.simulation import Simulation
from evalstream.model.transcript import Part, Transcript, pair_results
from evalstream.scenarios.conversation import as_messages
from evalstream.scenarios.simulated import as_value
from evalstream.scenarios.tools import Toolbox


def script_of(transcript: Transcript, notes: list[str]) -> Scenario:
    said = as_messages(part for part in transcript.parts if part.kind == "user" and not part.parent)
    script = ["\n\n".join(part.text for part in message) for message in said]
    if not script:
        raise BadInput("this conversation has no message from a user to replay", "eval_run_id")
    if len(script) > MAX_TURNS:
        notes.append(f"Only the first {MAX_TURNS} of its {len(script)} user messages are in the script.")
    if any(part.masked for part in transcript.all_parts() if part.kind in ("user", "result")):
        notes.append("It holds [REDACTED:...] where data was masked; put test values there if they matter.")
    try:
        return parse(Scenario, {"script": script[:MAX_TURNS]})
    except Invalid as error:
        raise BadInput(f"this conversation cannot be a script: {error}", "eval_run_id") from None


def outputs_of(transcript: Transcript, resource: Resource, notes: list[str]) -> Simulation | None:
    """Each recorded result, in the order of the calls, under the node that had it."""
    toolbox, nodes = Toolbox(resource), {node.node_id for node in resource.nodes}
    is_workforce = resource.resource_type == "workforce"
    conversations = [
        (transcript.node_id, transcript.parts),
        *((n.node_id, n.parts) for n in transcript.nodes),
    ]
    # Calls outside any `node` block are the orchestrator's, and have no node unless the agent names one.
    if transcript.node_id and not (resource.agent and resource.agent.node_id):
        conversations += [("", transcript.parts)] if is_workforce else []
    configs: dict[str, dict[str, Any]] = {}
    left_out = set()
    for node_id, parts in conversations:
        node_id = node_id if is_workforce else ""
        for name, output in _results(parts):
            tool = toolbox.treatment(node_id, name)
            is_known = tool.declared or not toolbox.declared(node_id)
            if (
                is_known
                and len(name) <= 256
                and name.isprintable()
                and (not nodes or node_id in {"", *nodes})
            ):
                entry = configs.setdefault(node_id, {}).setdefault(tool.tool_id, {"outputs": []})
                entry["outputs"].append(output)
            else:
                left_out.add(name)
    if left_out:
        notes.append(
            f"Results were left out for tools that are not declared: {', '.join(sorted(left_out)[:10])}."
        )
    if not configs:
        return None
    own = configs.pop("", {})
    return parse(
        Simulation,
        {"tool_configs": own, "node_configs": {n: {"tool_configs": c} for n, c in configs.items()}},
    )


def _results(parts: list[Part]) -> list[tuple[str, Any]]:
    answered = sorted(
        (call, result) for result, call in pair_results(parts).items() if not parts[call].parent
    )
    values = [
        (parts[call].tool, parts[result].text, as_value(parts[result].text)) for call, result in answered
    ]
    return [(name, text if too_deep(value) else value) for name, text, value in values]
