"""How deep users' JSON may go where it is kept decoded, so that no later walk runs out of stack."""

from typing import Any

MAX_DEPTH = 100


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        inner: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                inner += item.values()
            elif isinstance(item, list):
                inner += item
        if not inner:
            return False
        level = inner
    return True
