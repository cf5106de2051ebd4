import json
import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstream.sensitive import Masker
from evalstream.sensitive.scanner import _DETECTORS, find
from tests.sensitive.samples import FINDS
from tests.sensitive.strategies import MARKED, texts, unmarked, values
from tests.support.secrets import ANTHROPIC_KEY, CARD, RANDOM

MASKER = Masker(tuple(FINDS))


@pytest.mark.parametrize(("kind", "marked"), MARKED)
def test_masks_text_and_json_inside_it(kind, marked):
    text = unmarked(marked)
    expected = f"{marked.partition('«')[0]}[REDACTED:{kind}]{marked.partition('»')[2]}"
    for _ in range(3):
        assert MASKER.text(text) == expected
        assert MASKER.may_hold(msgspec.json.encode(text))
        assert MASKER.text(expected) == expected
        text, expected = (json.dumps({"result": f"line\n{t}"}, ensure_ascii=False) for t in (text, expected))


def test_masks_through_ascii_escapes():
    text = json.dumps(["\u201c" + CARD.replace(" ", "\xa0"), "\u201c" + ANTHROPIC_KEY])
    assert json.loads(MASKER.text(text)) == ["\u201c[REDACTED:card]", "\u201c[REDACTED:secret]"]


def test_a_number_in_json_text_becomes_a_string():
    masked = MASKER.text('{"card": 4111111111111111, "password": 123456, "note": "\\"4242424242424242"}')
    assert (
        masked == '{"card": "[REDACTED:card]", "password": "[REDACTED:secret]", "note": "\\"[REDACTED:card]"}'
    )


def test_masks_values_by_their_keys_and_leaves_the_original():
    value = {
        "password": "correct horse",
        "headers": {"X-Api-Key": [RANDOM], "Authorization": "Basic YWxhZGRpbjpvcGVu"},
        "cards": [4111111111111111, 12],
        "ssn": 123456789,
        "order_id": 4532015112830366,
        "next_token": RANDOM,
        "api_key": None,
        "secret": True,
    }
    before = json.dumps(value)
    assert MASKER.value(value) == value | {
        "password": "[REDACTED:secret]",
        "headers": {"X-Api-Key": ["[REDACTED:secret]"], "Authorization": "Basic [REDACTED:secret]"},
        "cards": ["[REDACTED:card]", 12],
        "ssn": "[REDACTED:ssn]",
    }
    assert json.dumps(value) == before
    assert Masker(["email"]).value(value) == value


def test_keys_that_mask_alike_keep_both_values():
    assert MASKER.value({CARD: 1, "4242424242424242": 2}) == {"[REDACTED:card]": 1, "[REDACTED:card] (2)": 2}


def test_masks_at_any_depth():
    value = CARD
    for _ in range(5000):
        value = [value]
    value = MASKER.value(value)
    for _ in range(5000):
        (value,) = value
    assert value == "[REDACTED:card]"


@settings(max_examples=300)
@given(texts)
def test_masking_leaves_nothing_to_find(text):
    assert find(MASKER.text(text), MASKER.kinds) == []


@settings(max_examples=300)
@given(texts)
def test_each_hint_holds_wherever_its_detector_finds(text):
    for detector in _DETECTORS:
        everywhere = filter(detector.accept, re.finditer(detector.pattern, text, re.ASCII))
        spans = [found.span(found.lastindex or 0) for found in everywhere]
        assert [(start, end) for _, start, end in detector.find(text)] == spans
        if spans:
            assert detector in MASKER._scanner.hinted(text.encode())
            assert detector in MASKER._scanner.hinted(msgspec.json.encode(text))


@settings(max_examples=300)
@given(values, st.sampled_from(list(FINDS)))
def test_the_prefilter_never_hides_a_change(value, kind):
    masker = Masker([kind])
    assert masker.may_hold(msgspec.json.encode(value)) or masker.value(value) == value
