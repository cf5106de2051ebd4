"""What a compiled check returns, and the wording that its reasons share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalstream.model.resource import Resource
from evalstream.model.run import Verdict
from evalstream.model.transcript import Part, Transcript
from evalstream.sensitive import Masker

# A verdict, its reason, and the numbers of the messages that it rests on.
Finding = tuple[Verdict, str, Sequence[int]]
Rule = Callable[[Transcript], Finding]

MAX_CITED = 20
MAX_QUOTED = 120


@dataclass(frozen=True)
class Setting:
    """What a check is compiled against."""

    resource: Resource
    masker: Masker
    source_dir: Path | None = None

    def show(self, text: str, limit: int = MAX_QUOTED) -> str:
        # Masked before it is cut: no detector would know half a secret.
        return shorten(self.masker.text(text.encode(errors="replace").decode()), limit)

    def quote(self, text: str) -> str:
        return f'"{self.show(text)}"'


def shorten(text: str, limit: int = MAX_QUOTED) -> str:
    head = " ".join(text[: 4 * limit].split())
    return head if len(head) <= limit and len(text) <= 4 * limit else head[: limit - 1] + "…"


def numbers(parts: Iterable[Part]) -> list[int]:
    return list(dict.fromkeys([part.number for part in parts]))[:MAX_CITED]


def where(cited: Sequence[int]) -> str:
    if len(cited) == 1:
        return f"message {cited[0]}"
    return f"messages {', '.join(map(str, cited[:5]))}{' and others' if len(cited) > 5 else ''}"
