"""Short ways to write a judge's inputs."""

import json

from evalstream.formats import decode_event, read_transcript
from evalstream.model.checks import Check


def criterion(check_id, prompt="Is polite.", **config):
    return Check(check_id=check_id, check_config={"type": "llm_judge", "prompt": prompt, **config})


def turns(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def transcript(messages, **event):
    envelope = {"resource_id": "a", "conversation_id": "c", "completed_at": "2026-01-01T00:00:00Z"}
    return read_transcript(decode_event(json.dumps({**envelope, "messages": messages, **event}).encode()))


def verdicts_of(results):
    return [result.verdict for result in results]


CHAT = transcript(turns("Where is my order?", "On its way."))
