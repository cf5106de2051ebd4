"""What `score` prints as it goes: runs as JSON, bad events, and a line of progress on a terminal."""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Self

import msgspec

from evalstream.cli.score_summary import Summary
from evalstream.cli.terminal import plain
from evalstream.model.run import Run, Verdict
from evalstream.sensitive import Masker

_REDRAW_SECONDS = 0.1
_CLEAR_LINE = "\r\x1b[K"

_encode = msgspec.json.Encoder().encode


class Output:
    """Runs go to `summary`, or without one to standard output."""

    def __init__(self, files: list[Path], summary: Summary | None, masker: Masker) -> None:
        self.verdicts: Counter[Verdict | None] = Counter()
        self.errors = 0
        self.bytes_read = 0
        self.cost_usd = 0.0
        self._summary, self._masker = summary, masker
        self._stdout = sys.stdout
        self._runs_on_screen = not summary and sys.stdout.isatty()
        self._shows_progress = sys.stderr.isatty() and not self._runs_on_screen
        self._next_redraw = 0.0
        sized = all(path.is_file() and path.suffix != ".gz" for path in files)
        self._total_bytes = sum(path.stat().st_size for path in files) if sized else 0

    def __enter__(self) -> Self:
        self._redraw()
        return self

    def __exit__(self, *_: object) -> None:
        self._status("")
        self._stdout.flush()

    def add(self, run: Run) -> None:
        self.verdicts[run.verdict] += 1
        if self._summary:
            self._summary.add(run)
        elif self._runs_on_screen:
            # In ASCII, which leaves no character for a terminal to obey.
            print(json.dumps(msgspec.to_builtins(run)), file=self._stdout)
        else:
            self._stdout.buffer.write(_encode(run) + b"\n")
        if self._shows_progress and time.monotonic() >= self._next_redraw:
            self._redraw()

    def error(self, message: str) -> None:
        self.errors += 1
        self._status("")
        print(plain(self._masker.text(message)), file=sys.stderr)

    def conclude(self, with_cost: bool) -> None:
        stream = self._stdout if self._summary else sys.stderr
        if with_cost:
            print(f"The judge cost ${self.cost_usd:,.4f}.", file=stream, flush=True)
        if self.errors:
            problems = (
                "1 bad event or file was" if self.errors == 1 else f"{self.errors:,} bad events or files were"
            )
            print(f"{problems} skipped; {self.verdicts.total():,} scored.", file=sys.stderr)

    def _redraw(self) -> None:
        self._next_redraw = time.monotonic() + _REDRAW_SECONDS
        share = f"{min(1, self.bytes_read / self._total_bytes):.0%} read, " if self._total_bytes else ""
        cost = f", ${self.cost_usd:,.4f}" if self.cost_usd else ""
        self._status(
            f"Scoring: {share}{self.verdicts.total():,} done, {self.verdicts['FAIL']:,} failed{cost}"
        )

    def _status(self, text: str) -> None:
        if self._shows_progress:
            print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)
