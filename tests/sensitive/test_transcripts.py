"""Masking as the worker does it: one look at an encoded transcript, with JSON text inside its strings."""

import json
import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstream.formats import decode_event, read_transcript
from evalstream.model.sensitive import DEFAULT_KINDS
from evalstream.model.transcript import Part, Transcript
from evalstream.scoring.masking import mask_transcript
from evalstream.sensitive import Masker
from tests.sensitive.samples import FINDS, NEAR_MISSES
from tests.sensitive.strategies import MARKED, unmarked, values
from tests.support.secrets import CARD

MASKER = Masker(tuple(FINDS))


def escaping(characters):
    """An encoder that writes these characters as `\\u00XX` inside strings."""

    def string(token):
        inner = (f"\\u{ord(c):04X}" if c in characters else json.dumps(c)[1:-1] for c in json.loads(token[0]))
        return f'"{"".join(inner)}"'

    return lambda value: re.sub(r'"(?:[^"\\]|\\.)*"', string, json.dumps(value))


ENCODERS = {
    "JavaScript": lambda value: msgspec.json.encode(value).decode(),
    "Python": json.dumps,
    "indented": lambda value: json.dumps(value, indent="\t", separators=(",", " :\r\n")),
    "PHP": lambda value: json.dumps(value).replace("/", "\\/"),
    "Gson": escaping("<>&='"),
    ".NET": escaping("<>&'\"+`"),
}


def masked_text(kind, text, masker=MASKER):
    transcript, encoded = mask_transcript(Transcript([Part(1, kind, text)]), masker)
    assert msgspec.json.decode(encoded, type=Transcript) == transcript
    return transcript.parts[0].text


@pytest.mark.parametrize("kind", ["call", "result"])
@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_sample_is_masked_however_it_was_encoded(kind, encoder):
    encode = ENCODERS[encoder]
    for what, marked in MARKED:
        expected = f"{marked.partition('«')[0]}[REDACTED:{what}]{marked.partition('»')[2]}"
        once = encode({"note": unmarked(marked)})
        assert json.loads(masked_text(kind, once)) == {"note": expected}
        twice = json.loads(masked_text(kind, encode({"body": once})))
        assert json.loads(twice["body"]) == {"note": expected}
    for text in NEAR_MISSES:
        assert masked_text(kind, encode({"note": text})) == encode({"note": text})


@settings(max_examples=300)
@given(values, st.sampled_from(list(ENCODERS)), st.sampled_from(list(FINDS)))
def test_the_prefilter_hides_no_change_in_nested_json(value, encoder, kind):
    masker, text = Masker([kind]), ENCODERS[encoder](value)
    if not masker.may_hold(msgspec.json.encode(Transcript([Part(1, "call", text)]))):
        assert masker.value(value) == value
        assert masker.text(text) == text


def test_an_argument_that_is_given_twice_is_masked_too():
    assert CARD not in masked_text("call", f'{{"note": "{CARD}", "note": "none"}}')


def test_talk_of_passwords_does_not_trip_the_prefilter():
    prompt = "Use your password to log in. The token is valid for a day, and the secret is care and time."
    assert not MASKER.may_hold(msgspec.json.encode(prompt))


def test_recorded_conversations_do_not_even_trip_the_prefilter(shared_data):
    masker = Masker(DEFAULT_KINDS)
    lines = [line for file in shared_data.rglob("*.jsonl") for line in file.read_bytes().splitlines()]
    assert len(lines) > 200
    for record in map(json.loads, lines):
        event = {"resource_id": "a", "conversation_id": "c", "completed_at": "2026-01-01"}
        event |= record.get("event", record)
        assert masker.value(event) == event
        transcript = read_transcript(decode_event(json.dumps(event).encode()))
        assert not masker.may_hold(msgspec.json.encode(transcript))
