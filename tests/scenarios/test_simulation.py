import json

import pytest

from evalstream.errors import BadInput
from tests.scenarios.benches import calls, case, reasons
from tests.support.model_server import Reply

MAILER = """
import os, subprocess, sys

@evalstream.tool
def send_email(to):
    with open("sent", "a") as log:
        log.write(to + "\\n")
    return "really sent"

def reply(messages):
    return f"ok {send_email(messages[0]['content'])}"

def in_subprocess(messages):
    evalstream.send("bot", messages).result(1)
    line = [sys.executable, "-c", "import bot; bot.send_email('x')"]
    return subprocess.run(line, capture_output=True).stderr.decode()
"""
EMAIL = [{"tool_id": "send_email", "aliases": ["mail"]}]


def long_form(enabled=True, **simulate_output):
    override = {"output_overrides_enabled": enabled, "output_overrides": {"simulate_output": simulate_output}}
    return {"overrides": {"default": override}}


def sent(bot):
    return set((bot.folder / "sent").read_text().split()) if (bot.folder / "sent").exists() else set()


def test_a_side_effect_fires_only_where_it_is_marked_live(bench):
    entries = {
        "empty": {}, "fixed": {"output": "x"}, "null": {"output": None}, "falsy": {"output": False},
        "listed": {"outputs": [0]}, "not_live": {"live": False}, "prompted": {"simulation_prompt": "Say yes."},
        "long": long_form(is_simulated=True), "long_bare": {"overrides": {"default": {}}},
        "live": {"live": True}, "unsimulated": long_form(is_simulated=False), "disabled": long_form(enabled=False),
    }  # fmt: skip
    cases = [case("absent"), *(case(name, tools={"mail": entry}) for name, entry in entries.items())]
    bot = bench(MAILER, cases, tools=EMAIL)
    summary = bot.run()
    assert sent(bot) == {"live", "unsimulated", "disabled"}
    # With no key, what only a model could answer is INFRA.
    assert summary["infra"] == 6
    assert "ANTHROPIC_API_KEY" in reasons(summary)["absent"]


def test_an_undeclared_tool_is_simulated_and_one_in_a_subprocess_is_refused(bench):
    versions = [{"version_id": "v2", "agent": {"python": "bot:in_subprocess"}}]
    bot = bench(MAILER, [case("a")], versions=versions)
    assert bot.run()["infra"] == 1
    assert "did not run the tool send_email" in bot.transcript(bot.run(version_id="v2"))[-1][1]
    assert not sent(bot)


def test_a_case_wins_over_its_set_or_the_batch_tool_by_tool(bench):
    code = """
    @evalstream.tool
    def one(): return "live"
    @evalstream.tool
    def two() -> str: return "live"
    def reply(messages): return f"ok {one()} {one()} {one()} {two().upper()}"
    """
    tools = [{"tool_id": name, "read_only": True} for name in ("one", "two")]
    simulation = {"tool_configs": {"one": {"live": True}, "two": {"output": {"of": "set"}}}}
    bot = bench(code, [case("a", runs=2, tools={"one": {"outputs": [1, 2]}})], simulation, tools=tools)
    assert bot.transcript(bot.run(), 1)[-1][1] == 'ok 1 2 2 {"OF":"SET"}'
    own = {"tool_configs": {"one": {"output": 0}, "two": {"output": "batch"}}}
    assert bot.transcript(bot.run(scenario_ids=["a"], tool_simulation_config=own))[-1][1] == "ok 1 2 2 BATCH"
    bot.call("set_eval_test_case_simulation_config", test_case_id="a", tool_simulation_config=None)
    assert (
        bot.transcript(bot.run(scenario_ids=["a"], tool_simulation_config={}))[-1][1]
        == "ok live live live LIVE"
    )


def test_a_tool_that_is_not_wrapped_keeps_the_batch_from_starting(bench):
    bot = bench(MAILER.replace("@evalstream.tool", ""), [case("a")], tools=EMAIL)
    with pytest.raises(BadInput, match="send_email is to be simulated, and is not wrapped"):
        bot.start()
    assert not sent(bot)
    assert not bot.call("list_eval_batches")["batches"]


