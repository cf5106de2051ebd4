"""Batches: one row each, with its counts, written again as it goes."""

from collections.abc import Collection, Sequence
from typing import Any

from evalstream.model.batch import UNDER_WAY, Batch
from evalstream.model.event import ResourceKey
from evalstream.model.time import now, to_datetime, to_micros
from evalstream.stats import wilson
from evalstream.store.conversations import OF_RESOURCE, of
from evalstream.store.database import Database, stamp

_AS_THEY_ARE = (
    "eval_batch_id", "resource_type", "resource_id", "name", "for_gate", "fingerprint", "status",
    "tasks_evaluated", "total_runs", "passed", "failed", "suspect", "infra", "summary_score", "pass_rate",
    "pass_hat_k", "flaky_cases", "cost_usd",
)  # fmt: skip
_OPTIONAL = ("test_set_id", "version_id", "cause")
_MOMENTS = ("created_at", "updated_at")
_READ = ", ".join([*_AS_THEY_ARE, *_OPTIONAL, *(f"toUnixTimestamp64Micro({name})" for name in _MOMENTS)])
OF_BATCH = "eval_batch_id = {batch:String}"


def write(db: Database, batch: Batch) -> None:
    row = [getattr(batch, name) for name in _AS_THEY_ARE]
    row += [getattr(batch, name) or "" for name in _OPTIONAL]
    row += [stamp(to_micros(getattr(batch, name))) for name in _MOMENTS]
    # A report from a runner in another process must not revive a batch that was just cancelled.
    rank = (batch.status not in UNDER_WAY) << 62 | now()
    db.insert("batch_rows", " ".join([*_AS_THEY_ARE, *_OPTIONAL, *_MOMENTS, "rank"]), [[*row, rank]])


def load(db: Database, eval_batch_id: str) -> Batch | None:
    return next(iter(_select(db, OF_BATCH, batch=eval_batch_id)), None)


def newest(
    db: Database, key: ResourceKey, limit: int, before: str | None, **equal: str | None
) -> list[Batch]:
    """`before` is a batch's id. `equal` names columns, and the values that they must have."""
    where = [OF_RESOURCE, *(f"{name} = {{{name}:String}}" for name, value in equal.items() if value)]
    if before:
        where.append(
            "(created_at, eval_batch_id)"
            f" < ((SELECT max(created_at) FROM batch_rows WHERE {OF_BATCH}), {{batch:String}})"
        )
    order = f"ORDER BY created_at DESC, eval_batch_id DESC LIMIT {limit:d}"
    return _select(db, f"{' AND '.join(where)} {order}", batch=before, **of(key), **equal)


def delete(db: Database, eval_batch_ids: Collection[str]) -> None:
    # The batch goes last, so that a delete which was cut short can be asked for again.
    for table in ("proposal_rows", "scenario_run_rows", "batch_rows"):
        db.delete(table, "eval_batch_id IN {ids:Array(String)}", ids=list(eval_batch_ids))


def _select(db: Database, rest: str, /, **parameters: Any) -> list[Batch]:
    return [
        _batch(row) for row in db.query(f"SELECT {_READ} FROM current_batches WHERE {rest}", **parameters)
    ]


def _batch(row: Sequence[Any]) -> Batch:
    found = dict(zip([*_AS_THEY_ARE, *_OPTIONAL, *_MOMENTS], row, strict=True))
    found |= {name: found[name] or None for name in _OPTIONAL}
    found |= {name: to_datetime(found[name]) for name in _MOMENTS}
    batch = Batch(**found)
    batch.completed_runs, batch.failed_runs = batch.rated, batch.infra
    if batch.status not in UNDER_WAY:
        batch.cancelled_runs = batch.total_runs - batch.rated - batch.infra
    if batch.rated:
        batch.low, batch.high = wilson(batch.passed, batch.rated)
    return batch
