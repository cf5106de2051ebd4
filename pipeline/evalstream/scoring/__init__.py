"""Checks are compiled once, then applied to transcripts. The only place where a verdict is made."""

from evalstream.scoring.masking import mask_transcript
from evalstream.scoring.scorer import Scorer
from evalstream.scoring.validation import validate_check

__all__ = ["Scorer", "mask_transcript", "validate_check"]
