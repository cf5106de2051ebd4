"""`evalstream sql`, the views, and every query in docs/sql.md."""

import csv
import io
import json
import os
import re
import subprocess
import sys

import pytest

from evalstream.store import runs
from evalstream.store.runs import RunKey
from tests.deploy.programs import DEPLOY, ROOT
from tests.grafana.filling import fill_shop
from tests.support.app import run_main
from tests.support.clickhouse_http import ClickHouseHttp

MANUAL = (ROOT / "docs/sql.md").read_text()
QUERIES = re.findall(r"(?s)```sql\n(.+?)```", MANUAL)
# For each query of the manual: some columns, and their values in the first rows.
ANSWERS = [
    {"runs": [5], "pass_rate": [0.6]},
    {"check_id": ["greets"], "failed": [2], "rated": [5]},
    {"version_id": ["v1", "v2"], "pass_rate": [1, 0], "low": [0.438, 0], "high": [1, 0.658]},
    {"value": ["app", "web"], "runs": [2, 3], "failed": [2, 0]},
    {"check_id": ["greets"], "results": [2]},
    {"failed_checks": [["greets"]] * 2, "last_reply": ["=1+1"] * 2},
    {"tool": ["get_order"], "calls": [1], "conversations": [1]},
    {"total": [5], "pass_rate": [0.6]},
    {"check_id": ["calm"], "requests": [5]},
    {"test_case_id": ["sometimes"], "passed": [1], "failed": [1]},
]


@pytest.fixture(scope="module", autouse=True)
def shop(app, tmp_path_factory):
    # Unmerged, the rows that were replaced are all still there.
    app.runtime.db.command("SYSTEM STOP MERGES run_rows")
    fill_shop(app, tmp_path_factory.mktemp("shop"))


@pytest.fixture
def sql(app, capsys):
    return lambda *arguments: run_main(capsys, "sql", "--data-dir", app.data_dir, *arguments)


@pytest.fixture
def rows(sql):
    def rows(query):
        code, out, err = sql("--json", "--", query)
        assert (code, err) == (0, "")
        return [json.loads(line) for line in out.splitlines()]

    return rows


@pytest.fixture
def count(rows):
    return lambda rest: rows(f"SELECT count() AS n FROM {rest}")[0]["n"]


@pytest.mark.parametrize(("query", "answer"), list(zip(QUERIES, ANSWERS, strict=True)), ids=range(1, 11))
def test_a_query_of_the_manual(rows, query, answer):
    found = rows(query)
    assert {name: [row[name] for row in found] for name in answer} == answer


def test_the_manual_lists_each_views_columns(rows):
    listed = re.findall(r"(?m)^\| `(\w+)` \| [^|]+ \| (`.+) \|$", MANUAL)
    assert len(listed) == 8
    for view, columns in listed:
        described = {row["name"] for row in rows(f"DESCRIBE {view}")}
        assert described == {"resource_type", "resource_id", *re.findall(r"\w+", columns)}


def test_a_redelivery_and_a_pending_row_are_not_counted(count):
    assert count("run_rows") == 15
    assert [count(view) for view in ("runs", "check_results", "conversations", "spend")] == [5, 10, 5, 5]
    assert count("runs WHERE status = 'pending' OR verdict = 'PENDING'") == 0
    assert count("runs WHERE status = 'pending'") == count("check_results WHERE verdict = 'PENDING'") == 0


def test_run_ids_are_the_apis_and_deleted_rows_are_gone(app, rows, count):
    db = app.runtime.db
    db.command("SYSTEM START MERGES run_rows")
    other = app.resource()
    mine = f"WHERE resource_id = '{other.key[1]}'"
    # Enough for some hashes to start with a zero.
    events = [other.event() for _ in range(300)]
    app.send(*events)
    ids = {run["eval_run_id"] for run in other.runs()}
    assert {row["eval_run_id"] for row in rows(f"SELECT eval_run_id FROM runs {mine}")} == ids

    before = [count(view) for view in ("runs", "check_results", "conversations")]
    other.call("delete_conversation", conversation_id=events[0]["conversation_id"])
    app.send(events[0])
    assert [count(view) + 1 for view in ("runs", "check_results", "conversations")] == before

    late = runs.load(db, list(map(RunKey.read, ids)))
    other.call("delete_performance_dashboard", config_id="live")
    runs.insert(db, late)
    assert count(f"run_rows {mine}") == 299
    assert [count(f"{view} {mine}") for view in ("runs", "check_results", "dashboards")] == [0, 0, 0]
    assert (
        count(f"run_counts(uid = {late[0].key.dashboard_uid}, since = 0, until = 4000000000, step = 3600)")
        == 0
    )


