import json

import pytest

from evalstream.sensitive import Match, find
from tests.sensitive.samples import FINDS, NEAR_MISSES
from tests.support.secrets import ANTHROPIC_KEY, CARD, PEM_BEGIN, SSN

ALL = tuple(FINDS)
CASES = [(kind, marked) for kind, texts in FINDS.items() for marked in texts]


@pytest.mark.parametrize(("kind", "marked"), CASES)
def test_finds_exactly_the_sensitive_part(kind, marked):
    text = marked.replace("«", "").replace("»", "")
    assert find(text, ALL) == [Match(kind, marked.index("«"), marked.index("»") - 1)]
    assert find(text, ()) == []


@pytest.mark.parametrize("text", NEAR_MISSES)
def test_leaves_near_misses(text):
    assert find(text, ALL) == []
    assert find(json.dumps({"text": text}), ALL) == []


def test_finds_only_the_kinds_asked_for_in_order():
    text = f"{SSN} bo@acme.io {ANTHROPIC_KEY} {CARD}"
    assert [match.kind for match in find(text, ALL)] == ["ssn", "email", "secret", "card"]
    assert [match.kind for match in find(text, ["card", "ssn"])] == ["ssn", "card"]


def test_a_lone_surrogate_hides_nothing():
    assert find(f"\ud800{CARD}", ALL) == [Match("card", 1, 20)]


@pytest.mark.parametrize(
    "unit",
    ["eyJ-", "1", "1 ", "a.", "a@a-", "\\", 'password:\\"', "://a:", "+1", "ssn ", PEM_BEGIN, "-", "sk-"],
)
def test_long_repeats_end(unit):
    """A pattern that reads its input again from each position would run into the timeout."""
    text = unit * (100_000 // len(unit)) + f"\n\n{CARD} bo@acme.io"
    assert [match.kind for match in find(text, ALL)][-2:] == ["card", "email"]
