"""Against real recorded conversations."""

import json

import yaml

from tests.scenarios.benches import case

REPLAY = """
import json
recorded = json.load(open("recorded.json"))
def reply(messages, context):
    turns = recorded[context.test_case_id][context.repeat - 1]
    return turns[sum(message["role"] == "user" for message in messages) - 1]
"""


def events(shared_data):
    return [json.loads(line) for line in (shared_data / "airline.events.jsonl").read_text().splitlines()]


def test_replaying_the_airline_outcomes_gives_the_published_pass_hat_k(bench, shared_data, tmp_path):
    trials = {}
    for event in events(shared_data):
        facts = event["metadata"]
        trials.setdefault(f"task{facts['task_id']}", []).append(["ok" if facts["solved"] else "no"])
    (tmp_path / "recorded.json").write_text(json.dumps(trials))
    summary = bench(REPLAY, [case(task, runs=4) for task in trials]).run()
    assert (summary["tasks_evaluated"], summary["total_runs"]) == (50, 200)
    assert [round(chance, 3) for chance in summary["pass_hat_k"]] == [0.420, 0.273, 0.220, 0.200]
    assert summary["flaky_cases"] == [
        task for task, runs in trials.items() if ["ok"] in runs and ["no"] in runs
    ]


def test_a_transcript_gets_the_same_verdicts_in_a_scenario_as_in_production(bench, shared_data, tmp_path):
    checks = yaml.safe_load((shared_data / "airline.evals.yaml").read_text())["resources"][0]["checks"]
    check_ids, recorded, cases, tools = [check["check_id"] for check in checks], {}, [], set()
    chosen = events(shared_data)
    for event in chosen:
        script, turns = [], []
        for message in event["messages"]:
            tools |= {call["function"]["name"] for call in message.get("tool_calls") or ()}
            if message["role"] == "user":
                script.append(message["content"])
                turns.append([])
            elif turns:
                turns[-1].append(message)
        recorded[event["conversation_id"]] = [turns]
        cases.append(case(event["conversation_id"], *check_ids, script=script))
    (tmp_path / "recorded.json").write_text(json.dumps(recorded))
    declared = [{"tool_id": name, "read_only": True} for name in tools]
    bot = bench(
        REPLAY,
        cases,
        checks=checks,
        tools=declared,
        dashboards=[{"config_id": "live", "check_ids": check_ids}],
    )
    bot.server.send(*(event | bot.names for event in chosen))

    def verdicts(runs, key):
        return {run[key]: [result["verdict"] for result in run["result"]["rule_results"]] for run in runs}

    summary = bot.run()
    assert verdicts(bot.runs_of(summary), "test_case_id") == verdicts(bot.runs(), "conversation_id")
    assert summary["failed"] == 132
