"""Masks a transcript before it is stored or shown to a judge, and tells which checks that affects."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from evalstream.formats.builder import as_json
from evalstream.model import checks
from evalstream.model.resource import Resource
from evalstream.model.transcript import NodeConversation, Part, Transcript
from evalstream.scoring.tools import tool_test
from evalstream.sensitive import MARKER, Masker

_encode = msgspec.json.Encoder().encode


def mask_transcript(transcript: Transcript, masker: Masker) -> tuple[Transcript, bytes]:
    """The masked transcript and its JSON. One pass over the JSON clears most conversations."""
    encoded = _encode(transcript)
    if not masker.may_hold(encoded):
        return transcript, encoded
    nodes = [
        NodeConversation(node.node_id, node.conversation_id, [_mask(part, masker) for part in node.parts])
        for node in transcript.nodes
    ]
    masked = Transcript([_mask(part, masker) for part in transcript.parts], transcript.node_id, nodes)
    return masked, _encode(masked)


def _mask(part: Part, masker: Masker) -> Part:
    if not masker.may_hold(_encode((part.text, part.tool))):
        return part
    text, tool = masker.text(part.text), masker.text(part.tool)
    if part.kind == "call":
        with suppress(ValueError):  # Not JSON, so masking it as text is all there is to do.
            arguments = part.arguments()
            if (masked := masker.value(arguments)) != arguments:
                text = as_json(masked)
    return (
        part if (text, tool) == (part.text, part.tool) else replace(part, text=text, tool=tool, masked=True)
    )


def reads_masked(config: checks.CheckConfig, transcript: Transcript, resource: Resource) -> bool:
    """Whether masking changed anything that this check reads."""
    match config:
        case checks.TextCheck(scope="final_reply"):
            return bool(transcript.final_reply and transcript.final_reply.masked)
        case checks.TextCheck():
            return any(reply.masked for reply in transcript.replies)
        case checks.ToolUsage() | checks.ToolOrder():
            scope = transcript.of_node(config.node_id) if config.node_id else transcript
            changed = [call for call in scope.calls if call.masked]
            if isinstance(config, checks.ToolUsage) and config.argument_matchers:
                is_tool = tool_test(config.tool_id, resource.tools_of(config.node_id))
                if any(is_tool(call.tool) for call in changed):
                    return True
            return any(MARKER in call.tool for call in changed)
    return isinstance(config, checks.PythonCheck) and any(part.masked for part in transcript.all_parts())
