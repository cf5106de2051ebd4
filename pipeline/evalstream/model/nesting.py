"""How deep users' JSON may go where it is kept decoded, so that no later walk runs out of stack."""

from typing import Any

MAX_DEPTH = 100
_NESTING = (dict, list)


def too_deep(value: Any, room: int = MAX_DEPTH) -> bool:
    """Of a value as the JSON decoder gives it."""
    if type(value) not in _NESTING:
        return False
    if not room:
        return True
    for item in value.values() if type(value) is dict else value:
        if type(item) in _NESTING and too_deep(item, room - 1):
            return True
    return False
