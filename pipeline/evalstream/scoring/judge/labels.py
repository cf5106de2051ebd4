"""People's labels, from a spreadsheet's CSV or from JSON.

A row has `conversation_id` and either `check_id` and `label`, or one column for each check.
"""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalstream.errors import BadInput, unknown
from evalstream.formats.records import read_records
from evalstream.model.checks import Check
from evalstream.model.run import Verdict

Labels = dict[str, dict[str, Verdict]]
"""By conversation, then by check."""

_Row = list[tuple[str, str]]

_WORDS: dict[str, Verdict] = {
    **dict.fromkeys(["pass", "passed", "true", "yes", "y", "1"], "PASS"),
    **dict.fromkeys(["fail", "failed", "false", "no", "n", "0"], "FAIL"),
}
_UNLABELLED = {"", "-", "?", "n/a", "na", "null", "none", "nan", "skip", "unsure"}
_CONVERSATION, _CHECK, _LABEL = "conversationid", "checkid", "label"
_SHAPE = "each row needs `conversation_id`, and either `check_id` and `label` or a column named after a check"


def read_labels(path: Path, judged: Sequence[Check], others: Sequence[Check] = ()) -> Labels:
    """The labels of the `judged` checks. Those of the `others` are passed over."""
    every = [*others, *judged]
    # Later entries win, so a loose spelling never hides an exact id.
    ids = {_loose(c.name): c.check_id for c in every if c.name}
    ids |= {_loose(c.check_id): c.check_id for c in every} | {c.check_id: c.check_id for c in every}
    wanted = [check.check_id for check in judged]
    labels: Labels = {}
    places: dict[tuple[str, str], str] = {}
    for row, place in _rows(path):
        for conversation, check_id, word in _cells(row, ids, wanted, place):
            if check_id not in wanted or (word := word.casefold()) in _UNLABELLED:
                continue
            if (label := _WORDS.get(re.sub(r"[.,]0+$", "", word))) is None:
                raise BadInput(
                    f"{place}: {word[:40]!r} is not a label: write pass or fail, or leave it empty"
                )
            if not conversation:
                raise BadInput(f"{place}: this label has no conversation_id")
            first = places.setdefault((conversation, check_id), place)
            if labels.setdefault(conversation, {}).setdefault(check_id, label) != label:
                raise BadInput(
                    f"{place}: {conversation!r} has the opposite label for {check_id!r} at {first}"
                )
    if not labels:
        raise BadInput(f"{path}: no label is for a judge check ({', '.join(wanted)}); {_SHAPE}")
    return labels


def _cells(row: _Row, ids: dict[str, str], wanted: list[str], place: str) -> list[tuple[str, str, str]]:
    """The conversation, the check and the label as written, for each label in a row."""
    fields = {_loose(name): value for name, value in row}
    if _CONVERSATION not in fields:
        raise BadInput(f"{place}: {_SHAPE}")
    conversation, words = fields[_CONVERSATION], [value for name, value in row if _loose(name) == _LABEL]
    if (named := fields.get(_CHECK, fields.get("check"))) is not None:
        check_id = ids.get(named) or ids.get(_loose(named))
        if check_id is None and any(words):
            raise BadInput(f"{place}: {unknown('check_id', named, wanted)}")
        return [(conversation, check_id or "", word) for word in words]
    if columns := [
        (conversation, id_, v) for name, v in row if (id_ := ids.get(name) or ids.get(_loose(name)))
    ]:
        return columns
    if words and len(wanted) > 1:
        raise BadInput(f"{place}: which check is this label for? Add a `check_id` column, or give --check")
    return [(conversation, wanted[0], word) for word in words]


@lru_cache(maxsize=1024)
def _loose(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def _rows(path: Path) -> Iterator[tuple[_Row, str]]:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: this is not UTF-8 text; save it as CSV UTF-8") from None
    is_json = "json" in path.suffix.lower() or text.lstrip().startswith(("{", "["))
    return _json_rows(text, path) if is_json else _csv_rows(text, path)


def _json_rows(text: str, path: Path) -> Iterator[tuple[_Row, str]]:
    for data, place in read_records(io.BytesIO(text.encode()), f"{path}:"):
        try:
            item = json.loads(data or b"")
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{place}: not valid JSON: {getattr(error, 'msg', error)}") from None
        if not isinstance(item, dict):
            raise BadInput(f"{place}: {_SHAPE}")
        yield [(name, _as_text(value)) for name, value in item.items()], place


def _as_text(value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return "" if value is None else str(int(value) if whole else value).strip()


def _csv_rows(text: str, path: Path) -> Iterator[tuple[_Row, str]]:
    lines = text.split("\n")
    start, delimiter, header = _header(lines, path)
    # The empty line at the end is swallowed only by a quote that is never closed.
    body = [f"{line}\n" for line in lines[start:]] + ["\n"]
    rows = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    # A sheet often holds the transcript beside its label.
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 2))
    line = start + 1
    for cells in rows:
        place, line = f"{path}:{line}", start + rows.line_num + 1
        if cells and rows.line_num == len(body):
            raise BadInput(f"{place}: a quotation mark in this row is never closed")
        values = [cell.strip() for cell in cells]
        if any(values[len(header) :]):
            raise BadInput(
                f"{place}: this row has more cells than the header; quote those that hold {delimiter!r}"
            )
        if values[: len(header)] != header and any(values):
            yield list(zip(header, values + [""] * len(header), strict=False)), place


def _header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """The header's line, delimiter and names. A title may stand above it."""
    for number, line in enumerate(lines[:50]):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
            if len(cells) > 1 and _CONVERSATION in map(_loose, cells):
                return number + 1, delimiter, [cell.strip() for cell in cells]
    raise BadInput(f"{path}: no header has a `conversation_id` column; {_SHAPE}")
