"""The first stage: read, route, sample, check, mask and store a batch of events."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from evalstream import metrics
from evalstream.errors import BadInput, EvalstreamError
from evalstream.formats import decode_event, read_transcript
from evalstream.formats.records import Record
from evalstream.model.dashboard import EventOutcome
from evalstream.model.event import Event, ResourceKey, conversation_hash, metadata_text
from evalstream.model.run import ConversationKey
from evalstream.model.time import HOUR, now
from evalstream.monitor.letters import dead_letter
from evalstream.monitor.measuring import count_verdicts
from evalstream.monitor.routing import Plan, Plans, Route
from evalstream.scoring import mask_transcript
from evalstream.sensitive import MARKER, Masker
from evalstream.store import conversations, dead_letters, runs, tallies
from evalstream.store.database import Database, Unstorable
from evalstream.store.runs import RunKey, RunRow

_NOWHERE: ResourceKey = ("agent", "")
_NO_LABELS = ("", "", "")
_MAX_GROUPING_KEYS, _MAX_GROUPING_LENGTH = 32, 100
_MAX_TOOLS_REMEMBERED = 100_000
_encode = msgspec.json.Encoder().encode
log = logging.getLogger(__name__)


@dataclass
class Outcome:
    """`rejected` has causes and `unknown` has resources, each by the record's index."""

    judge_requests: list[ConversationKey] = field(default_factory=list)
    rejected: dict[int, str] = field(default_factory=dict)
    unknown: dict[int, ResourceKey] = field(default_factory=dict)


class Sampler:
    def __init__(self, db: Database, plans: Plans, masker: Masker) -> None:
        self._db = db
        self._plans = plans
        self._masker = masker
        self._stored_tools: set[tuple[ResourceKey, str]] = set()

    def process(self, records: Sequence[Record], replayed: bool = False) -> Outcome:
        """Returns once all is stored. Raises `RetryLater`, after which the same records may be given again.

        `replayed` events were dead letters, so they are masked already and make no new letter.
        """
        try:
            return self._process(records, replayed)
        except Unstorable as refusal:
            if len(records) == 1:
                batch = _Batch(self._masker, replayed)
                batch.reject(0, refusal)
                return self._store(batch, records, {})
        # Halving finds the event that the store refuses, and stores its neighbours.
        half = len(records) // 2
        first, second = self.process(records[:half], replayed), self.process(records[half:], replayed)
        return Outcome(
            first.judge_requests + second.judge_requests,
            first.rejected | {half + index: cause for index, cause in second.rejected.items()},
            first.unknown | {half + index: key for index, key in second.unknown.items()},
        )

    def _process(self, records: Sequence[Record], replayed: bool) -> Outcome:
        batch = _Batch(self._masker, replayed)
        events = batch.decode(records)
        plans = self._plans.current({key for _, key, _ in events})
        for index, key, event in events:
            try:
                batch.take(index, key, event, plans.get(key))
            except Exception as error:
                batch.reject(index, error)
        return self._store(batch, records, plans)

    def _store(
        self, batch: "_Batch", records: Sequence[Record], plans: Mapping[ResourceKey, Plan]
    ) -> Outcome:
        # Transcripts first: a run that can be seen has one.
        conversations.insert(self._db, batch.conversations.values())
        runs.insert(self._db, batch.runs)
        if not batch.replayed:
            rejected = batch.outcome.rejected.items()
            dead_letters.insert(
                self._db, [dead_letter(records[i], cause, self._masker) for i, cause in rejected]
            )
        tallies.insert_tools(self._db, batch.tools - self._stored_tools)
        if len(self._stored_tools) < _MAX_TOOLS_REMEMBERED:
            self._stored_tools |= batch.tools
        tallies.insert(self._db, batch.tallies)
        batch.count(plans)
        return batch.outcome


