import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstream.errors import BadInput
from evalstream.model.text import joined
from evalstream.scoring.patterns import compile_pattern, search_joined


@pytest.mark.parametrize(
    ("pattern", "found_in", "not_in"),
    [
        (r"^a\sb$", "a\u00a0b", "a\u200bb"),
        (r"^[\S]$", "é", "\u3000"),
        (r"^[\w\s-.]+$", "a b-c.", "a,b"),
        (r"^a[^]b$", "a\nb", "ab"),
        (r"^a[]?$", "a", "a]"),
        (r"\u00e9\u{1F600}\ud83d\ude00", "é😀😀", "é😀"),
        (r"[\u0041-\u0043]", "B", "D"),
        (r"^[[:a]+$", "[:a", "b"),
        (r"(?<year>\d{4})\/\d\d", "2027/01", "2027-01"),
        (r"\p{Script=Greek}", "λ", "l"),
        (r"\cJ", "\n", "J"),
        (r"\(?=", "(=", "("),
        (r"[(?=]\\1", r"=\1", "=1"),
        (r"a.b", "a-b", "a\rb"),
        (r"(?s:a.b)", "a\nb", "ab"),
        (r"^[.-\s.-\d]+$", ". -1", "/"),
        (r"a$", "a", "a\n"),
        ("e\u0301", "é", "e"),
        (r"\/api/i", "/api/i", "api"),
    ],
)
def test_patterns_mean_what_they_do_in_javascript(pattern, found_in, not_in):
    search = compile_pattern(pattern, False)
    assert search(found_in.encode())
    assert not search(not_in.encode())


def test_no_pattern_backtracks():
    assert not compile_pattern(r"^(a+)+$", False)(b"a" * 1_000_000 + b"!")


@given(
    st.lists(st.sampled_from([*"\\[]^(){}?<=!*-|upkcs1d8é", r"\u", r"\u{", r"\ud83d", r"\p{"])).map("".join)
)
def test_any_pattern_runs_or_is_refused(pattern):
    try:
        search = compile_pattern(pattern, True)
    except BadInput as error:
        assert "valid pattern" in str(error) or "negate" in str(error)
    else:
        search("sé".encode())


PIECES = [
    "a",
    "é",
    ".",
    "[^]",
    "[^a]",
    r"\S",
    r"\W",
    r"\D",
    r"\P{L}",
    r"\b",
    r"\B",
    "^",
    "$",
    r"\[",
    "a|",
    ".*",
    "ÿ",
]


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join),
    st.lists(st.text("aé[\n ", min_size=1, max_size=2), min_size=1, max_size=3),
)
def test_searching_replies_together_is_searching_each(pattern, texts):
    each = any(compile_pattern(pattern, False)(text.encode()) for text in texts)
    assert bool(search_joined(pattern, False)(joined(texts))) == each
