"""Test sets and cases, promotion, Coach, and erasing what was made from a conversation."""

import json

import pytest

from evalstream.errors import BadInput, NotFound, RetryLater
from tests.scenarios.benches import case
from tests.support.app import run_main, says
from tests.support.model_server import Reply

BAD = "def reply(messages): return 'no'"
LIVE = [{"config_id": "live", "check_ids": ["ok"]}]


def proposes(kind, **fields):
    blank = {
        "explanation": "Because.",
        "path": "",
        "old_text": "",
        "new_text": "",
        "messages": [],
        "check_ids": [],
    }
    return Reply(json.dumps(blank | {"kind": kind} | fields))


def failed_run(bot):
    return {"eval_run_id": bot.runs_of(bot.run())[0]["eval_run_id"]}


def test_deleting_a_resource_deletes_its_batches(bench):
    bot = bench(BAD, [case("a")])
    batch = bot.run()["eval_batch_id"]
    bot.server.call("apply_config", config={"resources": []}, prune=True)
    assert not holding(bot.server, batch)


def test_sets_and_cases_are_managed_by_patches(app):
    shop = app.resource([says("a", "A"), says("b", "B")])
    home = {"test_set_id": shop.call("create_eval_test_set", name="Smoke")["test_set_id"]}
    with pytest.raises(BadInput, match="check_ids: a test case needs at least one check"):
        shop.call("create_eval_test_case", **home, scenario={"question": "Hi"}, check_ids=[])
    scenario = {"question": "Hi", "runs_per_scenario": 3}
    made = shop.call("create_eval_test_case", **home, name="One", scenario=scenario, check_ids=["a"])
    it = {"test_case_id": made["test_case_id"]}
    updated = shop.call("update_eval_test_case", **it, scenario={"prompt": "Someone"})
    assert updated == made | {"scenario": made["scenario"] | {"prompt": "Someone", "question": None}}
    with pytest.raises(BadInput, match=r"scenario\.max_turns"):
        shop.call("update_eval_test_case", **it, scenario={"max_turns": 51})
    assert shop.call("add_eval_test_case_rule", **it, check_ids=["b", "a"])["check_ids"] == ["a", "b"]
    assert shop.call("remove_eval_test_case_rule", **it, check_id="a")["check_ids"] == ["b"]
    with pytest.raises(BadInput, match="last check cannot be detached"):
        shop.call("remove_eval_test_case_rule", **it, check_id="b")

    shop.call("create_eval_test_set", test_set_id="other", tool_simulation_config={"tool_configs": {"x": {}}})
    assert shop.call("update_eval_test_set", test_set_id="other", name="B")["tool_simulation_config"]
    shop.call("update_eval_test_case", **it, test_set_id="other")
    assert [found["approved"] for found in shop.call("list_eval_test_sets")["test_sets"]] == [0, 1]
    with pytest.raises(BadInput, match="delete_test_cases"):
        shop.call("delete_eval_test_set", test_set_id="other")
    assert shop.call("set_publish_gate", test_set_ids=["other"], min_pass_rate=0.9)["notes"] == []
    with pytest.raises(BadInput, match="take it out of the gate"):
        shop.call("delete_eval_test_set", test_set_id="other", delete_test_cases=True)
    gate = shop.call("set_publish_gate", test_set_ids=[home["test_set_id"]])
    assert (gate["publish_gate"]["min_pass_rate"], "no approved case" in gate["notes"][0]) == (0.9, True)
    shop.call("delete_eval_test_set", test_set_id="other", delete_test_cases=True)
    assert shop.call("list_eval_test_cases") == {"test_cases": []}


def test_a_file_that_names_an_unknown_tool_or_node_is_refused_at_its_line(bench):
    with pytest.raises(BadInput, match=r"evals.yaml:\d+: .*tool_configs.sned: unknown tool 'sned'"):
        bench(BAD, [case("a", tools={"sned": {}})], tools=[{"tool_id": "send"}])
    with pytest.raises(BadInput, match="unknown node 'bill'; the nearest is 'billing'"):
        bench(
            BAD, [], {"node_configs": {"bill": {}}}, resource_type="workforce", nodes=[{"node_id": "billing"}]
        )


