"""Model clients, limits and prices. An SDK is imported when its first request is sent."""

from evalstream.llm.exchange import (
    Answer,
    Message,
    OnSpend,
    Request,
    Spend,
    Tokens,
    Tool,
    ToolCall,
    rough_tokens,
    text_block,
)
from evalstream.llm.faults import ModelError
from evalstream.llm.models import COMMAND_PATIENCE, Models
from evalstream.llm.prices import cost, full_name

__all__ = [
    "COMMAND_PATIENCE",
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
    "cost",
    "full_name",
    "rough_tokens",
    "text_block",
]
