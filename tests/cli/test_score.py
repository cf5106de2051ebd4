import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml

from benchmarks import traffic
from evalstream.cli import score_judged
from evalstream.cli.score import score
from evalstream.errors import BadInput
from tests.scoring.checking import CARD, reply
from tests.support.model_server import RATE_LIMITED

GREETS = {"type": "string_contains", "value": "Hi"}
JUDGED = {"type": "llm_judge", "prompt": 'The agent says "Hi"'}


def resource(resource_id, *configs):
    checks = [{"check_id": f"c{n}", "check_config": config} for n, config in enumerate(configs)]
    return {"resource_id": resource_id, "checks": checks}


def event(text, **fields):
    return json.dumps({"messages": [reply(text)], **fields})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives the exit code, standard output (with `as_json`, the runs) and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(lines, *configs, resources=None, before=(), **options):
        Path("e.jsonl").write_text("\n".join(lines))
        Path("c.yaml").write_text(yaml.safe_dump({"resources": resources or [resource("r", *configs)]}))
        with pytest.raises(typer.Exit) as ended:
            score([*before, Path("e.jsonl")], Path("c.yaml"), **options)
        out, err = capsys.readouterr()
        runs = [json.loads(line) for line in out.splitlines()] if options.get("as_json") else out
        return ended.value.exit_code, runs, err

    return run


def test_the_airline_conversations(shared_data, capsys):
    with pytest.raises(typer.Exit):
        score([shared_data / "airline.events.jsonl"], shared_data / "airline.evals.yaml", as_json=True)
    runs = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    failed = {}
    for run in runs:
        for result in run["result"]["rule_results"]:
            if result["verdict"] != "PASS":
                failed.setdefault(result["check_id"], []).append(run["conversation_id"])
    expected = json.loads((shared_data / "airline.expected.json").read_text())
    assert failed == expected["failed_by_check"]
    assert (len(runs), sum(r["verdict"] == "FAIL" for r in runs)) == (
        expected["runs"],
        expected["failed_runs"],
    )


@pytest.mark.parametrize(("texts", "code"), [(["Hi"], 0), (["Hi", "No", ""], 1), (["Hi", ""], 3)])
def test_exit_codes(run, texts, code):
    assert run(map(event, texts), GREETS, as_json=True)[0] == code


def test_a_runs_shape(run):
    dated = event("", conversation_id=81, version_id="v7", completed_at=1704189600)
    _, (first, second), err = run([event("Hi"), dated], GREETS, as_json=True)
    assert (first["conversation_id"], first["completed_at"], err) == ("e.jsonl:1", None, "")
    assert second.items() >= {
        "eval_run_id": "e.jsonl:2", "conversation_id": "81", "status": "completed", "verdict": "SUSPECT",
        "version_id": "v7", "completed_at": "2024-01-02T10:00:00Z",
    }.items()  # fmt: skip
    [result] = second["result"]["rule_results"]
    assert (
        result.items() >= {"check_id": "c0", "rule_name": "c0", "verdict": "SUSPECT", "passed": None}.items()
    )


def test_bad_lines_and_files_are_named_and_the_rest_is_scored(run):
    lines = ['{"messages": [', event("No"), event("Hi", completed_at=CARD), event("Hi", resource_id="rr")]
    lines.insert(0, event("Hi"))
    code, runs, err = run(lines, GREETS, before=[Path("absent")], as_json=True)
    assert (code, [r["verdict"] for r in runs]) == (2, ["PASS", "FAIL"])
    assert err.splitlines() == [
        "absent: No such file or directory",
        "e.jsonl:2: not valid JSON: Expecting value at character 15",
        "e.jsonl:4: completed_at: '[REDACTED:card]' is not an ISO 8601 date such as 2027-01-02T10:00:00Z",
        "e.jsonl:5: unknown resource 'agent/rr'; the nearest is 'agent/r'",
        "4 bad events or files were skipped; 2 scored.",
    ]


@pytest.mark.parametrize(
    ("lines", "configs", "cause"),
    [
        ([], [GREETS], "no events in e.jsonl"),
        ([event("Hi")], [], "has no checks"),
        ([event("Hi")], [{"type": "python", "function": "nowhere:f"}], "cannot load nowhere:f"),
    ],
)
def test_nothing_passes_for_want_of_events_or_checks(run, monkeypatch, lines, configs, cause):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(BadInput, match=cause):
        run(lines, *configs)