def test_batches_and_their_runs_come_in_pages(bench):
    bot = bench(
        "def reply(messages): return messages[0]['content']", [case("ok", runs=3), case("no", runs=2)]
    )
    ids = [bot.run(evaluation_run_name=name)["eval_batch_id"] for name in "ab"]
    first = bot.call("list_eval_batches", page_size=1)
    second = bot.call("list_eval_batches", cursor=first["next_cursor"])
    assert [batch["name"] for batch in first["batches"] + second["batches"]] == ["b", "a"]
    page = bot.call("list_eval_runs", eval_batch_id=ids[0], page_size=4)
    rest = bot.call("list_eval_runs", eval_batch_id=ids[0], cursor=page["next_cursor"])
    assert [run["verdict"] for run in page["runs"] + rest["runs"]] == ["PASS"] * 3 + ["FAIL"] * 2
    assert len(bot.call("list_eval_runs", eval_batch_id=ids[0], failed_only=True)["runs"]) == 2
    assert len(bot.call("list_eval_runs", eval_batch_id=ids[0], test_case_id="ok")["runs"]) == 3
    with pytest.raises(NotFound):
        bot.call("get_eval_batch_summary", eval_batch_id=ids[0], resource_id="other")


def test_a_workforces_results_are_promoted_node_by_node(app):
    nodes = [{"node_id": name, "tools": [{"tool_id": "send", "aliases": ["mail"]}]} for name in ("a", "b")]
    desk = app.resource(resource_type="workforce", nodes=nodes)

    def conversation(node_id, tool, result):
        call = {
            "role": "assistant",
            "tool_calls": [{"id": "1", "function": {"name": tool, "arguments": "{}"}}],
        }
        return {
            "node_id": node_id,
            "messages": [call, {"role": "tool", "tool_call_id": "1", "content": result}],
        }

    own = [conversation("a", "mail", "[1]"), conversation("b", "send", "2"), conversation("b", "odd", "3")]
    app.send(desk.event("No", nodes=own))
    run = {"eval_run_id": desk.runs()[0]["eval_run_id"]}
    promoted = desk.call("promote_run", **run)
    assert promoted["tool_simulation_config"]["node_configs"] == {
        "a": {"tool_configs": {"send": {"outputs": [[1]]}}},
        "b": {"tool_configs": {"send": {"outputs": ["2"]}}},
    }
    assert (promoted["test_set_id"], "not declared: odd" in promoted["notes"][0]) == ("regressions", True)
    assert desk.call("promote_run", **run)["test_case_id"] == promoted["test_case_id"]


def test_coach_proposes_a_diff_that_only_the_local_command_applies(bench, models, tmp_path, capsys):
    prompt = tmp_path / "prompt.md"
    prompt.write_bytes(b"\xef\xbb\xbfBe brief.\r\nTest card: 4111 1111 1111 1111\r\nSay no.\r\n")
    bot = bench(BAD, [case("a")], agent={"python": "bot:reply", "instructions": "prompt.md"})
    run = failed_run(bot)
    edit = {"old_text": "Say no.", "new_text": "Say ok."}
    models.script(*[proposes("file", path="bot.py", **edit)] * 2, proposes("File", path="prompt.md", **edit))
    with pytest.raises(RetryLater, match="a file that it was not given"):
        bot.call("ask_coach", **run)
    proposal = bot.call("ask_coach", **run)
    assert "-Say no.\n+Say ok.\n" in proposal["diff"]
    assert "Be brief." in models.requests[-1].text
    assert "4111" not in models.requests[-1].text + proposal["diff"]
    with pytest.raises(BadInput, match="evalstream runs accept"):
        bot.call("accept_coach_proposal", proposal_id=proposal["proposal_id"])
    assert b"Say no." in prompt.read_bytes()
    assert (
        run_main(capsys, "runs", "accept", proposal["proposal_id"], "--data-dir", bot.server.data_dir)[0] == 0
    )
    assert prompt.read_bytes() == b"\xef\xbb\xbfBe brief.\r\nTest card: 4111 1111 1111 1111\r\nSay ok.\r\n"
    assert [found["status"] for found in bot.call("list_coach_proposals", **run)["proposals"]] == ["accepted"]


