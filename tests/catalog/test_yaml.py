import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstream.catalog.yaml_file import ConfigFile, load_config, to_yaml
from evalstream.catalog.yaml_text import Document, dump
from evalstream.errors import BadInput

FILE = """\
resources:
  - resource_id: shop
    versions:
      - version_id: 1.10
      - version_id: 2027-01-02
    checks:
      - check_id: greets
        check_config:
          type: forbidden_phrases
          phrases: [no, off, 007, 12:30, 3]
"""


def test_words_that_old_yaml_would_change_stay_as_written():
    (shop,) = ConfigFile(FILE, "f").config.resources
    assert [version.version_id for version in shop.versions] == ["1.10", "2027-01-02"]
    assert shop.checks[0].check_config.phrases == ["no", "off", "007", "12:30", "3"]


@pytest.mark.parametrize(
    "saved", [b"\xef\xbb\xbf" + FILE.encode(), FILE.replace("\n", "\r\n"), FILE.encode("utf-16")]
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert ConfigFile(saved, "f").config == ConfigFile(FILE, "f").config


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "phrases:",
            "phrase:",
            r"evals.yaml:10: .*check_config.phrase: unknown key 'phrase'; the nearest is 'phrases'",
        ),
        ("    checks:", "    cheks:", "evals.yaml:6: .*the nearest is 'checks'"),
        ("forbidden_phrases", "forbiden_phrases", "evals.yaml:9: .*the nearest is 'forbidden_phrases'"),
        ("2027-01-02", "1.10", "evals.yaml:5: .*'1.10' appears twice"),
        ("    checks:", "    versions: []\n    checks:", "evals.yaml:6: the key 'versions' appears twice"),
        ("      - check_id", "\t- check_id", "evals.yaml:7: not valid YAML"),
        (
            "forbidden_phrases\n          phrases: [no, off, 007, 12:30, 3]",
            "regex\n          pattern: (?!a)",
            r":10: .*negate",
        ),
        (FILE, "", "expected `resources:`"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(tmp_path, old, new, message):
    (path := tmp_path / "evals.yaml").write_text(FILE.replace(old, new))
    with pytest.raises(BadInput, match=message):
        load_config(path)


def test_a_key_with_nothing_under_it_is_as_if_left_out():
    assert (
        ConfigFile(FILE + "    name:\n    dashboards:\n    # - x\n", "f").config
        == ConfigFile(FILE, "f").config
    )


def test_anchors_and_merges_work():
    assert Document("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "f").data["b"] == {"x": 1, "y": 3}


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)
)


@pytest.mark.parametrize("text", [BOMB, "[" * 200_000, "a: &a [*a]", "a: " + "x" * 2**24], ids=range(4))
def test_what_is_past_a_limit_is_refused(text):
    with pytest.raises(BadInput, match=r"over|nesting"):
        Document(text, "f")


values = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**17), 10**17)
    | st.floats(-1e30, 1e30).filter(lambda x: not 0 < abs(x) < 1e-30)
    | st.text() | st.sampled_from(["1e3", "no", "~", "1.10", "-0", "<<", "null", ".5"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3) | st.just("<<"), inner, max_size=3),
    max_leaves=8,
)  # fmt: skip


@given(values)
def test_what_is_exported_reads_back_the_same(value):
    assert Document(dump({"value": value}), "f").data == {"value": value}


@settings(max_examples=300)
@given(
    st.integers(0, len(FILE)), st.integers(0, 12), st.text("[]{}:-&*!|>'\"#\n\t ,?%@<a1\0\ud800", max_size=6)
)
def test_a_damaged_file_is_read_or_refused(at, cut, junk):
    try:
        file = ConfigFile(FILE[:at] + junk + FILE[at + cut :], "f")
    except BadInput as error:
        assert str(error).startswith("f:")
    else:
        assert ConfigFile(to_yaml(file.config.resources), "f").config == file.config
