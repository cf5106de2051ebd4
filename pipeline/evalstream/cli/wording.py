"""How commands spell rates and moments."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&!#$]|(?<=\w):(?=//)|(?<=www)\.|@")


def rate(counts: dict[str, Any]) -> str:
    """A pass rate never stands without its interval and the other counts."""
    others = ", ".join(
        f"{counts[name]:,} {name}"
        for name in ("passed", "failed", "suspect", "infra", "pending")
        if counts[name]
    )
    return f"{pass_rate(counts)}; {others}" if others else "no runs"


def pass_rate(counts: dict[str, Any]) -> str:
    if counts["score"] is None:
        return "no pass rate"
    return f"{counts['score']:.1%} pass ({counts['low']:.1%} to {counts['high']:.1%})"


def moment(iso: str) -> str:
    return iso[:19].replace("T", " ")


def as_markdown(text: str) -> str:
    """Reasons quote conversations, whose words must not become links, images or mentions."""
    return _MARKUP.sub(
        lambda match: "@\u200b" if match[0] == "@" else f"\\{match[0]}", " ".join(text.split())
    )


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [headers, ["---"] * len(headers), *rows]
    return [f"| {' | '.join(as_markdown(str(cell)) for cell in row)} |" for row in cells]
