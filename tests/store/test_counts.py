"""Whatever is written and whenever the rollup runs, queries agree with a plain model of the runs."""

import itertools
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstream.errors import BadInput
from evalstream.model.event import conversation_hash
from evalstream.model.run import RuleResult, overall, passed
from evalstream.model.time import DAY, HOUR, MINUTE, Window, read_time
from evalstream.settings import Settings
from evalstream.store import counts, erasing, failures, runs
from evalstream.store.database import Database
from evalstream.store.failures import Selection
from evalstream.store.migrate import migrate
from evalstream.store.runs import RunKey, RunRow

START = read_time("2026-11-29")
uids = itertools.count(1)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    database = Database(Settings(data_dir=tmp_path_factory.mktemp("data")))
    migrate(database)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(counts._GRACE, True, 1000)
        yield database
    database.close()


def row(key, verdicts, generation=0):
    results = [RuleResult(f"c{n}", "", v, passed(v), "why", [n], 1) for n, v in enumerate(verdicts)]
    return RunRow(
        key, "agent", "shop", "live", f"id{key.conversation_hash}", "v1", {}, START, results, 0, generation
    )


def standing(run):
    verdicts = [result.verdict for result in run.results]
    return run.generation, -verdicts.count(None), 0 if None in verdicts else -verdicts.count("INFRA")


moments = st.sampled_from([0, 1, HOUR - 1, HOUR, 90 * MINUTE, DAY, 2 * DAY - 1, 2 * DAY, 3 * DAY + 7])
verdict = st.sampled_from(["PASS", "PASS", "FAIL", "FAIL", "SUSPECT", "INFRA", None])
written = st.tuples(moments, st.integers(1, 2), st.tuples(verdict, verdict), st.sampled_from([0, 0, 0, 1]))
batches = st.lists(
    st.lists(written, min_size=1, max_size=8, unique_by=lambda w: w[:2]) | st.none(), max_size=5
)


@settings(max_examples=25)
@given(batches, moments, moments, st.sampled_from([MINUTE, HOUR, DAY]), st.integers(1, 4))
def test_counts_and_pages_are_exact(db, batches, start, length, step, size):
    uid, model, window = next(uids), {}, Window(START + start // 2, START + start + 2 * length + HOUR)
    for batch in batches:
        rows = [row(RunKey(uid, START + at, hashed), *rest) for at, hashed, *rest in batch or ()]
        runs.insert(db, rows) if rows else counts.roll_up(db)
        for run in rows:
            if run.key not in model or standing(run) > standing(model[run.key]):
                model[run.key] = run
    inside = [
        run
        for key, run in sorted(model.items(), reverse=True)
        if window.start <= key.completed_at < window.end
    ]

    found = Counter()
    for cell in counts.cells(db, [uid], window, step):
        found[cell.time, cell.check_id, cell.outcome.removesuffix("_UNRATED")] += cell.runs
    assert found == Counter(
        (run.key.completed_at // step * step, check_id, outcome or "PENDING")
        for run in inside
        for check_id, outcome in [("", overall(run.results)), *((r.check_id, r.verdict) for r in run.results)]
    )
    paged = []
    while page := failures.page(
        db, Selection(uid, window, "FAIL", ["c1"]), size, paged[-1].key if paged else None
    ):
        paged += page
    assert paged == [run for run in inside if run.results[1].verdict == "FAIL"]


def totals(db, uid):
    return sum(cell.runs for cell in counts.cells(db, [uid], Window(START, START + 9 * DAY), DAY, [""]))


def rolled_up(db, uid):
    while not db.query(f"SELECT 1 FROM hour_rows WHERE dashboard_uid = {uid}"):
        counts.roll_up(db)


def test_whole_hours_come_from_the_rollup(db):
    runs.insert(db, [row(RunKey(uid := next(uids), START + HOUR, 1), ["PASS"])])
    rolled_up(db, uid)
    db.delete("run_rows", f"dashboard_uid = {uid}")
    assert totals(db, uid) == 1


def test_an_erased_run_leaves_the_rollup_and_stays_away(db):
    run = row(RunKey(uid := next(uids), START + HOUR, conversation_hash("secret")), ["FAIL"])
    runs.insert(db, [run])
    rolled_up(db, uid)
    erasing.conversation(db, ("agent", "shop"), [uid], "secret")
    for _ in range(2):
        assert totals(db, uid) == 0
        counts.roll_up(db)
        assert totals(db, uid) == 0
        runs.insert(db, [run])


def test_migrating_again_changes_nothing_and_a_newer_store_is_refused(db):
    tables = (
        "SELECT name, create_table_query FROM system.tables WHERE database = currentDatabase() ORDER BY name"
    )
    before = db.query(tables)
    db.command("TRUNCATE TABLE migrations")
    migrate(db)
    assert db.query(tables) == before
    db.insert("migrations", "version", [[999]])
    with pytest.raises(BadInput, match="schema version 999"):
        migrate(db)
