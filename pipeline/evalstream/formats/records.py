"""Splits a file or a request body into events, without decoding them.

It may hold JSON Lines, an array, or objects spread over many lines, and may be gzipped.
"""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from evalstream.errors import BadInput
from evalstream.formats.brackets import PIECE, cut_at_brackets, leaves_open
from evalstream.model.event import MAX_EVENT_BYTES

# An event's bytes, and where they came from, such as "events.jsonl:12" or "topic/3/1207".
Record = tuple[bytes | None, str]

_BOM = b"\xef\xbb\xbf"
_GZIP = b"\x1f\x8b"
_LONGEST_LINE = MAX_EVENT_BYTES + len(_BOM + b"\r\n")


def read_files(paths: Iterable[Path]) -> Iterator[Record]:
    """The events of each file in turn; `-` is standard input."""
    for path in paths:
        try:
            with ExitStack() as stack:
                piped = str(path) == "-"
                file = io.BufferedReader(io.FileIO(0 if piped else path, closefd=not piped), PIECE)
                if stack.enter_context(file).peek(2).startswith(_GZIP):
                    unzipped = stack.enter_context(gzip.GzipFile(fileobj=file))
                    yield from read_records(unzipped, f"{path}:")
                else:
                    yield from read_records(file, f"{path}:")
        except (OSError, EOFError, zlib.error) as error:
            raise BadInput(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_records(file: io.BufferedIOBase, prefix: str) -> Iterator[Record]:
    """Each source is `prefix` and the number of the line where the event starts."""
    lines = _lines(file, stop_in_array=True)
    for number, line in lines:
        if b"\0" in line[:4]:
            raise BadInput(f"{prefix}{number}: this is UTF-16 or binary data; save it as UTF-8")
        if _opens_array(line):
            yield from cut_at_brackets(line, file, number, prefix)
            return
        if not line.lstrip().startswith(b"{"):
            # A title or a comment is a bad event, and says nothing of the layout.
            yield line.strip(), f"{prefix}{number}"
            continue
        next_number, next_line = next(lines, (number, b""))
        if next_line and _goes_on(line, next_line):
            head = line + b"\n" * (next_number - number - 1) + next_line
            yield from cut_at_brackets(head, file, number, prefix)
            return
        lines = chain([(number, line)], [(next_number, next_line)] if next_line else [], lines)
        break
    for number, line in lines:
        # A line copied out of an array keeps its comma.
        yield line.strip().removesuffix(b","), f"{prefix}{number}"


def read_lines(file: io.BufferedIOBase, prefix: str) -> Iterator[Record]:
    """One event a line, whatever the first line looks like."""
    return ((line.strip(), f"{prefix}{number}") for number, line in _lines(file))


def in_batches(records: Iterable[Record], size: int, count: int = 20_000) -> Iterator[list[Record]]:
    """Each ends once it has `size` bytes or `count` records. What was read before a fault comes before it."""
    batch, total, fault = [], 0, None
    try:
        for record in records:
            batch.append(record)
            total += len(record[0] or b"")
            if total >= size or len(batch) == count:
                yield batch
                batch, total = [], 0
    except BadInput as error:
        fault = error
    if batch:
        yield batch
    if fault:
        raise fault


def _goes_on(line: bytes, next_line: bytes) -> bool:
    """Whether the first object is spread over lines, as against cut off with the next event below it."""
    return (not next_line.startswith(b"{") or line.rstrip().endswith(b"[")) and leaves_open(line.strip())


def _opens_array(line: bytes) -> bool:
    return line.removeprefix(_BOM).lstrip().startswith(b"[")


def _lines(file: io.BufferedIOBase, stop_in_array: bool = False) -> Iterator[tuple[int, bytes]]:
    """Those that are not blank. Of one that is too long, only enough to show that.

    An array is often the file's one line: with `stop_in_array`, only its start is read.
    """
    number = 0
    while line := file.readline(PIECE):
        number += 1
        if not line.endswith(b"\n") and not (number == 1 and stop_in_array and _opens_array(line)):
            line += file.readline(_LONGEST_LINE + 1 - len(line))
        # Files that were joined end to end keep each one's mark.
        if (text := line.removeprefix(_BOM)) and (not text.isspace() or len(line) > _LONGEST_LINE):
            yield number, text
        while len(line) > _LONGEST_LINE and not line.endswith(b"\n"):
            line = file.readline(_LONGEST_LINE + 1)
