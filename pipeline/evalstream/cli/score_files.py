"""From the lines of files to runs, with the deterministic checks."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import msgspec

from evalstream.catalog.yaml_file import ConfigFile
from evalstream.cli.score_output import Output
from evalstream.errors import BadInput, unknown
from evalstream.formats import decode_event, read_transcript
from evalstream.formats.records import Record, in_batches, read_files
from evalstream.model.checks import Check, PythonCheck
from evalstream.model.event import Event, ResourceKey
from evalstream.model.resource import Resource
from evalstream.model.run import Result, RuleResult, Run, overall
from evalstream.model.time import to_datetime
from evalstream.model.transcript import Transcript
from evalstream.scoring import Scorer
from evalstream.scoring.python import load_check
from evalstream.sensitive import Masker

_UNDATED = 0
_BATCH_EVENTS = 64
_BATCH_BYTES = 2**18


class _Read(msgspec.Struct, gc=False):
    key: ResourceKey
    source: str
    size: int
    event: Event
    transcript: Transcript


class Scored(msgspec.Struct, gc=False):
    """The run's results are in the order of `checks`; a judge check's is still pending."""

    run: Run
    transcript: Transcript
    checks: list[Check]
    size: int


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

    def read(self, paths: list[Path]) -> Iterator[list[Record]]:
        """The records, in batches. A file that cannot be read is named, and the others are still read."""
        for path in paths:
            try:
                yield from in_batches(read_files([path]), _BATCH_BYTES, _BATCH_EVENTS)
            except BadInput as error:
                self._output.error(str(error))

    def score(self, batch: list[Record]) -> Iterator[Scored]:
        """Bad events are named and left out."""
        read = [found for data, source in batch if (found := self._read(data or b"", source))]
        for key, group in groupby(read, attrgetter("key")):
            scorer, checks = self._scorers[key]
            same = list(group)
            all_results = scorer.score_many([found.transcript for found in same], checks)
            for found, results in zip(same, all_results, strict=True):
                yield Scored(_run(found.source, found.event, results), found.transcript, checks, found.size)

    def _read(self, data: bytes, source: str) -> _Read | None:
        self._output.bytes_read += len(data)
        try:
            event = decode_event(data, self._defaults)
            key = event.resource_type, event.resource_id
            if key not in self._scorers:
                raise BadInput(unknown("resource", "/".join(key), map("/".join, self._scorers)))
            if not self._scorers[key][1]:
                raise BadInput(_no_checks(event.resource_id))
            return _Read(key, source, len(data), event, read_transcript(event))
        except BadInput as error:
            self._output.error(f"{source}: {error}")
            return None


def _run(source: str, event: Event, results: list[RuleResult]) -> Run:
    return Run(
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


def _no_checks(resource_id: str) -> str:
    return f"resource {resource_id!r} has no checks, so there is nothing to score it with"
