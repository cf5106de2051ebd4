"""Find out whether your AI agents are failing in production, why, and whether a change is safe."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalstream.client.sender import flush, send
    from evalstream.client.typed import Client
    from evalstream.errors import EvalstreamError
    from evalstream.instrument import node, tool

__all__ = ["Client", "EvalstreamError", "flush", "node", "send", "tool"]

# Imported on first use, so that a command or an application pays only for what it calls.
_HOMES = {
    "Client": "client.typed",
    "EvalstreamError": "errors",
    "flush": "client.sender",
    "node": "instrument",
    "send": "client.sender",
    "tool": "instrument",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evalstream' has no attribute {name!r}")
    return getattr(import_module(f"evalstream.{_HOMES[name]}"), name)
