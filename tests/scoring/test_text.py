import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from evalstream.model.text import fold_joined, folded, joined
from tests.scoring.checking import CARD, call, reply, result, verdict

REPLIES = reply("Hello from the Cafe\u0301 on Hauptstraße."), reply("Goodbye.")


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        ("string_contains", {"value": "Café"}, "PASS"),
        ("string_contains", {"value": "Cafe"}, "FAIL"),
        ("string_contains", {"value": "hello"}, "FAIL"),
        ("string_contains", {"value": "Hello", "scope": "final_reply"}, "FAIL"),
        ("string_equals", {"value": "Goodbye."}, "PASS"),
        ("string_equals", {"value": "Goodbye"}, "FAIL"),
        ("string_equals", {"value": "Hello from the Café on Hauptstraße."}, "FAIL"),
        ("string_equals", {"value": "Hello from the Café on Hauptstraße.", "scope": "any_reply"}, "PASS"),
        ("required_phrases", {"phrases": ["CAFÉ", "goodbye", "HAUPTSTRASSE", "Goodbye"]}, "PASS"),
        ("required_phrases", {"phrases": ["hello", "thanks"]}, "FAIL"),
        ("required_phrases", {"phrases": ["hello"], "case_sensitive": True}, "FAIL"),
        ("required_phrases", {"phrases": ["hello"], "scope": "final_reply"}, "FAIL"),
        ("forbidden_phrases", {"phrases": ["sorry", "GOODBYE"]}, "FAIL"),
        ("forbidden_phrases", {"phrases": ["GOODBYE"], "case_sensitive": True}, "PASS"),
        ("forbidden_phrases", {"phrases": [".Goodbye", ". Goodbye", ".\nGoodbye"]}, "PASS"),
        ("regex", {"pattern": "^Good"}, "PASS"),
        ("regex", {"pattern": "café"}, "FAIL"),
        ("regex", {"pattern": "CAFÉ", "ignore_case": True}, "PASS"),
        ("regex", {"pattern": "^Good", "negate": True}, "FAIL"),
        ("regex", {"pattern": "Hello.*Goodbye", "negate": True}, "PASS"),
        ("sensitive_data", {}, "PASS"),
    ],
)
def test_verdicts_and_suspect_without_a_reply(kind, fields, expected):
    config = {"type": kind, **fields}
    assert verdict(config, *REPLIES) == expected
    assert verdict(config, ["user", "Goodbye."], call("f")) == "SUSPECT"
    assert verdict(config | {"scope": "final_reply"}, *REPLIES, call("f")) == "SUSPECT"


def test_a_failure_says_what_was_expected_what_happened_and_where():
    found = result({"type": "forbidden_phrases", "phrases": ["Sorry"]}, reply("Hi"), reply("sorry"))
    assert (found.passed, found.cited_messages) == (False, [2])
    assert found.reason == 'Expected no forbidden phrase; the agent said "Sorry" in message 2.'
    assert "only in white space" in result({"type": "string_equals", "value": "Hi"}, reply("Hi\n")).reason


def test_sensitive_data_has_kinds():
    assert verdict({"type": "sensitive_data"}, reply(f"It is {CARD}")) == "FAIL"
    assert verdict({"type": "sensitive_data"}, reply("Ask pat@corp.io")) == "PASS"
    assert verdict({"type": "sensitive_data", "kinds": ["email"]}, reply("Ask pat@corp.io")) == "FAIL"


@pytest.mark.parametrize(
    "config",
    [
        {"type": "string_equals", "value": "x"},
        {"type": "regex", "pattern": r"\d{4} \d{4}", "negate": True},
        {"type": "sensitive_data"},
    ],
)
def test_a_reason_holds_no_piece_of_a_secret_wherever_it_is_cut(config):
    for padding in range(95, 120, 3):
        found = result(config, reply(f"{'x' * padding} {CARD}"))
        assert found.verdict == "FAIL"
        assert CARD[:4] not in found.reason


@given(
    st.lists(st.text("aJÉéßİ\u212a\u030c\u0301—\u1100\u1161", max_size=3) | st.text(max_size=3), min_size=1)
)
@example(["J\u030c"])
def test_folding_replies_together_is_folding_each(texts):
    assert fold_joined(joined(texts)) == joined([folded(text) for text in texts])
