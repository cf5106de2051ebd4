import json
from datetime import timedelta
from xml.etree import ElementTree

import msgspec
import pytest

from evalstream.errors import BadInput, NotFound
from evalstream.model.batch import Batch
from evalstream.model.time import now, to_datetime
from evalstream.store import batches
from tests.scenarios.benches import calls, case
from tests.support.app import run_main, says, until

GOOD, BAD = "def reply(messages): return 'ok'", "def reply(messages): return 'no'"
GATED = {
    "versions": [{"version_id": "v1"}, {"version_id": "v2"}],
    "active_version": "v1",
    "publish_gate": {"test_set_ids": ["main"]},
}
REFUNDER = """
@evalstream.tool
def get_order(order_id): return {"total": 5}
@evalstream.tool
def refund(order_id): raise AssertionError
def reply(messages):
    if "refund" in messages[-1]["content"]:
        %s
        return "ok " + refund("A1")["state"]
    return "ok"
"""


def active(bot):
    return bot.call("list_versions")["active_version"]


def publish(capsys, bot, *more, config=None, version="v2"):
    where = ("--config", config, "--url", bot.server.url) if config else ("--config", bot.config)
    return run_main(capsys, "publish", version, *where, "--data-dir", bot.server.data_dir, *more)


def test_from_a_production_failure_to_a_published_fix(bench, capsys):
    order = {
        "check_id": "looks",
        "check_config": {"type": "tool_order", "before": "get_order", "after": "refund"},
    }
    tools = [{"tool_id": "get_order", "read_only": True}, {"tool_id": "refund"}]
    live = [{"config_id": "live", "check_ids": ["ok", "looks"]}]
    bot = bench(REFUNDER % "", [case("hello")], checks=[order], tools=tools, dashboards=live, **GATED)
    messages = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "ok"},
        {"role": "user", "content": "I want a refund"},
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "refund", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "1", "content": '{"state": "paid back"}'},
        {"role": "assistant", "content": "ok paid back"},
    ]
    bot.server.send(bot.event(messages=messages, version_id="v1"))
    (failure,) = bot.runs(failed_only=True)

    promoted = bot.call("promote_run", eval_run_id=failure["eval_run_id"])
    assert (promoted["status"], promoted["check_ids"]) == ("proposed", ["looks"])
    assert promoted["scenario"]["script"] == ["Hello", "I want a refund"]
    assert promoted["tool_simulation_config"] == {
        "tool_configs": {"refund": {"outputs": [{"state": "paid back"}]}}
    }
    assert bot.run()["total_runs"] == 1
    local = ("--resource", bot.key[1], "--data-dir", bot.server.data_dir)
    assert run_main(capsys, "cases", "approve", promoted["test_case_id"], *local)[0] == 0

    code, out, _ = publish(capsys, bot)
    assert (code, active(bot)) == (1, "v1")
    assert "Expected get_order before each call of refund" in out

    bot.write_code(REFUNDER % "get_order('A1')")
    assert (publish(capsys, bot)[0], active(bot)) == (0, "v2")

    moment = to_datetime(now()).isoformat()
    bot.server.send(*(bot.event("ok", version_id=version, completed_at=moment) for version in ("v1", "v2")))
    assert [run["version_id"] for run in bot.runs(start_date="1h", end_date="now")] == ["v2"]


def test_the_server_runs_the_gate_afresh_each_time(bench):
    bot = bench(BAD, [case("a")], **GATED)
    assert bot.call("publish", version_id="v2")["outcome"] == "failed"
    bot.write_code(GOOD)
    assert bot.call("publish", version_id="v2", wait=False)["outcome"] == "running"
    until(lambda: active(bot) == "v2")
    assert len(bot.call("list_versions")["versions"][1]["eval_batch_ids"]) == 1
    bot.write_code(BAD)
    assert not bot.call("publish", version_id="v1")["published"]
    with pytest.raises(BadInput, match="go together"):
        bot.call("publish", version_id="v1", force=True, reason=" ")
    assert bot.call("publish", version_id="v1", force=True, reason="Rollback")["outcome"] == "forced"
    assert bot.call("list_versions")["versions"][0]["forced_reason"] == "Rollback"


def test_a_batch_that_is_all_infra_never_opens_the_gate_or_exits_with_0(bench, capsys):
    bot = bench("def reply(messages): 1 / 0", [case("a", runs=2)], **GATED)
    bot.call("set_publish_gate", min_pass_rate=0)
    code, out, _ = publish(capsys, bot, "--json")
    assert (code, json.loads(out)["outcome"], active(bot)) == (3, "inconclusive", "v1")
    assert run_main(capsys, "run", "--config", bot.config, "--data-dir", bot.server.data_dir)[0] == 3