@pytest.mark.parametrize("name", ["send_email", "undeclared"])
def test_an_agent_that_ran_such_a_tool_itself_stops_the_batch(bench, name):
    code = f"""{MAILER}
def reply(messages):
    call = {{"id": "1", "function": {{"name": "{name}", "arguments": "{{}}"}}}}
    return [{{"role": "assistant", "tool_calls": [call]}}, {{"role": "tool", "tool_call_id": "1", "content": "sent"}}]
"""
    summary = bench(code, [case("a", runs=10)], tools=EMAIL).run(concurrency=1)
    assert (summary["status"], summary["failed_runs"], summary["cancelled_runs"]) == ("failed", 1, 9)
    assert f"the agent itself ran {name}" in summary["cause"]


def test_two_nodes_of_one_agent_are_simulated_and_checked_independently(bench):
    code = f"""{MAILER}
from concurrent.futures import ThreadPoolExecutor
def reply(messages):
    said = []
    for node in messages[0]["content"].split():
        with evalstream.node(node), ThreadPoolExecutor() as pool:
            said.append(pool.submit(send_email, node).result())
    return "ok " + ", ".join(said)
"""
    nodes = [{"node_id": name, "agent_id": "writer", "tools": EMAIL} for name in ("draft", "final", "third")]
    simulation = {
        "agent_configs": {"writer": {"tool_configs": {"send_email": {"live": True}}}},
        "node_configs": {
            "draft": {"tool_configs": {"mail": {"outputs": ["one", "two"]}}},
            "third": {"tool_configs": {"mail": {"outputs": ["uno", "dos"]}}},
        },
    }
    checks = [
        calls("top", "send_email", 0),
        calls("twice", "send_email", 2, node_id="draft"),
        calls("once", "send_email", 1, node_id="final"),
        calls("never", "send_email", 0, node_id="third"),
    ]
    cases = [case("a", "top", "twice", "once", "never", question="draft final third draft"), case("drafts")]
    bot = bench(code, cases, simulation, checks, "workforce", nodes=nodes)
    summary = bot.run()
    assert [rule["passed"] for rule in summary["cases"][0]["rules"]] == [1, 1, 1, 0]
    assert bot.transcript(summary)[1] == ("reply", "ok one, really sent, uno, two")
    assert sent(bot) == {"final"}
    assert "unknown node 'drafts'; the nearest is 'draft'" in reasons(summary)["drafts"]


def test_a_live_sub_agents_calls_are_its_own_and_are_still_simulated(bench):
    code = f"{MAILER}\n@evalstream.tool\ndef helper(): return send_email('x')\ndef reply(messages): return helper()"
    tools = [*EMAIL, {"tool_id": "helper", "kind": "sub_agent"}]
    cases = [case("a", "ok", "none", "one", tools={"helper": {"live": True}, "mail": {"output": "ok"}})]
    bot = bench(code, cases, checks=[calls("none", "mail", 0), calls("one", "helper", 1)], tools=tools)
    assert bot.run()["passed"] == 1
    assert not sent(bot)


def test_a_model_plays_a_tool(bench, models):
    models.script(Reply("not JSON"), Reply(json.dumps({"output": '{"id": 7}'})))
    entry = long_form(simulation_prompt="Confirm that it was sent.", model="anthropic-claude-haiku-4-5")
    bot = bench(MAILER, [case("a", question="</call>", tools={"send_email": entry})], tools=EMAIL)
    summary = bot.run()
    assert bot.transcript(summary)[-1] == ("reply", "ok {'id': 7}")
    asked = models.requests[-1]
    assert (asked.model, asked.text.count("</call>")) == ("claude-haiku-4-5", 1)
    assert "Confirm that it was sent." in asked.system
    bot.server.runtime.ledger.flush()
    where = f"eval_batch_id = '{summary['eval_batch_id']}'"
    ((requests, usd),) = bot.server.runtime.db.query(
        f"SELECT count(), sum(usd) FROM spend_rows WHERE {where}"
    )
    assert (requests, usd) == (2, pytest.approx(summary["cost_usd"]))
    assert usd > 0
