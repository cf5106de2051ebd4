"""Keeps batches in the store. All counts are made here from the stored runs, whoever ran them."""

import threading
from dataclasses import replace

import msgspec

from evalstream.errors import BadInput, NotFound
from evalstream.model.base import new_id
from evalstream.model.batch import UNDER_WAY, Batch, BatchPlan, BatchSummary, RuleTally
from evalstream.model.event import ResourceKey
from evalstream.model.run import overall
from evalstream.model.time import SECOND, now, to_datetime, to_micros
from evalstream.model.transcript import Transcript
from evalstream.scenarios.progress import Progress, RunRecord
from evalstream.scoring import mask_transcript
from evalstream.sensitive import Masker
from evalstream.stats.repeats import pass_hat_k
from evalstream.store import batches, batches_runs
from evalstream.store.batches_runs import Slot
from evalstream.store.database import Database
from evalstream.store.spend import Ledger
from evalstream.urls import Urls

# A batch with nothing new is written this often, so that it is not taken for dead.
_HEARTBEAT = 5 * SECOND
_VERDICTS = ("passed", "failed", "suspect", "infra")


class Batches:
    """Its methods block. It holds no state, so any process that has the store can take any report."""

    def __init__(self, db: Database, masker: Masker, ledger: Ledger, urls: Urls) -> None:
        self._db, self._masker, self._ledger, self._urls = db, masker, ledger, urls
        self._changing = threading.RLock()

    def open(self, plan: BatchPlan) -> Batch:
        moment, checks = to_datetime(now()), {check.check_id: check for check in plan.resource.checks}
        slots = []
        for number, (case, repeat) in enumerate(plan.runs):
            own = [checks[check_id] for check_id in case.check_ids]
            names = case.test_case_id, case.title, repeat, case.promoted_from or ""
            slots.append(
                Slot(number, *names, case.check_ids, [c.title for c in own], [c.revision for c in own])
            )
        batch = Batch(
            eval_batch_id=new_id("batch"), resource_type=plan.resource.resource_type,
            resource_id=plan.resource.resource_id, name=plan.name, test_set_id=plan.test_set_id,
            version_id=plan.version_id, for_gate=plan.for_gate, fingerprint=plan.fingerprint, status="queued",
            created_at=moment, updated_at=moment, tasks_evaluated=len(plan.cases), total_runs=len(slots),
        )  # fmt: skip
        batches_runs.write(self._db, batch, slots)
        batches.write(self._db, batch)
        return self._linked(batch)

    def get(self, eval_batch_id: str) -> Batch:
        if batch := batches.load(self._db, eval_batch_id):
            return self._linked(batch)
        raise NotFound(f"unknown batch {eval_batch_id!r}", "eval_batch_id")

    def newest(self, key: ResourceKey, limit: int, before: str | None, **equal: str | None) -> list[Batch]:
        return [self._linked(batch) for batch in batches.newest(self._db, key, limit, before, **equal)]

    def record(self, eval_batch_id: str, progress: Progress) -> Batch:
        """A report may come twice. Once a batch has ended its verdicts stand, and only its cost can grow."""
        with self._changing:
            batch = self.get(eval_batch_id)
            under_way = batch.status in UNDER_WAY
            if progress.started or progress.ended:
                self._store_runs(batch, progress, under_way)
            elif not under_way or not (progress.end or now() - to_micros(batch.updated_at) > _HEARTBEAT):
                return batch
            if progress.ended or progress.end:
                self._count(batch)
            if under_way:
                if progress.end == "completed" and batch.rated + batch.infra < batch.total_runs:
                    raise BadInput("the batch has runs that were not reported", "progress.end")
                batch.status, batch.updated_at = progress.end or "running", to_datetime(now())
                batch.cause = progress.cause and self._masker.text(progress.cause)
            batches.write(self._db, batch)
            return self.get(eval_batch_id)

    def summary(self, batch: Batch) -> BatchSummary:
        cases = {case.test_case_id: case for case in batches_runs.by_case(self._db, batch.eval_batch_id)}
        rules: dict[str, RuleTally] = {}
        for case_id, cell in batches_runs.by_case_and_check(self._db, batch.eval_batch_id):
            if case_id in cases:
                cases[case_id].rules.append(cell)
            rule = rules.setdefault(
                cell.check_id, RuleTally(check_id=cell.check_id, rule_name=cell.rule_name)
            )
            for verdict in _VERDICTS:
                setattr(rule, verdict, getattr(rule, verdict) + getattr(cell, verdict))
        ended = batch.status not in UNDER_WAY
        return BatchSummary(
            **vars(batch), is_terminal=ended, rules=[*rules.values()], cases=[*cases.values()]
        )

    def delete(self, eval_batch_id: str) -> None:
        with self._changing:
            batches.delete(self._db, [eval_batch_id])

    def erase_promoted(self, key: ResourceKey, conversation_id: str) -> int:
        """Removes the runs of the cases that were made from a conversation, and counts their batches again."""
        with self._changing:
            erased = batches_runs.erase_promoted(self._db, key, conversation_id)
            for eval_batch_id in erased:
                if batch := batches.load(self._db, eval_batch_id):
                    self._count(batch)
                    batches.write(self._db, batch)
        return sum(erased.values())

    def _linked(self, batch: Batch) -> Batch:
        batch.url = self._urls.batch(batch.eval_batch_id)
        return batch

    def _store_runs(self, batch: Batch, progress: Progress, under_way: bool) -> None:
        ended = {record.number: record for record in progress.ended}
        slots = batches_runs.open_slots(self._db, batch.eval_batch_id, {*progress.started, *ended})
        for number, slot in slots.items():
            slot.status = "cancelled" if number in ended else "running"
            if record := ended.get(number):
                slot.cost_usd, slot.seconds = sum(spend.usd for spend in record.spends), record.seconds
                slot.transcript = self._masked(record.transcript)
                if record.results and under_way:
                    self._take_results(slot, record)
        batches_runs.write(self._db, batch, list(slots.values()))
        spent = self._ledger.recorder(
            (batch.resource_type, batch.resource_id), "scenario", batch.eval_batch_id
        )
        for number in slots.keys() & ended.keys():
            for spend in ended[number].spends:
                spent(spend)

    def _take_results(self, slot: Slot, record: RunRecord) -> None:
        answered = [(result.check_id, result.revision) for result in record.results if result.verdict]
        expected = list(zip(slot.check_ids, slot.revisions, strict=True))
        if answered != expected or len(record.results) != len(expected):
            raise BadInput(
                f"run {slot.number} needs one verdict for each of its case's checks", "progress.ended"
            )
        slot.results = [replace(result, reason=self._masker.text(result.reason)) for result in record.results]
        slot.status = "failed" if overall(slot.results) == "INFRA" else "completed"

    def _masked(self, text: str) -> str:
        """Again, since a runner elsewhere may mask less than this server does."""
        try:
            return (
                text and mask_transcript(msgspec.json.decode(text, type=Transcript), self._masker)[1].decode()
            )
        except ValueError as error:
            raise BadInput(f"a transcript cannot be read: {error}", "progress.ended") from None

    def _count(self, batch: Batch) -> None:
        cases = batches_runs.by_case(self._db, batch.eval_batch_id)
        for verdict in _VERDICTS:
            setattr(batch, verdict, sum(getattr(case, verdict) for case in cases))
        batch.tasks_evaluated, batch.total_runs = len(cases), sum(case.runs for case in cases)
        batch.pass_rate = batch.passed / batch.rated if batch.rated else None
        batch.summary_score = batches_runs.share_of_passing_results(self._db, batch.eval_batch_id)
        batch.pass_hat_k = pass_hat_k((case.passed, case.rated) for case in cases)
        batch.flaky_cases = [case.test_case_id for case in cases if case.flaky]
        batch.cost_usd = sum(case.cost_usd for case in cases)
