"""Production runs: one row with all its results, written again whenever it changes."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evalstream.model.event import ResourceType
from evalstream.model.run import ConversationKey, Result, RuleResult, Run, overall, passed, status_of
from evalstream.model.time import now, to_datetime
from evalstream.store.database import Database, at, numbers, stamp

ERASED_RANK = 2**64 - 1
_MAX_GENERATION = 2**16 - 2
_RUN_ID = re.compile(r"run_([0-9a-f]{12})(0[0-9a-f]{13})([0-9a-f]{16})")
MOMENT_OF_RUN_ID = (
    "fromUnixTimestamp64Micro(reinterpretAsInt64(reverse(unhex(substring(eval_run_id, 17, 14)))), 'UTC')"
)
_WRITTEN = (
    "dashboard_uid completed_at conversation_hash rank resource_type resource_id config_id conversation_id"
    " version_id metadata outcome pending check_ids check_names revisions verdicts reasons cited_messages"
    " cost_usd received_at"
)
_READ = """dashboard_uid, toUnixTimestamp64Micro(completed_at), conversation_hash, resource_type, resource_id,
    config_id, conversation_id, version_id, metadata, toUnixTimestamp64Micro(received_at), cost_usd,
    bitShiftRight(rank, 48), check_ids, check_names, verdicts, reasons, cited_messages, revisions"""
_KEY = "(dashboard_uid, completed_at, conversation_hash)"


class RunKey(NamedTuple):
    dashboard_uid: int
    completed_at: int
    conversation_hash: int

    @property
    def eval_run_id(self) -> str:
        return f"run_{self.dashboard_uid:012x}{self.completed_at:014x}{self.conversation_hash:016x}"

    @classmethod
    def read(cls, eval_run_id: str) -> "RunKey | None":
        match = _RUN_ID.fullmatch(eval_run_id)
        return cls(*(int(digits, 16) for digits in match.groups())) if match else None


@dataclass(slots=True)
class RunRow:
    key: RunKey
    resource_type: ResourceType
    resource_id: str
    config_id: str
    conversation_id: str
    version_id: str
    # Only short values, as text: what failures are grouped by. The conversation has all of it.
    metadata: dict[str, str]
    received_at: int
    results: list[RuleResult]
    cost_usd: float = 0.0
    # How often it was rescored.
    generation: int = 0

    @property
    def conversation(self) -> ConversationKey:
        return ConversationKey(
            self.resource_type, self.resource_id, self.conversation_id, self.key.completed_at
        )

    def as_run(self, url: str) -> Run:
        return Run(
            eval_run_id=self.key.eval_run_id,
            conversation_id=self.conversation_id,
            status=status_of(self.results),
            verdict=overall(self.results),
            result=Result(self.results),
            resource_type=self.resource_type,
            resource_id=self.resource_id,
            version_id=self.version_id or None,
            completed_at=to_datetime(self.key.completed_at),
            url=url,
            config_id=self.config_id,
            cost_usd=self.cost_usd,
        )


def first_write_rank() -> int:
    """Falls with time, within 42 bits."""
    return 2**42 - 1 - now() // 1000


def insert(db: Database, runs: Iterable[RunRow]) -> None:
    rank = first_write_rank()
    db.insert("run_rows", _WRITTEN, [_row(run, rank) for run in runs])


def _row(run: RunRow, rank: int) -> tuple[Any, ...]:
    results = run.results
    verdicts = [result.verdict or "PENDING" for result in results]
    waiting, broken = verdicts.count("PENDING"), verdicts.count("INFRA")
    outcome: str = overall(results) or "PENDING"
    if outcome == "FAIL" and (waiting or broken or "SUSPECT" in verdicts):
        outcome = "FAIL_UNRATED"
    # Of two rows for a run the one that got further wins, never the later: that may be a redelivery.
    progress = (0 if waiting else 1 if broken else 2) << 4 | 15 - (waiting or broken)
    uid, completed_at, hashed = run.key
    return (
        uid, stamp(completed_at), hashed, min(run.generation, _MAX_GENERATION) << 48 | progress << 42 | rank,
        run.resource_type, run.resource_id, run.config_id, run.conversation_id, run.version_id, run.metadata,
        outcome, waiting > 0, [r.check_id for r in results], [r.rule_name for r in results],
        [r.revision for r in results], verdicts, [r.reason for r in results],
        [r.cited_messages for r in results], run.cost_usd, stamp(run.received_at),
    )  # fmt: skip


def _select(db: Database, rest: str, **parameters: Any) -> list[RunRow]:
    return [_run(row) for row in db.query(f"SELECT {_READ} FROM current_runs WHERE {rest}", **parameters)]


def _run(row: Sequence[Any]) -> RunRow:
    results = [
        RuleResult(check_id, name, None if verdict == "PENDING" else verdict, passed(verdict), *rest)
        for check_id, name, verdict, *rest in zip(*row[12:], strict=True)
    ]
    return RunRow(
        RunKey(*row[:3]), row[3], row[4], row[5], row[6], row[7], row[8], row[9], results, *row[10:12]
    )


def load(db: Database, keys: Collection[RunKey]) -> list[RunRow]:
    if not keys:
        return []
    uids, moments, hashes = map(set, zip(*keys, strict=True))
    found = _select(
        db,
        f"dashboard_uid IN {numbers(uids)} AND {among(moments)} AND conversation_hash IN {numbers(hashes)}",
    )
    wanted = set(keys)
    return [run for run in found if run.key in wanted]


def among(moments: Iterable[int]) -> str:
    listed = ", ".join(f"{moment:d}" for moment in set(moments))
    return f"completed_at IN (SELECT fromUnixTimestamp64Micro(toInt64(arrayJoin([{listed}])), 'UTC'))"


def newest(db: Database, where: str, limit: int, before: RunKey | None, **parameters: Any) -> list[RunRow]:
    """One dashboard's runs that fit `where`, which is SQL written in this package."""
    if before:
        moment = at(before.completed_at)
        where += f" AND completed_at <= {moment}"
        where += f" AND (completed_at < {moment} OR conversation_hash < {before.conversation_hash:d})"
    order = "ORDER BY completed_at DESC, conversation_hash DESC"
    return _select(db, f"{where} {order} LIMIT {limit:d}", **parameters)


