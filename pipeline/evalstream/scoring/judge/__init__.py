"""The `llm_judge` checks: one request for all of a conversation's criteria."""

from evalstream.scoring.judge.judge import Judge
from evalstream.scoring.judge.render import render_transcript

__all__ = ["Judge", "render_transcript"]
