"""Cuts an array, or objects spread over many lines, into items. A bad one spoils no other."""

import io
import re
from collections.abc import Iterator

import msgspec

from evalstream.model.event import MAX_EVENT_BYTES

# How much of a file is read at a time.
PIECE = 2**18

_BETWEEN = re.compile(rb"(?:[\s,\[\]]++|\xef\xbb\xbf)*+")
_SCALAR = re.compile(rb'(?:[^",\]\n]++|"(?:[^"\\\n]++|\\.)*+"?)*+')
# A line's end also ends a string, so that a lost quote does not turn the rest inside out.
_IN_STRING = re.compile(rb'(?:[^"\\\n]++|\\[\s\S])*+')
_TO_BRACKET = re.compile(rb'(?:[^"{}\[\]]++|"(?:[^"\\\n]++|\\.)*+")*+')
_TRAILING = re.compile(r"trailing characters \(byte (\d+)\)")

_skip = msgspec.json.Decoder(msgspec.Raw).decode


def cut_at_brackets(
    data: bytes, file: io.BufferedIOBase, line: int, prefix: str
) -> Iterator[tuple[bytes, str]]:
    """`data` is what was already read of `file`, and starts on that line."""
    start, ended = 0, False
    while True:
        stop = _end(_BETWEEN, data, start)
        line, start = line + data.count(b"\n", start, stop), stop
        is_object, in_hand = data.startswith(b"{", start), len(data) - start
        valid_end = _end_if_valid(data, start) if is_object else None
        # With the limit in hand, an item that does not close is too long or never will.
        if not valid_end and not ended and in_hand <= MAX_EVENT_BYTES:
            more = file.read(max(PIECE, in_hand))
            data, start, ended = data[start:] + more, 0, not more
            continue
        if start == len(data):
            return
        scan, source = _Scan(), f"{prefix}{line}"
        stop = valid_end or (scan.advance(data, start) if is_object else _end(_SCALAR, data, start))
        item = data[start:] if scan.depth else data[start:stop].rstrip()
        while scan.depth and (more := file.read(MAX_EVENT_BYTES)):
            line += data.count(b"\n", start, stop)
            data, start = data[stop:] + more, 0
            stop = scan.advance(data, 0)
        if scan.depth:
            yield item, f"{source} and all that follows"
            return
        yield item, source
        line, start = line + data.count(b"\n", start, stop), stop


def leaves_open(line: bytes) -> bool:
    """Whether it starts an object and does not close it."""
    scan = _Scan()
    if line.startswith(b"{"):
        scan.advance(line, 0)
    return scan.depth > 0 and not scan.quoted


def _end_if_valid(data: bytes, start: int) -> int | None:
    """Many times quicker than `_Scan`: the decoder's complaint about what follows says where that starts."""
    try:
        _skip(memoryview(data)[start:])
    except (msgspec.DecodeError, RecursionError) as error:
        trailing = _TRAILING.search(str(error))
        return start + int(trailing[1]) - 1 if trailing else None
    return len(data)


class _Scan:
    """Counts the brackets of one object, valid or not, which may come in pieces."""

    def __init__(self) -> None:
        self.depth = 0
        self.quoted = False

    def advance(self, data: bytes, at: int) -> int:
        """Go to the object's end, where `depth` is 0, or as far as `data` allows."""
        while at < len(data):
            if self.quoted:
                at = _end(_IN_STRING, data, at)
                if data[at : at + 1] in b"\\":
                    break
                self.quoted = False
            elif data[at] == ord('"'):
                self.quoted = True
            elif data[at] in b"{[":
                self.depth += 1
            elif data[at] in b"}]":
                self.depth -= 1
                if not self.depth:
                    return at + 1
            at = at + 1 if self.quoted else _end(_TO_BRACKET, data, at + 1)
        return at


def _end(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    match = pattern.match(data, at)
    return match.end() if match else at
