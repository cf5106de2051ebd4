"""The event: one finished conversation."""

from hashlib import blake2b
from typing import Any, Literal

import msgspec

ResourceType = Literal["agent", "workforce"]
ResourceKey = tuple[ResourceType, str]

MAX_EVENT_BYTES = 16 * 2**20


class Event(msgspec.Struct, gc=False):
    """A valid envelope. The conversation stays undecoded, since most events are not sampled."""

    resource_type: ResourceType
    resource_id: str
    conversation_id: str
    completed_at: int
    version_id: str
    metadata: dict[str, Any]
    node_id: str
    system: msgspec.Raw
    messages: msgspec.Raw
    nodes: msgspec.Raw


def conversation_hash(conversation_id: str) -> int:
    """64 bits that decide sampling and stand for the id in stored keys. Changing it breaks stored data."""
    return int.from_bytes(blake2b(conversation_id.encode(), digest_size=8).digest())


def is_sampled(hashed: int, sample_rate: float) -> bool:
    return hashed < sample_rate * 2**64


def metadata_text(value: Any) -> str:
    """A metadata value as filters compare it and queries group it."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
