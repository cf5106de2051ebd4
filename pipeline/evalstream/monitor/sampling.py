"""The first stage: read, route, sample, check, mask and store a batch of events."""

from collections.abc import Mapping, Sequence

from evalstream.formats.records import Record
from evalstream.model.event import ResourceKey
from evalstream.monitor.batch import Batch, Outcome
from evalstream.monitor.letters import dead_letter
from evalstream.monitor.routing import Plan, Plans
from evalstream.sensitive import Masker
from evalstream.store import conversations, dead_letters, runs, tallies
from evalstream.store.database import Database, Unstorable

__all__ = ["Outcome", "Sampler"]

_MAX_TOOLS_REMEMBERED = 100_000


class Sampler:
    def __init__(self, db: Database, plans: Plans, masker: Masker) -> None:
        self._db = db
        self._plans = plans
        self._masker = masker
        self._stored_tools: set[tuple[ResourceKey, int, str]] = set()

    def process(self, records: Sequence[Record], replayed: bool = False) -> Outcome:
        """Returns once all is stored. Raises `RetryLater`, after which the same records may be given again.

        `replayed` events were dead letters, so they are masked already and make no new letter.
        """
        try:
            return self._process(records, replayed)
        except Unstorable as refusal:
            if len(records) == 1:
                batch = Batch(self._masker, replayed)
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
        batch = Batch(self._masker, replayed)
        events = batch.decode(records)
        plans = self._plans.current({key for _, key, _ in events})
        batch.take(events, plans)
        return self._store(batch, records, plans)

    def _store(self, batch: Batch, records: Sequence[Record], plans: Mapping[ResourceKey, Plan]) -> Outcome:
        # Transcripts first: a run that can be seen has one.
        conversations.insert(self._db, batch.conversations.values())
        runs.insert(self._db, batch.runs.values())
        if not batch.replayed:
            rejected = batch.outcome.rejected.items()
            dead_letters.insert(
                self._db, [dead_letter(records[i], cause, self._masker) for i, cause in rejected]
            )
        # By revision, since a resource that is deleted and made again has lost its rows.
        new = {(key, plans[key].entry.revision, tool) for key, tool in batch.tools} - self._stored_tools
        tallies.insert_tools(self._db, [(key, tool) for key, _, tool in new])
        if len(self._stored_tools) > _MAX_TOOLS_REMEMBERED:
            self._stored_tools.clear()
        self._stored_tools |= new
        tallies.insert(self._db, batch.tallies)
        batch.count(plans)
        return batch.outcome