class _Batch:
    """The rows that a batch of events comes to."""

    def __init__(self, masker: Masker, replayed: bool) -> None:
        self.masker = masker
        self.replayed = replayed
        self.received_at = now()
        self.outcome = Outcome()
        self.conversations: dict[tuple[ResourceKey, int, int], tuple[Event, int, bytes, bytes]] = {}
        self.runs: list[RunRow] = []
        self.tallies: Counter[tallies.Tally] = Counter()
        self.tools: set[tuple[ResourceKey, str]] = set()
        self.drafts: Counter[ResourceKey] = Counter()
        self._seen: set[tuple[ResourceKey, int, int, int]] = set()

    def decode(self, records: Sequence[Record]) -> list[tuple[int, ResourceKey, Event]]:
        events = []
        for index, (data, _) in enumerate(records):
            try:
                event = decode_event(data)
                events.append((index, (event.resource_type, event.resource_id), event))
            except Exception as error:
                self.reject(index, error)
        return events

    def reject(self, index: int, error: Exception) -> None:
        """Even a fault of ours makes a dead letter, which can be replayed: raising would stop the stream for good."""
        cause = self.masker.text(_cause(error).encode(errors="replace").decode())[:1000]
        if not isinstance(error, BadInput | RecursionError):
            log.error("An event became a dead letter: %s", cause)
        self.outcome.rejected[index] = cause
        self.tallies[_NOWHERE, 0, self.received_at // HOUR, "invalid"] += not self.replayed

    def take(self, index: int, key: ResourceKey, event: Event, plan: Plan | None) -> None:
        hour = event.completed_at // HOUR
        if plan is None:
            self.outcome.unknown[index] = key = key[0], self.masker.text(key[1])
            self.tallies[key, 0, hour, "unknown_resource"] += 1
            return
        hashed = conversation_hash(event.conversation_id)
        by_version, is_draft = plan.by_version(event)
        outcomes = [(route, route.outcome(event, hashed, by_version, is_draft)) for route in plan.routes]
        if scored := [route for route, outcome in outcomes if outcome == "scored"]:
            self._score(key, event, hashed, plan, scored)
        for route, outcome in outcomes:
            self.tallies[key, route.uid, hour, outcome] += 1
        if not outcomes:
            self.tallies[key, 0, hour, "no_dashboard"] += 1
        if is_draft and not any(
            route.dashboard.include_drafts and route.dashboard.enabled for route in plan.routes
        ):
            self.drafts[key] += 1

    def _score(self, key: ResourceKey, event: Event, hashed: int, plan: Plan, routes: list[Route]) -> None:
        transcript = read_transcript(event)
        if self.replayed:
            for part in transcript.all_parts():
                part.masked = MARKER in part.text
        checks = (
            routes[0].checks if len(routes) == 1 else {id(c): c for r in routes for c in r.checks}.values()
        )
        if self.replayed:
            results = [plan.scorer.score_stored(transcript, check) for check in checks]
        else:
            results = plan.scorer.score(transcript, checks)
        _, encoded = mask_transcript(transcript, self.masker)
        metadata, encoded_metadata = self._masked(event.metadata)
        # Nothing below can fail, so an event is stored whole or not at all. Of two with one key, the first counts.
        self.conversations.setdefault(
            (key, event.completed_at, hashed), (event, hashed, encoded_metadata, encoded)
        )
        self.tools.update([(key, part.tool[:256]) for part in transcript.all_parts() if part.kind == "call"])
        grouping, by_id = _grouping(metadata), {result.check_id: result for result in results}
        for route in routes:
            if (seen := (key, route.uid, event.completed_at, hashed)) not in self._seen:
                self._seen.add(seen)
                own = results if len(routes) == 1 else [by_id[check.check_id] for check in route.checks]
                self.runs.append(
                    RunRow(
                        RunKey(*seen[1:]), *route.labels, event.conversation_id, event.version_id, grouping,
                        self.received_at, own,
                    )
                )  # fmt: skip
        if any(result.verdict is None for result in results):
            self.outcome.judge_requests.append(
                ConversationKey(*key, event.conversation_id, event.completed_at)
            )

    def _masked(self, metadata: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
        encoded = _encode(metadata)
        if self.masker.may_hold(encoded):
            metadata = self.masker.value(metadata)
            encoded = _encode(metadata)
        return metadata, encoded

    def count(self, plans: Mapping[ResourceKey, Plan]) -> None:
        labels = {route.uid: route.labels for plan in plans.values() for route in plan.routes}
        events: Counter[tuple[tuple[str, str, str], EventOutcome]] = Counter()
        for (key, uid, _, outcome), count in self.tallies.items():
            events[labels[uid] if uid else (*key, "") if key in plans else _NO_LABELS, outcome] += count
        for (dashboard, outcome), count in events.items():
            metrics.EVENTS.labels(*dashboard, outcome).inc(count)
        for key, count in self.drafts.items():
            metrics.DRAFT_EVENTS.labels(*key).inc(count)
        count_verdicts([(run, run.results) for run in self.runs])


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the event is nested too deeply"
    return str(error) if isinstance(error, EvalstreamError) else f"evalstream failed on it: {error!r}"


def _grouping(metadata: dict[str, Any]) -> dict[str, str]:
    """The metadata that failures can be said to gather at: short, plain values."""
    short = {}
    for key, value in metadata.items():
        if isinstance(value, str | int | float) and len(text := metadata_text(value)) <= _MAX_GROUPING_LENGTH:
            short[key[:_MAX_GROUPING_LENGTH]] = text
            if len(short) == _MAX_GROUPING_KEYS:
                break
    return short
