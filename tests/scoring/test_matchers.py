import json

from hypothesis import given
from hypothesis import strategies as st

from evalstream.errors import BadInput
from evalstream.scoring.paths import parse_path, values_at
from tests.scoring.checking import call, matcher, usage, verdict

SCALARS = st.sampled_from([None, True, False, 0, 1, 1.0, 1.5, "", " ", "1", "a", " A ", "true"])
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(st.just("k"), v), max_leaves=3
)
STEPS = st.lists(st.none() | st.integers(0, 2) | st.text("ab.[] *é0", max_size=3), min_size=1, max_size=5)


def holds(config, arguments):
    return {"PASS": True, "FAIL": False}[verdict(usage("f", "exactly", 1, config), call("f", arguments))]


def same(a, b):
    """The rule for `exact`, worked out through JSON text."""

    def written(value):
        text = json.dumps(json.loads(json.dumps(value), parse_int=float))
        return text.replace(" ", "").lower()

    return written(a) == written(b)


@given(st.lists(VALUES, max_size=3), st.lists(VALUES, min_size=1, max_size=3), st.booleans())
def test_exact_holds_if_any_value_equals_any_expected_one(values, expected, negate):
    found = any(same(value, other) for value in values for other in expected)
    assert holds(matcher("v[*]", "exact", *expected, negate=negate), {"v": values}) == (found != negate)


@given(VALUES)
def test_the_other_matchers(value):
    text = value if isinstance(value, str) else ""
    assert holds(matcher("v", "contains", " a"), {"v": value}) == ("a" in text.lower())
    assert holds(matcher("v", "regex", pattern="1|A"), {"v": value}) == ("1" in text or "A" in text)
    empty = json.dumps(value) in ("null", '""', '" "', "[]", "{}")
    assert holds(matcher("v", "not_empty"), {"v": value}) != empty


def test_a_missing_path_has_no_values_not_even_null():
    assert not holds(matcher("b", "exact", None), {"a": None})
    assert holds(matcher("a.b", "not_empty", negate=True), {"a": "b"})
    assert not holds(matcher("a[0]", "not_empty"), {"a": "text"})


def spelled(step):
    if not isinstance(step, str):
        return f"[{'*' if step is None else step}]"
    return f".{step}" if step.isalnum() else f'["{step}"]'


@given(STEPS)
def test_a_path_is_read_back_and_finds_what_was_put_there(steps):
    assert parse_path("".join(map(spelled, steps)).removeprefix(".")) == steps
    root = "found"
    for step in reversed(steps):
        root = (
            {step: root} if isinstance(step, str) else [root, root] if step is None else [0] * step + [root]
        )
    assert values_at(steps, root) == ["found"] * 2 ** steps.count(None)


@given(st.text('a.[]*"0- $', max_size=8))
def test_any_path_is_read_or_refused(path):
    try:
        assert parse_path(path)
    except BadInput as error:
        assert "is not a path" in str(error)