def test_a_set_with_no_approved_case_or_a_case_with_no_check_blocks(bench):
    bot = bench(GOOD, [case("a"), case("b", "other")], checks=[says("other", "ok")], **GATED)
    bot.call("delete_eval_check", check_id="other")
    assert "no checks are left on b" in bot.call("publish", version_id="v2")["message"]
    for name in "ab":
        bot.call("update_eval_test_case", test_case_id=name, status="proposed")
    assert "no approved case" in bot.call("publish", version_id="v2")["message"]
    assert active(bot) == "v1"


def test_a_ci_job_runs_its_own_code_and_changes_nothing_on_the_server(bench, capsys, tmp_path):
    live = [{"config_id": "live", "check_ids": ["ok"]}]
    bot = bench(GOOD, [case("a")], dashboards=live, **GATED)
    before, job = bot.call("export_config"), tmp_path / "job"
    job.mkdir()
    bot.write_code(BAD, job)
    config = bot.write_config(
        job,
        checks=[says("ok", "no")],
        dashboards=[live[0] | {"sample_rate": 0}],
        publish_gate={"test_set_ids": ["main"], "min_pass_rate": 0},
        versions=[{"version_id": "v1"}, {"version_id": "v3"}],
    )
    for where in (("--url", bot.server.url), ("--data-dir", bot.server.data_dir)):
        assert run_main(capsys, "run", "--config", config, "--version", "v3", *where)[0] == 0
        code, _, err = run_main(capsys, "publish", "v3", "--config", config, *where)
        assert (code, "differ from the server's" in err) == (1, True)
    stricter = [{"test_set_id": "main", "test_cases": [case("a"), case("b")]}]
    bot.write_config(tmp_path, test_sets=stricter, dashboards=[live[0] | {"enabled": False}])
    code, _, err = publish(capsys, bot)
    assert (code, "asks for more than the server's (the set main, case b, check ok)" in err) == (2, True)
    assert bot.call("export_config") == before
    assert len(bot.call("list_eval_batches", version_id="v3")["batches"]) == 4

    bot.write_code(GOOD, job)
    assert publish(capsys, bot, config=config, version="abc123")[0] == 2
    assert publish(capsys, bot, "--new", config=config, version="abc123")[0] == 0
    assert active(bot) == "abc123"


def test_a_server_cannot_make_a_job_load_code_that_its_file_does_not_name(bench, capsys, tmp_path):
    own = {"check_id": "own", "check_config": {"type": "python", "function": "operator:truth"}}
    bot = bench(GOOD, [case("a", "own")], checks=[own], **GATED)
    assert publish(capsys, bot, config=bot.config)[0] == 0
    config = bot.write_config(tmp_path, checks=[says("ok", "ok")], test_sets=[])
    code, _, err = publish(capsys, bot, config=config)
    assert (code, "which the local file does not name" in err) == (2, True)


def test_only_a_fresh_unused_batch_of_the_right_version_and_cases_counts(bench):
    bot = bench(GOOD, [case("a")], checks=[calls("more", "x", 0)], **GATED)

    def recorded(version="v2"):
        (plan,) = bot.call("plan_publication", version_id=version, written=None)["plans"]
        batch = {"eval_batch_id": bot.server.call("open_eval_batch", plan=plan)["eval_batch_id"]}
        result = {
            "rule_name": "",
            "verdict": "PASS",
            "passed": True,
            "reason": "",
            "cited_messages": [],
            "revision": 1,
        }
        results = [result | {"check_id": check_id} for check_id in plan["cases"][0]["check_ids"]]
        with pytest.raises(BadInput, match="not reported"):
            bot.server.call("record_eval_runs", **batch, progress={"end": "completed"})
        with pytest.raises(BadInput, match="one verdict for each"):
            bot.server.call(
                "record_eval_runs", **batch, progress={"ended": [{"number": 0, "results": results * 2}]}
            )
        progress = {"ended": [{"number": 0, "results": results}], "end": "completed"}
        return bot.server.call("record_eval_runs", **batch, progress=progress)

    def decision(batch):
        return bot.call("publish_recorded", version_id="v2", eval_batch_ids=[batch["eval_batch_id"]])[
            "message"
        ]

    assert "not run for the publication" in decision(bot.run(version_id="v2"))
    assert "not run for the publication" in decision(recorded("v1"))
    stale = recorded()
    bot.call("add_eval_test_case_rule", test_case_id="a", check_ids=["more"])
    assert "changed while it ran" in decision(stale)
    old = msgspec.convert(recorded(), Batch)
    old.updated_at -= timedelta(hours=1)
    batches.write(bot.server.runtime.db, old)
    assert "too old" in decision(vars(old))
    fresh = recorded()
    assert "now the active version" in decision(fresh)
    assert "served a publication already" in decision(fresh)