def test_text_stays_text_in_a_table_and_a_spreadsheet(sql, tmp_path):
    query = r"""SELECT '=1+1' AS a, -1 AS b, '\x1b[2J[bold]x' AS c, ['p', 'q'] AS d, 'l1\nl2,"é"' AS e, NULL AS f"""
    assert r"\x1b[2J[bold]x" in sql(query)[1]
    assert sql(query, "-o", tmp_path / "out.csv")[0] == 0
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [
            list("abcdef"),
            ["'=1+1", "-1", "\x1b[2J[bold]x", '["p", "q"]', 'l1\nl2,"é"', ""],
        ]


def test_parquet_can_be_read_back(app, sql, tmp_path):
    path = tmp_path / "out.parquet"
    assert sql("SELECT * FROM check_results WHERE resource_id = 'shop'", "-o", path)[0] == 0
    assert app.runtime.db.query(f"SELECT count(), countIf(verdict = 'FAIL') FROM file('{path}')") == [(10, 2)]


def test_a_long_table_says_that_it_is_cut(sql):
    code, _, err = sql("SELECT number FROM numbers(1001)")
    assert (code, err) == (0, "The first 1,000 of 1,001 rows; --format csv gives all.\n")


def test_a_saved_file_is_read_from_standard_input(rows, sql, monkeypatch):
    saved = "\ufeff-- it's mine;\r\nSELECT ';--' AS a /* ; */, 'x\\';' AS `b;`;\r\n\r\n-- the end\r\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved.encode())))
    assert rows("-") == [{"a": ";--", "b;": "x';"}]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("SELECT 'é'".encode("cp1252"))))
    assert "not UTF-8" in sql("-")[2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["TRUNCATE TABLE run_rows"], "readonly"),
        (["SELECT nope FROM runs"], "`nope`"),
        (["SELECT 1; SELECT 2"], "one statement, not 2"),
        ([" "], "one statement, not 0"),
        (["SELECT 1 FORMAT CSV"], "use --format"),
        (["SELECT 1", "--data-dir", "no-such-folder"], "there is no store in no-such-folder"),
        (["SELECT 1", "-o", "no-such-folder/out.csv"], "cannot write"),
    ],
)
def test_a_mistake_is_named(sql, arguments, words):
    code, out, err = sql(*arguments)
    assert (code, out) == (2, "")
    assert words in err


def test_sql_never_goes_to_a_server_over_the_network(app, capsys, monkeypatch):
    monkeypatch.setenv("EVALSTREAM_URL", app.url)
    assert "not served over the network" in run_main(capsys, "sql", "SELECT 1")[2]


def test_on_a_clickhouse_server_it_only_reads(tmp_path, capsys):
    with ClickHouseHttp(tmp_path / "store") as server:
        arguments = ("--clickhouse", f"{server.url}/default", "--format", "csv")
        assert run_main(capsys, "sql", "SELECT 1 AS one", *arguments) == (0, "one\n1\n", "")
        # No migration, which an analyst's grants would refuse.
        assert run_main(capsys, "sql", "SHOW TABLES", *arguments) == (0, "name\n", "")


ANALYST = """
import sys, chdb
from evalstream.settings import Settings
from evalstream.store.database import Database
from evalstream.store.migrate import migrate

migrate(db := Database(Settings(data_dir="data")))
db.close()
connection = chdb.connect("data/clickhouse?config-file=config.xml")
for query in sys.argv[1:]:
    try:
        connection.query(query)
        print("allowed")
    except RuntimeError as error:
        print("denied" if "ACCESS_DENIED" in str(error) else error)
"""


def test_the_analyst_may_read_the_views_and_nothing_else(tmp_path):
    """The embedded engine has one user, `default`, so that one is given the shipped definition."""
    shipped = (DEPLOY / "clickhouse/analyst.xml").read_text()
    users = re.sub(r"(?s)(<users>\s*)<analyst>(.*)</analyst>", r"\1<default>\2</default>", shipped)
    (tmp_path / "users.xml").write_text(users.replace("<profiles>", "<profiles><default/>"))
    (tmp_path / "config.xml").write_text(
        f"<clickhouse><users_config>{tmp_path}/users.xml</users_config></clickhouse>"
    )
    allowed = ["USE evalstream", *QUERIES[:7], *QUERIES[8:]]
    allowed.append(
        "SELECT * FROM run_counts(uid = 1, since = 0, until = 9, step = 60) SETTINGS max_execution_time = 9"
    )
    denied = ["TRUNCATE TABLE run_rows", "DROP VIEW runs", "SELECT * FROM file('users.xml', 'LineAsString')"]
    env = os.environ | {"CLICKHOUSE_ANALYST_PASSWORD": ""}
    done = subprocess.run(
        [sys.executable, "-c", ANALYST, *allowed, *denied], cwd=tmp_path, env=env, capture_output=True
    )
    assert done.stdout.decode().splitlines() == ["allowed"] * len(allowed) + ["denied"] * len(denied), (
        done.stderr
    )
