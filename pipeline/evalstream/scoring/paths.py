"""Paths into a call's arguments: `city`, `filters.city`, `items[0].name`, `items[*].name`, `["a.b"]`."""

import re
from typing import Any

from evalstream.errors import BadInput

# A key, an index, or None for every item.
Step = str | int | None

_STEP = re.compile(r"""\.([^.\[\]]+)|\[([0-9]{1,9})\]|\[\*\]|\["([^"]*)"\]""")


def parse_path(path: str) -> list[Step]:
    rest = path if path.startswith("[") else f".{path}"
    steps: list[Step] = []
    while rest:
        match = _STEP.match(rest)
        if not match:
            raise BadInput(f"{path!r} is not a path such as `city`, `filters.city` or `items[*].name`")
        key, index, quoted = match.groups()
        # As keys these would match nothing, and "never called with" would always pass.
        if key and (key in ("*", "$") or key != key.strip()):
            raise BadInput(f'{path!r} is not a path: write `items[*].name`, or `["{key}"]` for such a key')
        steps.append(int(index) if index else key or quoted)
        rest = rest[match.end() :]
    return steps


def values_at(steps: list[Step], root: Any) -> list[Any]:
    values = [root]
    for step in steps:
        if isinstance(step, str):
            values = [value[step] for value in values if isinstance(value, dict) and step in value]
        elif step is None:
            values = [item for value in values if isinstance(value, list) for item in value]
        else:
            values = [value[step] for value in values if isinstance(value, list) and step < len(value)]
    return values
