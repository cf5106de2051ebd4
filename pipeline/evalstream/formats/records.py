"""Splits a file or a request body into events, without decoding them.

It may hold JSON Lines, an array, or objects spread over many lines, and may be gzipped.
"""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from evalstream.errors import BadInput
from evalstream.model.event import MAX_EVENT_BYTES

# An event's bytes, and where they came from, such as "events.jsonl:12" or "topic/3/1207".
Record = tuple[bytes | None, str]

_BOM = b"\xef\xbb\xbf"
_GZIP = b"\x1f\x8b"
_CHUNK = 2**20
# All up to the next bracket outside a string.
_TO_BRACKET = re.compile(rb'(?:[^"{}\[\]]++|"(?:[^"\\\n]++|\\.)*+")*+')
_BETWEEN = re.compile(rb"[\s,\[\]]*+")
_SCALAR = re.compile(rb'(?:[^",\]\n]++|"(?:[^"\\\n]++|\\.)*+"?)*+')


def read_files(paths: Iterable[Path]) -> Iterator[Record]:
    """The events of each file in turn; `-` is standard input."""
    for path in paths:
        try:
            with ExitStack() as stack:
                file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb", _CHUNK))
                assert isinstance(file, io.BufferedReader)
                if file.peek(2).startswith(_GZIP):
                    file = io.BufferedReader(gzip.GzipFile(fileobj=file), _CHUNK)
                yield from read_records(file, f"{path}:")
        except (OSError, EOFError, zlib.error) as error:
            raise BadInput(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_records(file: io.BufferedIOBase, prefix: str) -> Iterator[Record]:
    """Each source is `prefix` and the number of the line where the event starts."""
    number, line = 0, b""
    while not line.strip():
        if not (line := file.readline(MAX_EVENT_BYTES + 2)):
            return
        number, line = number + 1, line.removeprefix(_BOM)
    if b"\0" in line[:4]:
        raise BadInput(f"{prefix}{number}: this is UTF-16 or binary data; save it as UTF-8")
    opening = line.strip()
    if opening.startswith(b"[") or opening == b"{":
        return (yield from _spread(chain([line], iter(lambda: file.read(_CHUNK), b"")), number, prefix))
    while line:
        if event := line.strip().removeprefix(_BOM):
            yield event, f"{prefix}{number}"
        while len(line) > MAX_EVENT_BYTES + 1 and not line.endswith(b"\n"):
            line = file.readline(MAX_EVENT_BYTES + 2)
        number, line = number + 1, file.readline(MAX_EVENT_BYTES + 2)
    return None


def _spread(chunks: Iterator[bytes], line: int, prefix: str) -> Iterator[Record]:
    """Cut at the brackets, so that memory stays flat and a bad item spoils no other."""
    data, start, ended = b"", 0, False
    while True:
        first = _end(_BETWEEN, data, start)
        line, start = line + data.count(b"\n", start, first), first
        stop = _item_end(data, start)
        if stop is not None:
            yield data[start:stop], f"{prefix}{line}"
            line, start = line + data.count(b"\n", start, stop), stop
        elif ended or len(data) - start > MAX_EVENT_BYTES:
            # It never closes, so nothing after it can be told apart; the reader of events says why.
            if start < len(data):
                yield data[start:], f"{prefix}{line} and all that follows"
            return
        else:
            more = next(chunks, b"")
            data, start, ended = data[start:] + more, 0, not more


def _item_end(data: bytes, at: int) -> int | None:
    if data[at : at + 1] != b"{":
        at = _end(_SCALAR, data, at)
        return at if at < len(data) else None
    depth = 0
    while at < len(data):
        byte = data[at : at + 1]
        if byte == b'"' and data.find(b"\n", at) < 0:
            return None
        depth += 1 if byte in b"{[" else -1 if byte in b"}]" else 0
        if depth == 0:
            return at + 1
        at = _end(_TO_BRACKET, data, at + 1)
    return None


def _end(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    match = pattern.match(data, at)
    return match.end() if match else at
