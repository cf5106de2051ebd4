"""The forms in which checks compare text, and how a count is worded."""

import re
from unicodedata import is_normalized, normalize

# No UTF-8 text holds this byte, so nothing that is searched for can reach across it.
BETWEEN_TEXTS = b"\xff"

_ASCII = bytes(range(128)) + BETWEEN_TEXTS
_PILE = re.compile(r"([^\w\x00-\x7f]{32})")
_ACCENT = re.compile("[\u0300-\u036f]")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def composed(text: str) -> str:
    """NFC. Sorting a pile of combining marks takes quadratic time, so no more than 32 are sorted together."""
    if is_normalized("NFC", text):
        return text
    return "".join([normalize("NFC", piece) for piece in _PILE.split(text)])


def folded(text: str) -> str:
    """For comparing without regard to case. Folding can take a letter apart, so it is composed again."""
    return text.lower() if text.isascii() else composed(composed(text).casefold())


def joined(texts: list[str]) -> bytes:
    """The texts composed, as one piece of UTF-8: one search of it costs less than a search of each."""
    return BETWEEN_TEXTS.join([composed(text).encode() for text in texts])


def fold_joined(data: bytes) -> bytes:
    """`folded` for each text in it. Mostly only ASCII letters change, which is far quicker."""
    others = data.translate(None, _ASCII).decode()
    if others == others.casefold() and not _ACCENT.search(others):
        return data.lower()
    return BETWEEN_TEXTS.join([folded(text.decode()).encode() for text in data.split(BETWEEN_TEXTS)])
