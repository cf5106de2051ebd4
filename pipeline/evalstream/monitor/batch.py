"""The rows that a batch of events comes to. No event can fail the batch."""

import logging
from collections import Counter, defaultdict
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
from evalstream.model.run import ConversationKey, RuleResult
from evalstream.model.time import HOUR, now
from evalstream.model.transcript import Transcript
from evalstream.monitor.measuring import count_verdicts
from evalstream.monitor.routing import Plan, Route
from evalstream.scoring import mask_transcript
from evalstream.sensitive import MARKER, Masker
from evalstream.store import tallies
from evalstream.store.runs import RunKey, RunRow

_NOWHERE: ResourceKey = ("agent", "")
_NO_LABELS = ("", "", "")
_MAX_GROUPING_KEYS, _MAX_GROUPING_LENGTH = 32, 100
# Each step is done for so many events before the next, which keeps its code in the processor's caches.
_TOGETHER = 32
_encode = msgspec.json.Encoder().encode
log = logging.getLogger(__name__)

# An event that is to be scored: its record's index, the event, and its conversation's hash.
Chosen = tuple[int, Event, int]


@dataclass
class Outcome:
    """`rejected` has causes and `unknown` has resources, each by the record's index."""

    judge_requests: list[ConversationKey] = field(default_factory=list)
    rejected: dict[int, str] = field(default_factory=dict)
    unknown: dict[int, ResourceKey] = field(default_factory=dict)


class Batch:
    def __init__(self, masker: Masker, replayed: bool) -> None:
        self.masker = masker
        self.replayed = replayed
        self.received_at = now()
        self.outcome = Outcome()
        # Of two events with one key, the first counts.
        self.conversations: dict[tuple[ResourceKey, int, int], tuple[Event, int, bytes, bytes]] = {}
        self.runs: dict[RunKey, RunRow] = {}
        self.tallies: Counter[tallies.Tally] = Counter()
        self.tools: set[tuple[ResourceKey, str]] = set()
        self.drafts: Counter[ResourceKey] = Counter()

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

    def take(self, events: list[tuple[int, ResourceKey, Event]], plans: Mapping[ResourceKey, Plan]) -> None:
        chosen: defaultdict[tuple[ResourceKey, tuple[Route, ...]], list[Chosen]] = defaultdict(list)
        for index, key, event in events:
            hour = event.completed_at // HOUR
            if plan := plans.get(key):
                hashed = conversation_hash(event.conversation_id)
                if routes := self._route(key, event, hashed, hour, plan):
                    chosen[key, routes].append((index, event, hashed))
            else:
                self.outcome.unknown[index] = key = key[0], self.masker.text(key[1])
                self.tallies[key, 0, hour, "unknown_resource"] += 1
        for (key, routes), group in chosen.items():
            for start in range(0, len(group), _TOGETHER):
                self._score(key, plans[key], routes, group[start : start + _TOGETHER])

    def _route(self, key: ResourceKey, event: Event, hashed: int, hour: int, plan: Plan) -> tuple[Route, ...]:
        """The dashboards that are to score it. It is counted for the others."""
        by_version, is_draft = plan.by_version(event)
        routes: tuple[Route, ...] = ()
        for route in plan.routes:
            if (outcome := route.outcome(event, hashed, by_version, is_draft)) == "scored":
                routes += (route,)
            else:
                self.tallies[key, route.uid, hour, outcome] += 1
        if not plan.routes:
            self.tallies[key, 0, hour, "no_dashboard"] += 1
        if is_draft and not any(r.dashboard.include_drafts and r.dashboard.enabled for r in plan.routes):
            self.drafts[key] += 1
        return routes

    def _score(self, key: ResourceKey, plan: Plan, routes: tuple[Route, ...], group: list[Chosen]) -> None:
        try:
            transcripts = [read_transcript(event) for _, event, _ in group]
            results = self._results(plan, routes, transcripts)
            masked = [mask_transcript(transcript, self.masker) for transcript in transcripts]
            metadata = [self._masked(event.metadata) for _, event, _ in group]
        except Exception as error:
            if len(group) == 1:
                self.reject(group[0][0], error)
            else:
                for one in group:
                    self._score(key, plan, routes, [one])
            return
        # Nothing below can fail, so an event is stored whole or not at all.
        tools = {part.tool for each, _ in masked for part in each.all_parts() if part.kind == "call"}
        self.tools.update([(key, tool[:256]) for tool in tools])
        for (_, event, hashed), found, (_, transcript), (grouping, whole) in zip(
            group, results, masked, metadata, strict=True
        ):
            self.conversations.setdefault(
                (key, event.completed_at, hashed), (event, hashed, whole, transcript)
            )
            self._add_runs(key, routes, event, hashed, found, grouping)

    def _results(
        self, plan: Plan, routes: tuple[Route, ...], transcripts: list[Transcript]
    ) -> list[list[RuleResult]]:
        checks = list({check.check_id: check for route in routes for check in route.checks}.values())
        if not self.replayed:
            return plan.scorer.score_many(transcripts, checks)
        for part in (part for transcript in transcripts for part in transcript.all_parts()):
            part.masked = MARKER in part.text
        return [[plan.scorer.score_stored(each, check) for check in checks] for each in transcripts]

    def _add_runs(
        self,
        key: ResourceKey,
        routes: tuple[Route, ...],
        event: Event,
        hashed: int,
        results: list[RuleResult],
        grouping: dict[str, str],
    ) -> None:
        by_id = {result.check_id: result for result in results} if len(routes) > 1 else None
        for route in routes:
            self.tallies[key, route.uid, event.completed_at // HOUR, "scored"] += 1
            own = [by_id[check.check_id] for check in route.checks] if by_id else results
            run_key = RunKey(route.uid, event.completed_at, hashed)
            run = RunRow(
                run_key,
                *route.labels,
                event.conversation_id,
                event.version_id,
                grouping,
                self.received_at,
                own,
            )
            self.runs.setdefault(run_key, run)
        if None in [result.verdict for result in results]:
            self.outcome.judge_requests.append(
                ConversationKey(*key, event.conversation_id, event.completed_at)
            )

    def _masked(self, metadata: dict[str, Any]) -> tuple[dict[str, str], bytes]:
        encoded = _encode(metadata)
        if self.masker.may_hold(encoded):
            metadata = self.masker.value(metadata)
            encoded = _encode(metadata)
        return _grouping(metadata), encoded

    def count(self, plans: Mapping[ResourceKey, Plan]) -> None:
        labels = {route.uid: route.labels for plan in plans.values() for route in plan.routes}
        events: Counter[tuple[tuple[str, str, str], EventOutcome]] = Counter()
        for (key, uid, _, outcome), count in self.tallies.items():
            events[labels[uid] if uid else (*key, "") if key in plans else _NO_LABELS, outcome] += count
        for (dashboard, outcome), count in events.items():
            metrics.EVENTS.labels(*dashboard, outcome).inc(count)
        for key, count in self.drafts.items():
            metrics.DRAFT_EVENTS.labels(*key).inc(count)
        count_verdicts([(run, run.results) for run in self.runs.values()])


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
