"""The commands, while a server holds the data folder."""

import gzip
import json

import pytest

from evalstream.cli.main import COMMANDS, FROM_OPERATIONS
from evalstream.operations import PUBLIC
from tests.support.app import run_main
from tests.support.clickhouse_http import free_port

SINCE = ("--since", "2026-12-01")


@pytest.fixture
def run(app, capsys):
    def run(*arguments, code=0):
        way = () if "--url" in arguments or arguments[0] == "init" else ("--data-dir", app.data_dir)
        exit_code, out, err = run_main(capsys, *arguments, *way)
        assert exit_code == code, out + err
        return json.loads(out) if "--json" in arguments else out + err

    return run


def test_a_newcomers_first_steps(app, run, tmp_path):
    assert "no resources yet" in run("checks", "list", code=2)
    run("init", path := tmp_path / "evals.yaml")
    assert "exists" in run("init", path, code=2)
    assert "Would make 4 changes" in run("apply", path, "--dry-run")
    assert "+ agent support check no_secrets" in run("apply", path)
    path.write_text(path.read_text().replace("1.0 ", "0.999 "))
    assert "sample_rate: 1.0 -> 0.999" in run("apply", path)
    run("checks", "create", "greets", "--check-config", "{type: string_contains, value: Hello}")
    run("dashboards", "attach", "production", "greets")
    assert "production" in next(line for line in run("checks").splitlines() if "greets" in line)

    event = {"resource_id": "support", "conversation_id": "c\x1b[2J[red]", "completed_at": "2026-12-15"}
    event["messages"] = [{"role": "assistant", "content": "As an AI \x1b]0;x\x07"}]
    (events := tmp_path / "events.jsonl").write_text(f"{json.dumps(event)}\n\n[1, 2]\n")
    assert f"{events}:3: " in run("send", events, code=2)
    listed = run("runs", "--failed", *SINCE)
    assert r"c\x1b[2J[red]" in listed and "greets: Expected" in listed
    (found,) = run("runs", *SINCE, "--json")["runs"]
    assert r"[1] reply: As an AI \x1b]0;x\x07" in run("runs", "show", found["eval_run_id"])
    assert "1 of 1 runs failed" in run("failures", *SINCE)
    assert "| Makes no excuses | 0.0% (0.0% to 79.3%) | 1 |" in run("failures", *SINCE, "--markdown")
    assert "2026-12-15 00:00:00" in run(
        "dashboards", "timeseries", "--since", "2026-12-14", "--until", "2026-12-16"
    )
    assert "1 passed" in run(
        "checks", "preview", *SINCE, "--check-config", '{"type": "regex", "pattern": "AI"}'
    )
    assert "rescored: 1" in run("dashboards", "rescore", "--scope", "all")
    assert "the event" in run("dead-letters", "list")

    (exported := tmp_path / "exported.yaml").write_text(run("export"))
    assert "Nothing to change" in run("apply", exported, "--prune")
    updated = run(
        "dashboards", "update", "--no-enabled", "--filter", "{tier: [1]}", "--sample-rate", "0.1", "--json"
    )
    assert (updated["enabled"], updated["filter"], updated["sample_rate"]) == (False, {"tier": [1]}, 0.1)
    assert "nothing is deleted on a guess" in run("dashboards", "delete", code=2)


def test_where_several_fit_the_command_asks(app, run):
    team, _ = app.resource(resource_type="workforce"), app.resource()
    assert f"{team.key[1]}/live" in run("runs", code=2)
    assert run("checks", "-r", team.key[1], "--json")["checks"][0]["check_id"] == "greets"
    assert "the nearest is" in run("runs", "-r", "shpo", code=2)
    assert run("call", "get_resource", json.dumps(team.names), "--json")["resource_type"] == "workforce"


def test_a_file_goes_to_a_server_without_its_code_and_errors_keep_their_lines(app, run, tmp_path):
    text = """resources:
  - resource_id: remote
    versions: [{version_id: v1, agent: {python: "a:b"}}]
    checks: [{check_id: a, check_config: {type: sensitive_data}}]
    dashboards:
      - {config_id: d, check_ids: [a]}
"""
    (path := tmp_path / "evals.yaml").write_text(text)
    assert "only a file on the server can set them: agent" in run("apply", path, "--url", app.url)
    path.write_text(text.replace("[a]", "[b]"))
    assert f"{path}:6: " in run("apply", path, "--url", app.url, code=2)


def test_the_events_before_a_files_damage_are_sent(app, run, tmp_path):
    shop = app.resource()
    lines = "".join(f"{json.dumps(shop.event())}\n" for _ in range(500))
    (path := tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(lines.encode())[:-100])
    assert f"{path}: " in run("send", path, code=2)
    assert shop.totals()["passed"] > 300


def test_a_server_that_is_away_leaves_it_open(run):
    url = f"http://127.0.0.1:{free_port()}"
    assert f"no answer from evalstream at {url}" in run("failures", "--url", url, code=3)


@pytest.mark.parametrize(
    "words", [*COMMANDS, *FROM_OPERATIONS, *(op.command for op in PUBLIC.values() if op.command)]
)
def test_every_command_has_help(capsys, words):
    code, out, _ = run_main(capsys, *(word for word in words.split() if word.islower()), "--help")
    assert (code, out.startswith("Usage: evalstream")) == (0, True)


def test_a_rescore_goes_on_from_the_cursor_that_it_printed(app, run):
    shop = app.resource()
    app.send(*(shop.event() for _ in range(3)))
    cursor = ("--cursor", shop.runs()[0]["eval_run_id"])
    assert "rescored: 2" in run("dashboards", "rescore", "-r", shop.key[1], "--scope", "all", *cursor)
