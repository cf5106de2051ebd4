"""Masking hides secrets from the store and never flips a verdict."""

import pytest

from evalstream.scoring import mask_transcript
from tests.scoring.checking import CARD, MASKER, call, conversation, matcher, reply, saved, usage

PASSWORD = "Xk3vq9Lm2Rt8zW"


@pytest.mark.parametrize(
    "message",
    [
        reply(f"Use\n{CARD}"),
        call("f", {"login": {"password": PASSWORD}}),
        call("f", {"card": int(CARD.replace(" ", ""))}),
        call("f", f'{{"a": "{CARD}", "a": 1}}'),
        call("f", f'{{"a": "{CARD}", "cut'),
        call(f"pay({CARD})"),
        {"role": "tool", "content": {"password": PASSWORD}},
        {"type": "new", "note": CARD},
    ],
)
def test_no_part_keeps_a_secret(message):
    masked, encoded = mask_transcript(conversation(message), MASKER)
    assert CARD[:4].encode() not in encoded
    assert PASSWORD.encode() not in encoded
    assert masked.parts[0].masked


@pytest.mark.parametrize(
    ("config", "without_first"),
    [
        ({"type": "sensitive_data"}, "SUSPECT"),
        ({"type": "forbidden_phrases", "phrases": ["REDACTED"]}, "SUSPECT"),
        ({"type": "string_equals", "value": "Bye"}, "PASS"),
        (usage("pay", "at_least", 1, matcher("card", "regex", pattern="^4")), "SUSPECT"),
        (usage("pay"), "PASS"),
        (usage("find", "at_least", 1, matcher("q", "exact", "b")), "FAIL"),
    ],
)
def test_scoring_a_stored_conversation(config, without_first):
    sent = conversation(reply(CARD), call("pay", {"card": CARD}), call("find", {"q": "a"}), reply("Bye"))
    stored, _ = mask_transcript(sent, MASKER)
    check, scorer = saved(config)
    [first] = scorer.score(sent, [check])
    assert scorer.score_stored(stored, check, first) == first
    assert scorer.score_stored(stored, check).verdict == without_first
    assert (
        scorer.score_stored(stored, check.model_copy(update={"revision": 2}), first).verdict == without_first
    )
