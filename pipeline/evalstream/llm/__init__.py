"""Model clients, limits and prices. An SDK is imported when its first request is sent."""

from evalstream.llm.exchange import (
    BYTES_PER_TOKEN,
    Admit,
    Answer,
    Message,
    OnSpend,
    Request,
    Spend,
    Tokens,
    Tool,
    ToolCall,
    byte_size,
    rough_tokens,
    text_block,
)
from evalstream.llm.faults import ModelError
from evalstream.llm.models import COMMAND_PATIENCE, Models
from evalstream.llm.prices import cost, full_name

__all__ = [
    "BYTES_PER_TOKEN",
    "COMMAND_PATIENCE",
    "Admit",
    "Answer",
    "Message",
    "ModelError",
    "Models",
    "OnSpend",
    "Request",
    "Spend",
    "Tokens",
    "Tool",
    "ToolCall",
    "byte_size",
    "cost",
    "full_name",
    "rough_tokens",
    "text_block",
]
