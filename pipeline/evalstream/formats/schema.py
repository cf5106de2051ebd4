"""The event as a JSON Schema, for the teams that produce it. A test holds it against the reader."""

from typing import Any, get_args

from evalstream.formats.event import MAX_ID_LENGTH
from evalstream.model.event import ResourceType

_ID: dict[str, Any] = {"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_ID_LENGTH}
_OPTIONAL_ID = {"type": ["string", "integer", "null"], "maxLength": MAX_ID_LENGTH}
_MESSAGES = {
    "type": "array",
    "items": {"type": "object"},
    "description": "As the SDK wrote them: OpenAI chat or Responses, Anthropic, LangChain or Claude Agent SDK.",
}

EVENT_SCHEMA: dict[str, Any] = {
    "title": "Event",
    "description": "One finished conversation. Unknown keys are ignored.",
    "type": "object",
    "required": ["resource_id", "conversation_id", "completed_at", "messages"],
    "properties": {
        "resource_type": {"enum": [*get_args(ResourceType), None], "default": "agent"},
        "resource_id": _ID,
        "conversation_id": _ID,
        "completed_at": {
            "type": ["string", "number"],
            "description": "ISO 8601 (no offset means UTC), or Unix seconds or milliseconds.",
            "examples": ["2027-01-02T10:00:00Z"],
        },
        "version_id": _OPTIONAL_ID,
        "metadata": {"type": ["object", "null"]},
        "system": {"description": "A system prompt that is kept outside `messages`."},
        "messages": _MESSAGES,
        "node_id": _OPTIONAL_ID | {"description": "In a workforce, the node that `messages` belongs to."},
        "nodes": {
            "type": ["array", "null"],
            "items": {
                "type": "object",
                "required": ["node_id", "messages"],
                "properties": {"node_id": _ID, "conversation_id": _OPTIONAL_ID, "messages": _MESSAGES},
            },
        },
    },
}