def test_several_resources(run):
    resources = [resource("a", GREETS), resource("b", GREETS | {"value": "No"})]
    lines = [event("Hi", resource_id="a"), event("Hi")]
    code, runs, err = run(lines, resources=resources, as_json=True)
    assert (code, len(runs), err.splitlines()[0]) == (2, 1, "e.jsonl:2: resource_id: is required")
    _, runs, _ = run(lines, resources=resources, resource="b", as_json=True)
    assert [(r["resource_id"], r["verdict"]) for r in runs] == [("a", "PASS"), ("b", "FAIL")]


def test_the_table(run):
    lines = [event("No", conversation_id="[red]\x1b[2J\n"), event("No"), event("No"), event("Hi"), event("")]
    _, out, _ = run(lines, GREETS, examples=1)
    shown = [" ".join(line.split()) for line in out.splitlines()]
    assert shown[:3] == [
        "FAIL c0",
        r'[red]\x1b[2J (e.jsonl:1): Expected a reply to contain "Hi"; not so in message 1.',
        "and 2 more",
    ]
    assert "c0 25.0% 4.6% to 69.9% 1 3 1 0" in shown


def test_progress_shows_on_a_terminal_and_is_wiped(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, _, err = run([event("Hi")], GREETS)
    assert "Scoring: 0% read, 0 done" in err
    assert err.endswith("\r\x1b[K")


def test_what_a_python_check_prints_stays_out_of_the_runs(run, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("noisy_check.py").write_text("print('loading')\ndef short(t):\n    print('asked')\n    return True")
    code, runs, err = run([event("Hi")], {"type": "python", "function": "noisy_check:short"}, as_json=True)
    assert (code, len(runs), err) == (0, 1, "loading\nasked\n")


def test_judged_runs_come_in_order_masked_and_with_their_cost(run, model_server, monkeypatch):
    monkeypatch.setenv("EVALSTREAM_JUDGE_CONCURRENCY", "8")
    model_server.latency = 0.05
    model_server.script(RATE_LIMITED)
    texts = [f"Hi {CARD}", "No", "Hi"] * 8
    code, runs, err = run(map(event, texts), JUDGED, {"type": "sensitive_data"}, JUDGED, as_json=True)
    verdicts = [[result["verdict"] for result in r["result"]["rule_results"]] for r in runs]
    assert verdicts == [["PASS", "FAIL", "PASS"], ["FAIL", "PASS", "FAIL"], ["PASS"] * 3] * 8
    assert (code, [r["verdict"] for r in runs]) == (1, ["FAIL", "FAIL", "PASS"] * 8)
    assert len(model_server.answered) == len(texts)
    assert 1 < model_server.peak_in_flight <= 8
    assert not any(CARD in json.dumps(asked.body) for asked in model_server.requests)
    assert all(r["cost_usd"] > 0 for r in runs)
    assert f"The judge cost ${sum(r['cost_usd'] for r in runs):.4f}." in err


def test_large_events_wait_their_turn_for_the_judge(run, model_server, monkeypatch):
    monkeypatch.setattr(score_judged, "MAX_BYTES_IN_FLIGHT", 10)
    model_server.latency = 0.02
    assert run([event("Hi")] * 4, JUDGED)[0] == 0
    assert model_server.peak_in_flight == 1


def test_without_a_key_the_judge_is_infra_and_the_rate_is_not_0(run):
    code, out, _ = run([event("Hi"), event("No")], JUDGED, GREETS)
    assert code == 1
    assert "ANTHROPIC_API_KEY is not set" in out
    assert "All checks none 0 1 0 1" in " ".join(out.split())


def test_the_command_reads_a_pipe(tmp_path):
    events, config = traffic.write(tmp_path, 100, 1000)
    command = [Path(sys.executable).with_name("evalstream"), "score", "-", "--config", config, "--json"]
    done = subprocess.run(command, input=gzip.compress(events.read_bytes()), capture_output=True)
    failed = [json.loads(line)["verdict"] == "FAIL" for line in done.stdout.splitlines()]
    assert (done.returncode, done.stderr) == (1, b"")
    assert failed == [bool(made["expected_failures"]) for made in traffic.events(100, 1000)]
