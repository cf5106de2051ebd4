"""Reads events, and the messages of each SDK, into the one transcript."""

from evalstream.formats.event import decode_event, read_transcript
from evalstream.formats.messages import read_messages

__all__ = ["decode_event", "read_messages", "read_transcript"]
