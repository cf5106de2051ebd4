"""Finds and masks secrets, card numbers, SSNs, emails and phone numbers."""

from evalstream.sensitive.detector import Match
from evalstream.sensitive.masking import MARKER, Masker
from evalstream.sensitive.scanner import find

__all__ = ["MARKER", "Masker", "Match", "find"]
