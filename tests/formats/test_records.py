import gzip
import io
import json
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from evalstream.errors import BadInput
from evalstream.formats import brackets, records
from evalstream.formats.records import read_files, read_records

TEXT = st.text('a"\\{}[],: \né', max_size=6)
VALUES = st.recursive(
    TEXT | st.none() | st.integers(0, 9) | st.just(float("inf")),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
EVENTS = st.lists(st.dictionaries(TEXT, VALUES, min_size=1, max_size=3), max_size=5)
LAYOUTS = [
    lambda events: "\n".join(map(json.dumps, events)),
    lambda events: "\n \n".join(json.dumps(e, ensure_ascii=False) for e in events) + "\n\n",
    lambda events: "\n".join(json.dumps(e, indent=2) for e in events),
    lambda events: json.dumps(events),
    lambda events: "\n" + json.dumps(events, indent=1, ensure_ascii=False),
    lambda events: "[\n" + ",\n".join(map(json.dumps, events)) + ",\n]",
]


def split(data):
    return list(read_records(io.BytesIO(data), ""))


@contextmanager
def pieces_of(size):
    with patch.object(brackets, "PIECE", size), patch.object(records, "PIECE", size):
        yield


@given(EVENTS, st.sampled_from(LAYOUTS), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_any_layout_gives_the_same_events_at_their_lines(events, layout, line_end, mark):
    data = (mark + layout(events).replace("\n", line_end)).encode()
    found = split(data)
    assert [json.loads(item) for item, _ in found] == events
    for item, line in found:
        assert item.splitlines()[0] in data.split(b"\n")[int(line) - 1]


@given(EVENTS, st.sampled_from([None, 1]), st.integers(8, 60))
@example([{'""': ['::"']}], None, 13)
def test_in_an_array_an_item_over_the_limit_spoils_no_other(events, indent, limit):
    data = json.dumps(events, indent=indent).encode()
    whole = split(data)
    with patch.object(brackets, "MAX_EVENT_BYTES", limit), pieces_of(4):
        found = split(data)
    assert [line for _, line in found] == [line for _, line in whole]
    for (item, _), (expected, _) in zip(found, whole, strict=True):
        assert item == expected or (len(item) > limit and expected.startswith(item))


@given(EVENTS, st.sampled_from(LAYOUTS), st.text('{}[]",\\ \na1\ufeff', max_size=9), st.integers(4, 40))
def test_where_a_piece_ends_changes_nothing(events, layout, junk, size):
    data = (layout(events) + junk).encode()
    whole = split(data)
    with pieces_of(size):
        assert split(data) == whole


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_is_read_no_further_than_is_needed(indent):
    file = io.BytesIO(json.dumps([{"text": "x" * 1000}] * 3000, indent=indent).encode())
    for count, _ in enumerate(read_records(file, "")):
        assert file.tell() < 1100 * count + 2 * brackets.PIECE
    assert count == 2999


def test_a_line_over_the_limit_spoils_no_other():
    with patch.object(records, "_LONGEST_LINE", 9), pieces_of(4):
        assert split(b"{}\n" + b"x" * 99 + b"\n{}") == [(b"{}", "1"), (b"x" * 10, "2"), (b"{}", "3")]


@given(st.text('{}[]",\\ \na1', max_size=30))
def test_junk_loses_nothing_but_separators(text):
    def content(data):
        return data.translate(None, b"[], \n")

    assert content(b"".join(item for item, _ in split(text.encode()))) == content(text.encode())


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b'{"a": 1,\n\n "b": 2}\n{"c": 3}', [(b'{"a": 1,\n\n "b": 2}', "1"), (b'{"c": 3}', "4")]),
        (b'{"m": [\n{"a": 1}\n]}', [(b'{"m": [\n{"a": 1}\n]}', "1")]),
        (b'{"a": 1,\n{"c": 3}', [(b'{"a": 1', "1"), (b'{"c": 3}', "2")]),
        (b"{},\n{}", [(b"{}", "1"), (b"{}", "2")]),
        (b"# Title\n[\n{\n}\n]", [(b"# Title", "1"), (b"{\n}", "3")]),
        (b'{"a": "cut\nnull\n{}', [(b'{"a": "cut', "1"), (b"null", "2"), (b"{}", "3")]),
        (b"{}\n\xef\xbb\xbf{}", [(b"{}", "1"), (b"{}", "2")]),
        (b'[null, "a,b", {"a": oops}, {}]', [(i, "1") for i in (b"null", b'"a,b"', b'{"a": oops}', b"{}")]),
        (b'[{},\n{"a": [1,\n{}', [(b"{}", "1"), (b'{"a": [1,\n{}', "2 and all that follows")]),
    ],
)
def test_examples(data, expected):
    assert split(data) == expected


def test_the_decoder_still_says_where_the_next_item_starts():
    assert brackets._end_if_valid(b'[{"a": 1} , {}]', 1) == 10


def test_files(tmp_path):
    zipped = gzip.compress(b"{}\n" * 3)
    (tmp_path / "a").write_bytes(zipped)
    assert [source for _, source in read_files([tmp_path / "a"])] == [f"{tmp_path}/a:{n}" for n in (1, 2, 3)]
    (tmp_path / "cut").write_bytes(zipped[:-10])
    (tmp_path / "wide").write_text("{}", encoding="utf-16")
    for name, cause in [
        ("cut", "ended before"),
        ("wide", "UTF-16"),
        ("none", "No such file"),
        (".", "directory"),
    ]:
        with pytest.raises(BadInput, match=cause):
            list(read_files([tmp_path / name]))