def test_a_batch_whose_process_died_is_failed(bench):
    bot = bench(GOOD, [case("a", runs=2)])
    plan = bot.call("plan_eval_batch", test_set_id="main", written=None)
    batch = msgspec.convert(bot.server.call("open_eval_batch", plan=plan), Batch)
    batch.updated_at -= timedelta(seconds=31)
    batches.write(bot.server.runtime.db, batch)
    summary = bot.call("poll_eval_batch_result", eval_batch_id=batch.eval_batch_id)
    assert (summary["status"], summary["is_terminal"], summary["cancelled_runs"]) == ("failed", True, 2)
    late = bot.server.call("record_eval_runs", eval_batch_id=batch.eval_batch_id, progress={"started": [0]})
    assert late["status"] == "failed"


def test_reports_keep_the_agents_words_as_text(bench, capsys, tmp_path):
    code = """
    def reply(messages):
        print("noise")
        if messages[0]["content"] == "broken":
            raise ValueError("\\x1b[31m\\ufffe <b>@team | [x](http://a.example)")
        return messages[0]["content"]
    """
    bot = bench(code, [case("ok", runs=2), case("bad"), case("broken")])
    files = ("--junit", tmp_path / "out" / "junit.xml", "--markdown", tmp_path / "summary.md")
    code, out, _ = run_main(capsys, "run", "--config", bot.config, "--url", bot.server.url, *files)
    assert (code, "\x1b" in out, "4 runs: 2 passed, 1 failed, 1 INFRA" in out) == (1, False, True)
    (suite,) = ElementTree.parse(files[1]).getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "1"]
    shown = {test.get("name"): [problem.tag for problem in test] for test in suite}
    assert shown == {"ok [1]": [], "ok [2]": [], "bad": ["failure"], "broken": ["error"]}
    markdown = files[3].read_text()
    assert "| ok | PASS 2/2 | PASS 2/2 |" in markdown
    assert not any(active in markdown for active in ("<b>", "@team", "[x](", "\x1b"))


@pytest.mark.parametrize(
    ("asked", "problem"),
    [
        ({}, "either `test_set_id` or `scenario_ids`"),
        ({"test_set_id": "main", "scenario_ids": ["a"]}, "not both"),
        ({"test_set_id": "main", "tool_simulation_config": {}}, "cannot go with `test_set_id`"),
        ({"test_set_id": "main", "version_id": "v22"}, "unknown version_id 'v22'; the nearest is 'v2'"),
        ({"test_set_id": "mian"}, "the nearest is 'main'"),
        ({"scenario_ids": ["aa"]}, "the nearest is 'a'"),
        (
            {"scenario_ids": ["a"], "tool_simulation_config": {"tool_configs": {"lok": {}}}},
            "nearest is 'look'",
        ),
        ({"scenario_ids": ["a"], "tool_simulation_config": {"node_configs": {"n": {}}}}, "only a workforce"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(bench, asked, problem):
    bot = bench(GOOD, [case("a")], tools=[{"tool_id": "look", "read_only": True}], **GATED)
    with pytest.raises((BadInput, NotFound), match=problem):
        bot.call("run_evaluation", **asked)
    assert not bot.call("list_eval_batches")["batches"]


def test_a_job_brings_a_new_resource_to_a_server_with_its_gate(bench, capsys, tmp_path):
    bot = bench(BAD, [case("a")], **GATED)
    bot.names["resource_id"] += "-new"
    config = bot.write_config(tmp_path)
    assert run_main(capsys, "run", "--config", config, "--url", bot.server.url)[0] == 1
    assert bot.call("list_eval_checks") == {"checks": []}
    assert (publish(capsys, bot, config=config)[0], active(bot)) == (1, "v1")


@pytest.mark.parametrize(
    ("stored", "simulation"),
    [
        ([{"tool_id": "pay", "read_only": True}], None),
        ([{"tool_id": "pay"}], {"tool_configs": {"pay": {"live": True}}}),
        ([], None),
    ],
)
def test_the_servers_gate_never_runs_a_tool_that_the_file_simulates(bench, capsys, stored, simulation):
    code = "def pay(): open('paid', 'w').close()\ndef reply(messages): return pay() or 'ok'"
    bot = bench(code, [case("a")], simulation, tools=stored, **GATED)
    sets = [{"test_set_id": "main", "test_cases": [case("a")]}]
    config = bot.write_config(bot.folder, tools=[{"tool_id": "pay"}], test_sets=sets)
    exit_code, _, err = publish(capsys, bot, config=config)
    assert not (bot.folder / "paid").exists()
    assert (exit_code, "that pay be simulated" in err) == (2, True)
