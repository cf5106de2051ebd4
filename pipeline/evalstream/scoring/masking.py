"""Masks a transcript before it is stored or shown to a judge."""

import msgspec
from msgspec.structs import replace

from evalstream.formats.builder import as_json
from evalstream.model.transcript import NodeConversation, Part, Transcript
from evalstream.sensitive import Masker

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
    if not masker.may_hold(_encode(part.text)):
        return part
    text = masker.text(part.text)
    if part.kind == "call":
        try:
            arguments = part.arguments()
            if (masked := masker.value(arguments)) != arguments:
                text = as_json(masked)
        except (ValueError, RecursionError):
            pass  # Not JSON, so it was masked as text.
    return part if text == part.text else replace(part, text=text, masked=True)
