"""What a consumer holds between two rebalances: the work it has begun, and what may be committed."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from aiokafka import ConsumerRecord

Work = Coroutine[Any, Any, None]


class Claim:
    """A rebalance closes the claim and opens another. Work that ends late can only touch the closed one.

    `feed` fetches records for as long as the claim is open, so none crosses from one claim to the next.
    """

    def __init__(self, feed: Callable[["Claim"], Work], on_error: Callable[[BaseException], None]) -> None:
        self.open = True
        self.committed: dict[int, int] = {}
        self._on_error = on_error
        self._tasks: set[asyncio.Task[None]] = set()
        # Dicts as ordered sets. Finished offsets leave them, so one stuck record costs no memory.
        self._unfinished: defaultdict[int, dict[int, None]] = defaultdict(dict)
        self._next: dict[int, int] = {}
        self._feeding = self.start(feed(self), [])

    def fetched(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            self._unfinished[record.partition][record.offset] = None
            self._next[record.partition] = record.offset + 1

    def first_unfinished(self) -> dict[int, int]:
        return {partition: next(iter(offsets)) for partition, offsets in self._unfinished.items() if offsets}

    def committable(self) -> dict[int, int]:
        """For each partition, the end of its finished prefix."""
        return self._next | self.first_unfinished()

    def start(self, work: Work, records: Sequence[ConsumerRecord]) -> asyncio.Task[None]:
        """The records are finished if the work returns: not if it fails, or the claim closes first."""
        task = asyncio.create_task(work)

        def ended(_: object) -> None:
            self._tasks.discard(task)
            if task.cancelled():
                if self.open:
                    self._on_error(RuntimeError("work on a record was cancelled"))
            elif error := task.exception():
                self._on_error(error)
            else:
                for record in records:
                    self._unfinished[record.partition].pop(record.offset, None)

        self._tasks.add(task)
        task.add_done_callback(ended)
        if not self.open:
            task.cancel()
        return task

    async def close(self, grace: float) -> None:
        """Starts no more work, gives what is running `grace` seconds, and cancels the rest."""
        self.open = False
        self._feeding.cancel()
        # Twice, since cancelled work may have an answer to store. It must not hold up the group either.
        for _ in range(2):
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=grace)
            for task in self._tasks:
                task.cancel()


@dataclass(frozen=True)
class Chunk:
    """One Faust event: many records, from any of the claim's partitions."""

    claim: Claim
    records: list[ConsumerRecord]
