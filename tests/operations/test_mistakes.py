"""Requests and commands as people first write them."""

import json

import pytest

import evalstream
from evalstream.errors import BadInput, NotFound
from tests.support.app import command, judged, run_main, says
from tests.support.clickhouse_http import free_port

CASE = {"scenario": {"question": "Hi"}, "check_ids": ["greets"]}


def test_a_new_set_brings_its_cases_or_is_not_made(app):
    shop = app.resource()
    with pytest.raises(NotFound, match=r"test_cases\[1\]\.check_ids: .* nearest is 'greets'"):
        shop.call("create_eval_test_set", test_cases=[CASE, CASE | {"check_ids": ["greet"]}])
    with pytest.raises(BadInput, match="'a' exists already"):
        shop.call("create_eval_test_set", test_cases=[CASE | {"test_case_id": "a"}] * 2)
    assert shop.call("list_eval_test_sets")["test_sets"] == []
    made = shop.call("create_eval_test_set", test_cases=[CASE, CASE | {"status": "proposed"}])
    assert (made["approved"], made["proposed"]) == (1, 1)


def test_an_unknown_id_in_a_list_is_not_found(app):
    shop = app.resource(test_sets=[{"test_set_id": "main"}])
    with pytest.raises(NotFound, match=r"check_ids: .* nearest is 'greets'"):
        shop.call("create_eval_test_case", test_set_id="main", **CASE | {"check_ids": ["greet"]})
    with pytest.raises(NotFound, match=r"test_set_ids: .* nearest is 'main'"):
        shop.call("set_publish_gate", test_set_ids=["mian"])


def test_an_update_of_checks_names_the_operation_to_call(app):
    shop = app.resource()
    with pytest.raises(BadInput, match=r"check_ids: .*add_performance_dashboard_rule"):
        shop.call("update_performance_dashboard", config_id="live", check_ids=["greets"])
    with pytest.raises(BadInput, match=r"check_ids: .*add_eval_test_case_rule"):
        shop.call("update_eval_test_case", test_case_id="a", check_ids=["greets"])


def test_a_preview_takes_what_a_new_check_takes(app):
    shop = app.resource()
    app.send(shop.event())
    check = {"name": "Greets", "check_config": says("", "Hello")["check_config"]}
    assert shop.call("preview_eval_check", **check, start_date="2026-12-01")["totals"]["passed"] == 1


def test_errors_speak_of_what_was_typed(app, capsys):
    assert "such as 24h or 7d" in run_main(capsys, "failures", "--url", app.url, "--since", "yesterday")[2]
    assert "--url" in run_main(capsys, "failures", "--url", "localhost:1")[2]
    assert "--clickhouse" in command("failures", "--clickhouse", "localhost:1").stderr
    with evalstream.Client(app.url) as client, pytest.raises(TypeError, match=r"Client\.list_eval_checks"):
        client.list_eval_checks("shop")


def test_a_store_that_is_away_is_reported_once():
    done = command("failures", "--clickhouse", f"http://127.0.0.1:{free_port()}")
    assert (done.returncode, len(done.stderr.splitlines())) == (3, 1)


def test_with_no_server_commands_say_what_waits_for_one(tmp_path, capsys, monkeypatch):
    resource = {
        "resource_id": "shop",
        "checks": [judged("kind", "Is kind."), says("greets", "Hello")],
        "dashboards": [{"config_id": "live", "check_ids": ["kind", "greets"]}],
    }
    event = {"resource_id": "shop", "conversation_id": "c", "completed_at": "2026-12-15"}
    event["messages"] = [{"role": "assistant", "content": "Go away."}]
    (tmp_path / "evals.yaml").write_text(json.dumps({"resources": [resource]}))
    (tmp_path / "events.jsonl").write_text(json.dumps(event))
    monkeypatch.chdir(tmp_path)
    command("apply")
    assert "stay pending until `evalstream serve` runs" in command("send", "events.jsonl").stderr
    found = command("failures", "--since", "2026-12-01").stdout
    assert "The links open once `evalstream serve` runs" in found and "\ngreets\n" in found
    # It finds evals.yaml by itself, and has no cost to tell of.
    assert run_main(capsys, "score", "event.jsonl")[:2] == (2, "")
    assert run_main(capsys, "score", "events.jsonl")[0] == 1
