"""The forms in which checks compare text."""

from unicodedata import normalize


def composed(text: str) -> str:
    return normalize("NFC", text)


def folded(text: str) -> str:
    """For comparing without regard to case. Folding can take a letter apart, so it is composed again."""
    return text.lower() if text.isascii() else normalize("NFC", normalize("NFC", text).casefold())
