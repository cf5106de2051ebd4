"""Prints users' text as text: no escape sequence or Rich markup in it has any effect."""

import re
from collections.abc import Iterable, Sequence

# C0 and C1 controls but for tab and line feed; what reorders or breaks a line; what cannot be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A file or a pipe has no edge, and a row on one line suits grep.
_UNLIMITED_WIDTH = 10_000


def plain(text: str) -> str:
    r"""The text with each control character spelled out, as in `\x1b`."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print a table on standard output. A column of numbers is right-aligned, and None is an empty cell."""
    # Rich is slow to import, and `--json` never needs it.
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        return Text("" if value is None else plain(f"{value:,}" if type(value) is int else str(value)))

    listed = list(rows)
    grid = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        numeric = {type(row[index]) for row in listed} - {type(None)} in ({int}, {float}, {int, float})
        grid.add_column(cell(header), justify="right" if numeric else "left", overflow="fold")
    for row in listed:
        grid.add_row(*map(cell, row))
    console = Console()
    if not console.is_terminal:
        console.width = _UNLIMITED_WIDTH
    if title:
        console.print(cell(title), style="bold")
    console.print(grid)
