import json
from pathlib import Path

import pytest

from evalstream.errors import BadInput
from tests.scenarios.benches import calls, case, reasons
from tests.support.app import judged, run_main
from tests.support.clickhouse_http import free_port
from tests.support.model_server import HANG, KEY, Reply

EXAMPLES = Path(__file__).parents[2] / "examples"
ECHO = "def reply(messages): return 'ok ' + messages[-1]['content']"
TOOLS = [
    {"tool_id": "look", "read_only": True, "python": "bot:look"},
    {"tool_id": "pay", "python": "bot:pay", "description": "Pays."},
]
FUNCTIONS = """
@evalstream.tool
async def look(n): return {"n": 1 // n}
def pay(): open("paid", "w").close()
"""


def user(message="", done=False):
    return Reply(json.dumps({"message": message, "done": done}))


def test_the_simulated_user_talks_until_it_is_done_and_the_judge_never_sees_its_persona(bench, models):
    models.script(user("Second"), user(done=True))
    prompt = 'You are Zebedee.\n\nStart by saying: "Hello", you!\n'
    bot = bench(ECHO, [case("a", "kind", prompt=prompt)], checks=[judged("kind", 'Says "ok Second"')])
    summary = bot.run()
    assert [text for kind, text in bot.transcript(summary) if kind == "user"] == ['"Hello", you!', "Second"]
    assert summary["passed"] == 1
    assert ["Zebedee" in json.dumps(asked.body) for asked in models.requests] == [True, True, False]
    assert bot.call("get_eval_test_case", test_case_id="a")["scenario"]["prompt"] == prompt


def test_the_turns_run_out(bench, models):
    bot = bench(ECHO, [case("a", prompt="Never stop.", max_turns=3)])
    assert len(bot.transcript(bot.run())) == 6
    assert len(models.requests) == 3


def test_fixed_messages_need_no_model(bench):
    cases = [
        case("pinned", prompt="Someone.\n\nStart by saying: Hi", max_turns=1),
        case("scripted", script=list("abcdefghijkl")),
        case("open", prompt="Someone."),
    ]
    bot = bench(ECHO, cases)
    summary = bot.run()
    assert [found["passed"] for found in summary["cases"]] == [1, 1, 0]
    assert len(bot.transcript(summary, 1)) == 24
    assert "the simulated user has no model: ANTHROPIC_API_KEY" in reasons(summary)["open"]


@pytest.mark.parametrize("form", ["model", "url"])
def test_the_runner_answers_the_tool_calls_of_a_model_or_an_endpoint(
    bench, models, tmp_path, monkeypatch, form
):
    monkeypatch.setenv("SHOP_KEY", KEY)
    (tmp_path / "prompt.md").write_text("\ufeffBe brief.")
    agent = {"url": f"{models.url}/v1", "api_key_env": "SHOP_KEY"} if form == "url" else {}
    agent |= {"model": "claude-haiku-4-5", "instructions": "prompt.md"}
    models.script(
        Reply("Let me see", [("look", {"n": 1}), ("look", {"n": 0}), ("pay", {})]), Reply("ok"), Reply("Bye")
    )
    cases = [case("a", "ok", "looks", script=["Hi", "Thanks"], tools={"pay": {"output": "paid"}})]
    bot = bench(FUNCTIONS, cases, checks=[calls("looks", "look", 2)], tools=TOOLS, agent=agent)
    summary = bot.run()
    said = bot.transcript(summary)
    assert summary["passed"] == 1
    assert said[0] == ("system", "Be brief.")
    assert [text[:17] for kind, text in said if kind == "result"] == ['{"n":1}', "ZeroDivisionError", "paid"]
    last = models.requests[-1]
    assert (last.system, last.tools, "paid" in last.text) == ("Be brief.", ["look", "pay"], True)
    assert not (tmp_path / "paid").exists()


def test_an_endpoint_that_fails_is_infra_and_its_key_is_never_shown(bench, models, monkeypatch):
    replies = {
        "down": Reply(f"no {KEY}", status=500),
        "html": Reply(raw="<html>"),
        "hangs": HANG,
        "loops": Reply(tool_calls=[("pay", {})]),
        "cut": Reply("o", stop="max_tokens"),
    }
    models.respond = lambda asked: replies[asked.messages[0]["content"]]
    agent = {"url": f"{models.url}/v1/chat/completions", "model": "m", "api_key_env": "SHOP_KEY"}
    versions = [{"version_id": "gone", "agent": {"url": f"http://127.0.0.1:{free_port()}/v1"}}]
    simulation = {"tool_configs": {"pay": {"output": 1}}}
    agent |= {"timeout": 1, "max_tool_steps": 2}
    bot = bench("", [case(name) for name in replies], simulation, agent=agent, versions=versions)
    with pytest.raises(BadInput, match="SHOP_KEY is not set"):
        bot.start()
    monkeypatch.setenv("SHOP_KEY", KEY)
    summary = bot.run()
    causes = ("HTTP 500", "not answer with a chat completion", "within 1 s", "over 2 tool calls", "cut off")
    assert all(cause in reason for cause, reason in zip(causes, reasons(summary).values(), strict=True))
    assert (summary["infra"], summary["pass_rate"], summary["pass_hat_k"]) == (5, None, [])
    assert KEY not in json.dumps(summary)
    assert "gave no answer" in reasons(bot.run(version_id="gone"))["down"]


def test_a_live_tool_of_a_model_needs_a_function(bench):
    cases = [case("a", tools={"pay": {"live": True}})]
    bot = bench("", cases, tools=[{"tool_id": "pay"}], agent={"model": "claude-haiku-4-5"})
    with pytest.raises(BadInput, match="give the tool a `python` function"):
        bot.start()


@pytest.mark.parametrize("name", ["agent", "workforce"])
def test_the_examples_that_need_no_key(app, capsys, name):
    code, out, _ = run_main(capsys, "run", "--config", EXAMPLES / name / "evals.yaml", "--url", app.url)
    assert (code, "Pass rate 100.0%" in out) == (0, True)


def test_the_langgraph_example(app, models, capsys, monkeypatch):
    monkeypatch.setenv("AGENT_MODEL", "scripted")
    models.script(
        Reply("Which order?"),
        Reply(tool_calls=[("get_order", {"order_id": "A7"})]),
        Reply(tool_calls=[("issue_refund", {"order_id": "A7", "amount": 20})]),
        Reply("Refunded."),
    )
    config = EXAMPLES / "langgraph_agent" / "evals.yaml"
    code, out, _ = run_main(capsys, "run", "--config", config, "--url", app.url, "--json")
    assert code == 0, out
    run = app.call("get_eval_run", eval_run_id=json.loads(out)["cases"][0]["rules"][0]["eval_run_id"])
    assert (
        " ".join(part["kind"] for part in run["transcript"])
        == "user reply user call result call result reply"
    )
    assert "delivered" in models.requests[-1].text
    assert "refunded" in models.requests[-1].text
