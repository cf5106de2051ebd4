"""From the lines of files to runs, with the deterministic checks."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from evalstream.catalog.yaml_file import ConfigFile
from evalstream.cli.score_output import Output
from evalstream.errors import BadInput, unknown
from evalstream.formats import decode_event, read_transcript
from evalstream.formats.records import Record, read_files
from evalstream.model.checks import Check, PythonCheck
from evalstream.model.event import Event
from evalstream.model.resource import Resource
from evalstream.model.run import Result, Run, overall
from evalstream.model.time import to_datetime
from evalstream.model.transcript import Transcript
from evalstream.scoring import Scorer
from evalstream.scoring.python import load_check
from evalstream.sensitive import Masker

_UNDATED = 0


class Scored(NamedTuple):
    """The run's results are in the order of `checks`; a judge check's is still pending."""

    run: Run
    transcript: Transcript
    checks: list[Check]


class FileScorer:
    def __init__(self, loaded: ConfigFile, usual: Resource | None, masker: Masker, output: Output) -> None:
        """`usual` is the resource of events that name none."""
        resources = loaded.config.resources
        if usual and not usual.checks:
            raise BadInput(_no_checks(usual.resource_id))
        checks = [check for resource in resources for check in resource.checks]
        for check in checks:
            # A misspelt name is told once, and before anything is paid for.
            if isinstance(check.check_config, PythonCheck):
                load_check(check.check_config, loaded.folder)
        self.needs_judge = any(check.is_judged for check in checks)
        self._scorers = {r.key: (Scorer(r, masker, loaded.folder), r.checks) for r in resources}
        self._output = output
        key, unread = usual.key if usual else ("agent", ""), msgspec.Raw()
        self._defaults = Event(*key, "", _UNDATED, "", {}, "", unread, unread, unread)

    def read(self, paths: list[Path]) -> Iterator[Record]:
        """A file that cannot be read is named, and the others are still read."""
        for path in paths:
            try:
                yield from read_files([path])
            except BadInput as error:
                self._output.error(str(error))

    def score(self, record: Record) -> Scored | None:
        """None for a bad event, which is named."""
        data, source = record
        self._output.bytes_read += len(data or b"")
        try:
            event = decode_event(data, self._defaults)
            scorer, checks = self._scorer_for(event)
            transcript = read_transcript(event)
        except BadInput as error:
            self._output.error(f"{source}: {error}")
            return None
        results = scorer.score(transcript, checks)
        run = Run(
            source,
            event.conversation_id or source,
            "completed",
            overall(results),
            Result(results),
            event.resource_type,
            event.resource_id,
            event.version_id or None,
            None if event.completed_at == _UNDATED else to_datetime(event.completed_at),
        )
        return Scored(run, transcript, checks)

    def _scorer_for(self, event: Event) -> tuple[Scorer, list[Check]]:
        found = self._scorers.get((event.resource_type, event.resource_id))
        if not found:
            known = ["/".join(key) for key in self._scorers]
            raise BadInput(unknown("resource", f"{event.resource_type}/{event.resource_id}", known))
        if not found[1]:
            raise BadInput(_no_checks(event.resource_id))
        return found


def _no_checks(resource_id: str) -> str:
    return f"resource {resource_id!r} has no checks, so there is nothing to score it with"
