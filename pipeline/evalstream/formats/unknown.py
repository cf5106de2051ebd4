"""Whether a part of unknown kind might be a tool call. In doubt it might: that costs only a SUSPECT."""

import re
from typing import Any

_CALL = re.compile(
    r"tool|call(?!er)|function|invo[kc]|exec|(?<![a-z])action|command|shell|mcp", re.IGNORECASE
)
_ANSWER = re.compile(r"(result|output|response)s?$", re.IGNORECASE)
_CALL_KEYS = frozenset({"name", "input", "arguments", "args", "parameters", "params", "code", "query"})


def names_a_call(word: str) -> bool:
    return bool(_CALL.search(word)) and not _ANSWER.search(word)


def could_be_call(value: Any) -> bool:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            waiting += item
        elif isinstance(item, dict):
            kind = str(item.get("type", ""))
            if _ANSWER.search(kind) and _CALL.search(kind):
                continue
            keys = [key for key, inner in item.items() if inner not in (None, "", [])]
            if not _CALL_KEYS.isdisjoint(keys) or any(map(names_a_call, (kind, *keys))):
                return True
            waiting += item.values()
    return False