def test_coach_corrects_a_case_only_when_accepted_and_only_as_it_saw_it(bench, models):
    bot = bench(BAD, [case("a")], checks=[says("refuses", "no")])
    run = failed_run(bot)
    models.script(proposes("test_case", check_ids=["refuses"]), proposes("test_case", messages=["Other"]))
    first, second = ({"proposal_id": bot.call("ask_coach", **run)["proposal_id"]} for _ in range(2))
    assert bot.call("get_eval_test_case", test_case_id="a")["check_ids"] == ["ok"]
    bot.call("accept_coach_proposal", **first)
    with pytest.raises(BadInput, match="has changed since"):
        bot.call("accept_coach_proposal", **second)
    with pytest.raises(BadInput, match="that run is PASS"):
        bot.call("ask_coach", **failed_run(bot))


def test_coach_with_no_key_names_the_variable(bench):
    bot = bench(BAD, [case("a")])
    with pytest.raises(BadInput, match="ANTHROPIC_API_KEY"):
        bot.call("ask_coach", **failed_run(bot))


def holding(app, text):
    select = "SELECT 1 FROM {} WHERE position(toString(tuple(*)), {{text:String}}) > 0"
    stored = ("catalog", "conversation_rows", "run_rows", "batch_rows", "scenario_run_rows", "proposal_rows")
    return {table for table in stored if app.runtime.db.query(select.format(table), text=text)}


@pytest.mark.parametrize("case_deleted_first", [False, True])
def test_erasing_a_conversation_erases_all_that_was_made_from_it(bench, models, case_deleted_first):
    bot = bench(BAD, [case("other")], dashboards=LIVE)
    messages = [{"role": "user", "content": "I am Zebedee"}, {"role": "assistant", "content": "no"}]
    bot.server.send(bot.event(messages=messages, conversation_id="private"))
    production = {"eval_run_id": bot.runs()[0]["eval_run_id"]}
    promoted = {"test_case_id": bot.call("promote_run", **production)["test_case_id"]}
    bot.call("approve_eval_test_case", **promoted)
    summary = bot.run()
    models.respond = lambda asked: proposes("advice", explanation="Greet Zebedee.")
    for run in (production, bot.runs_of(summary)[1]):
        bot.call("ask_coach", eval_run_id=run["eval_run_id"])
    if case_deleted_first:
        bot.call("delete_eval_test_case", **promoted)
    assert holding(bot.server, "Zebedee") == {
        "catalog",
        "conversation_rows",
        "scenario_run_rows",
        "proposal_rows",
    }

    erased = bot.call("delete_conversation", conversation_id="private")
    assert erased["test_case_ids"] == [*promoted.values()] * (not case_deleted_first)
    assert (erased["scenario_runs"], erased["proposals"]) == (1, 2)
    assert not holding(bot.server, "Zebedee")
    left = bot.call("get_eval_batch_summary", eval_batch_id=summary["eval_batch_id"])
    assert (left["total_runs"], left["failed"], left["cancelled_runs"]) == (1, 1, 0)


def test_a_script_that_is_made_longer_is_still_played_whole(bench):
    bot = bench(BAD, [case("a", script=["Hi"] * 12), case("cut", script=["Hi"] * 12, max_turns=10)])

    def turns(test_case_id, **changed):
        return bot.call("update_eval_test_case", test_case_id=test_case_id, **changed)["scenario"][
            "max_turns"
        ]

    assert turns("a", scenario={"script": ["Hi"] * 15}) == 15
    assert turns("cut", name="Renamed") == 10
