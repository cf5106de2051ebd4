"""Who may send to a model now: a concurrency limit that adapts, and one probe at a time in an outage."""

import asyncio
import logging
import math
import time
from collections import deque
from dataclasses import dataclass, field
from typing import get_args

from evalstream import metrics
from evalstream.llm.faults import ABOUT_REQUEST, ModelError, Trouble

log = logging.getLogger(__name__)

FAULTS_TO_OUTAGE = 3
MAX_RETRY_AFTER = 60.0
MAX_PROBE_PAUSE = 30.0
_TICK = 0.2
_GRACE = 30.0


@dataclass(eq=False, slots=True)
class Turn:
    """One attempt's place in the queue. Times are on the monotonic clock."""

    patience: float
    since: float | None
    started: float = 0
    admitted: asyncio.Future[None] = field(default_factory=asyncio.Future)


class Gate:
    def __init__(self, model: str, most: int) -> None:
        self.limit = float(most)
        self.in_flight = 0
        self._last_answer = -math.inf
        self.last_good_start = -math.inf
        """When the newest request that was answered was sent. Older ones are still answered as an outage begins."""
        self.problem: ModelError | None = None
        """What an operator is shown: an outage or something to mend, but not a lone fault."""
        self._model = model
        self._most = most
        self._queue: deque[Turn] = deque()
        self._tick: asyncio.TimerHandle | None = None
        self._fault: ModelError | None = None  # the latest, if nothing was answered after it
        self._faults = 0
        self._failing_since = 0.0
        self._probe: Turn | None = None
        self._probe_at = 0.0
        self._resume_at = 0.0
        metrics.MODEL_IN_FLIGHT.labels(model).set_function(lambda: self.in_flight)
        metrics.MODEL_CONCURRENCY.labels(model).set_function(lambda: int(self.limit))
        self._publish("ok")

    async def enter(self, turn: Turn) -> None:
        """Wait until `turn` may send, or raise the outage's error once its patience is over."""
        self._queue.append(turn)
        self._admit()
        self._turn_away_if_overdue(turn)
        try:
            await turn.admitted
        except asyncio.CancelledError:
            if turn.started:
                self.leave(turn)
            raise

    def leave(self, turn: Turn) -> None:
        self.in_flight -= 1
        if self._probe is turn:
            self._probe = None
        self._admit()

    def answered(self, turn: Turn) -> None:
        self.last_good_start = max(self.last_good_start, turn.started)
        self._last_answer = time.monotonic()
        self._fault, self._faults = None, 0
        self.limit = min(self._most, self.limit + max(0.2, 1 / self.limit))
        self.show(None)

    def failed(self, turn: Turn, fault: ModelError) -> None:
        now = time.monotonic()
        if self._fault is None:
            self._failing_since = max(turn.started, self._last_answer)
        self._fault = fault
        self._faults += 1
        if fault.trouble == "rate_limited":
            # The requests still in flight are the ones that the provider had room for.
            self.limit = max(1, min(self.limit, self.in_flight) - 1)
        self._resume_at = max(self._resume_at, now + min(fault.retry_after, MAX_RETRY_AFTER))
        self._probe_at = now + min(max((now - self._failing_since) / 3, _TICK), MAX_PROBE_PAUSE)
        if self._in_outage or not fault.passes:
            self.show(fault)

    def gives_up_at(self, turn: Turn) -> float:
        if self._fault is None:
            return math.inf
        if not self._fault.passes:
            return 0 if self._in_outage else math.inf
        if turn.since is None:
            return self._failing_since + turn.patience
        # Old work in a backlog must not be lost to the first hiccup.
        return max(turn.since + turn.patience, self._failing_since + min(turn.patience, _GRACE))

    def show(self, problem: ModelError | None) -> None:
        before, self.problem = self.problem, problem
        if problem and not (before and before.trouble == problem.trouble):
            log.warning("%s: %s", self._model, problem)
            self._publish(problem.trouble)
        elif before and not problem:
            log.warning("%s answers again", self._model)
            self._publish("ok")

    def _publish(self, state: str) -> None:
        for each in {"ok", *get_args(Trouble)} - ABOUT_REQUEST:
            metrics.MODEL_STATE.labels(self._model, each).set(each == state)

    @property
    def _in_outage(self) -> bool:
        return self._faults >= FAULTS_TO_OUTAGE

    def _admit(self) -> None:
        now = time.monotonic()
        while self._queue and now >= self._resume_at and self.in_flight < int(self.limit):
            if self._in_outage and (self._probe or now < self._probe_at):
                break
            turn = self._queue.popleft()
            if not turn.admitted.done():
                self.in_flight += 1
                self._probe = turn if self._in_outage else self._probe
                turn.started = now
                turn.admitted.set_result(None)
        if self._queue and self._tick is None and (self._fault or now < self._resume_at):
            self._tick = asyncio.get_running_loop().call_later(_TICK, self._on_tick)

    def _on_tick(self) -> None:
        self._tick = None
        for turn in self._queue:
            self._turn_away_if_overdue(turn)
        self._queue = deque(turn for turn in self._queue if not turn.admitted.done())
        self._admit()

    def _turn_away_if_overdue(self, turn: Turn) -> None:
        if self._fault and not turn.admitted.done() and time.monotonic() >= self.gives_up_at(turn):
            turn.admitted.set_exception(self._fault.given_up())
