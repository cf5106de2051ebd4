"""The runs of batches. Each has a row from the start, which is replaced as it starts and as it ends."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from evalstream.model.batch import Batch, CaseResult, CaseRule, run_id
from evalstream.model.event import ResourceKey
from evalstream.model.run import Result, RuleResult, Run, RunStatus, overall, passed
from evalstream.model.time import now, to_datetime
from evalstream.model.transcript import Transcript
from evalstream.store.batches import OF_BATCH
from evalstream.store.conversations import OF_RESOURCE, of
from evalstream.store.database import Database, numbers, stamp

_SLOT = "number test_case_id test_case_name repeat promoted_from check_ids check_names revisions"
_WRITTEN = (
    f"{_SLOT} eval_batch_id eval_run_id resource_type resource_id version_id rank status verdict completed_at"
    " seconds cost_usd verdicts reasons cited_messages transcript"
)
_READ = """eval_run_id, status, verdict, resource_type, resource_id, version_id,
    toUnixTimestamp64Micro(completed_at), eval_batch_id, test_case_id, cost_usd,
    check_ids, check_names, verdicts, reasons, cited_messages, revisions"""
_RANKS = {"queued": 0, "running": 1, "cancelled": 2, "failed": 3, "completed": 3}
_TALLY = ", ".join(f"countIf(found = '{verdict}')" for verdict in ("PASS", "FAIL", "SUSPECT", "INFRA"))
_PROMOTED = f"{OF_RESOURCE} AND promoted_from = {{conversation:String}}"


@dataclass(slots=True)
class Slot:
    """What is known of a run before it starts, and then what came of it."""

    number: int
    test_case_id: str
    test_case_name: str
    repeat: int
    promoted_from: str
    check_ids: list[str]
    check_names: list[str]
    revisions: list[int]
    status: RunStatus = "queued"
    results: Sequence[RuleResult] = ()
    transcript: str = ""
    seconds: float = 0.0
    cost_usd: float = 0.0


@dataclass
class Details:
    test_case_name: str
    repeat: int
    seconds: float
    promoted_from: str
    transcript: Transcript


def write(db: Database, batch: Batch, slots: Sequence[Slot]) -> None:
    moment, rows = stamp(now()), []
    for slot in slots:
        results, blank = slot.results, [""] * len(slot.check_ids)
        rows.append((
            slot.number, slot.test_case_id, slot.test_case_name, slot.repeat, slot.promoted_from, slot.check_ids,
            slot.check_names, slot.revisions, batch.eval_batch_id, run_id(batch.eval_batch_id, slot.number),
            batch.resource_type, batch.resource_id, batch.version_id or "", _RANKS[slot.status], slot.status,
            overall(results) if results else "", moment if results else None, slot.seconds, slot.cost_usd,
            [r.verdict for r in results] or blank, [r.reason for r in results] or blank,
            [r.cited_messages for r in results] or [[] for _ in blank], slot.transcript,
        ))  # fmt: skip
    db.insert("scenario_run_rows", _WRITTEN, rows)


def open_slots(db: Database, eval_batch_id: str, wanted: Collection[int]) -> dict[int, Slot]:
    """Those of the runs that are stored and have not been reported as ended."""
    rows = db.query(
        f"""SELECT {_SLOT.replace(" ", ", ")} FROM scenario_run_rows FINAL
        WHERE {OF_BATCH} AND number IN {numbers(wanted)} AND rank < {_RANKS["cancelled"]}""",
        batch=eval_batch_id,
    )
    return {row[0]: Slot(*row) for row in rows}


def by_case(db: Database, eval_batch_id: str) -> list[CaseResult]:
    rows = db.query(
        f"""WITH verdict AS found SELECT test_case_id, any(test_case_name), count(), sum(cost_usd), {_TALLY}
        FROM scenario_run_rows FINAL WHERE {OF_BATCH} GROUP BY test_case_id ORDER BY min(number)""",
        batch=eval_batch_id,
    )
    return [
        CaseResult(
            test_case_id=id_, name=name, runs=runs, cost_usd=usd, flaky=all(counts[:2]), **_tally(counts)
        )
        for id_, name, runs, usd, *counts in rows
    ]


def by_case_and_check(db: Database, eval_batch_id: str) -> list[tuple[str, CaseRule]]:
    rows = db.query(
        f"""WITH (indexOf(['', 'PASS', 'SUSPECT', 'INFRA', 'FAIL'], found), -number) AS severity
        SELECT test_case_id, check_id, any(check_name), argMax(reason, severity), argMax(eval_run_id, severity),
            {_TALLY}
        FROM scenario_run_rows FINAL
        ARRAY JOIN check_ids AS check_id, check_names AS check_name, verdicts AS found, reasons AS reason,
            arrayEnumerate(check_ids) AS place
        WHERE {OF_BATCH} GROUP BY test_case_id, check_id ORDER BY min(number), min(place)""",
        batch=eval_batch_id,
    )
    return [
        (case, CaseRule(check_id=check, rule_name=name, reason=reason, eval_run_id=run, **_tally(counts)))
        for case, check, name, reason, run, *counts in rows
    ]


def share_of_passing_results(db: Database, eval_batch_id: str) -> float | None:
    """Of those that are not INFRA."""
    ((good, rated),) = db.query(
        f"""SELECT countIf(found = 'PASS'), countIf(found IN ('PASS', 'FAIL', 'SUSPECT'))
        FROM scenario_run_rows FINAL ARRAY JOIN verdicts AS found WHERE {OF_BATCH}""",
        batch=eval_batch_id,
    )
    return good / rated if rated else None


def _tally(counts: Sequence[int]) -> dict[str, Any]:
    return dict(zip(("passed", "failed", "suspect", "infra"), counts, strict=True))


def page(
    db: Database, eval_batch_id: str, after: int, limit: int, test_case_id: str | None, failed_only: bool
) -> list[Run]:
    rows = db.query(
        f"""SELECT {_READ} FROM current_scenario_runs WHERE {OF_BATCH} AND number > {after:d}
        {"AND test_case_id = {case:String}" if test_case_id else ""} {"AND verdict = 'FAIL'" * failed_only}
        ORDER BY number LIMIT {limit:d}""",
        batch=eval_batch_id,
        case=test_case_id,
    )
    return [_run(row) for row in rows]


def load(db: Database, eval_batch_id: str, number: int) -> tuple[Run, Details] | None:
    for name, repeat, seconds, source, text, *row in db.query(
        f"""SELECT test_case_name, repeat, seconds, promoted_from, transcript, {_READ}
        FROM current_scenario_runs WHERE {OF_BATCH} AND number = {number:d}""",
        batch=eval_batch_id,
    ):
        transcript = msgspec.json.decode(text, type=Transcript) if text else Transcript([])
        return _run(row), Details(name, repeat, seconds, source, transcript)
    return None


def _run(row: Sequence[Any]) -> Run:
    eval_run_id, status, verdict, resource_type, resource_id, version_id, ended, batch, case, usd = row[:10]
    results = [
        RuleResult(check_id, name, found, passed(found), *rest)
        for check_id, name, found, *rest in zip(*row[10:], strict=True)
        if found
    ]
    return Run(
        eval_run_id, eval_run_id, status, verdict or None, Result(results), resource_type, resource_id,
        version_id or None, to_datetime(ended) if ended else None,
        eval_batch_id=batch, test_case_id=case, cost_usd=usd,
    )  # fmt: skip


def erase_promoted(db: Database, key: ResourceKey, conversation_id: str) -> dict[str, int]:
    """Removes the runs of the cases made from a conversation, and counts them by batch."""
    names = of(key) | {"conversation": conversation_id}
    select = f"SELECT eval_batch_id, uniqExact(number) FROM scenario_run_rows WHERE {_PROMOTED} GROUP BY 1"
    counted = {row[0]: row[1] for row in db.query(select, **names)}
    db.delete("scenario_run_rows", _PROMOTED, **names)
    return counted