# The inner query finds the few granules to read; the outer one drops the runs that were finished since.
_PENDING = f"current_runs WHERE {_KEY} IN (SELECT {_KEY[1:-1]} FROM run_rows WHERE pending) AND pending"


def pending(
    db: Database, after: tuple[int, int], limit: int, received_by: int
) -> list[tuple[ConversationKey, int]]:
    """The conversations that wait for a judge, and their hashes, in order of (`completed_at`, hash)."""
    rows = db.query(
        f"""SELECT DISTINCT resource_type, resource_id, conversation_id,
            toUnixTimestamp64Micro(completed_at) AS moment, conversation_hash
        FROM {_PENDING} AND completed_at >= {at(after[0])} AND (moment, conversation_hash) > {numbers(after)}
        AND received_at <= {at(received_by)} ORDER BY moment, conversation_hash LIMIT {limit:d} WITH TIES"""
    )
    return [(ConversationKey(*row[:4]), row[4]) for row in rows]


def backlog(db: Database) -> dict[int, tuple[int, int]]:
    """By dashboard uid: how many runs are pending, and when the oldest was received."""
    select = "SELECT dashboard_uid, count(), toUnixTimestamp64Micro(min(received_at))"
    return {uid: (count, oldest) for uid, count, oldest in db.query(f"{select} FROM {_PENDING} GROUP BY 1")}


def latest(db: Database, uid: int) -> int | None:
    """When the dashboard's newest run was completed."""
    rows = db.query(
        f"""SELECT toUnixTimestamp64Micro(completed_at) FROM run_rows
        WHERE dashboard_uid = {uid:d} AND outcome != 'ERASED' ORDER BY completed_at DESC LIMIT 1"""
    )
    return rows[0][0] if rows else None
