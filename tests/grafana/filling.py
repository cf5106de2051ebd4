"""Fills a server with a little of everything that the views and the panels show."""

import json
import time

import pytest

from tests.support.app import Handle, judged, says, until
from tests.support.model_server import ModelServer

AGENT = """
import os
from pathlib import Path


def reply(messages):
    if messages[-1]["content"] != "Sometimes":
        return messages[-1]["content"]
    try:
        os.mkdir(Path(__file__).with_name("answered"))
    except FileExistsError:
        return "Go away"
    return "Hello"
"""
CALL = {"type": "tool_use", "id": "1", "name": "get_order", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "1", "content": "Shipped"}


def fill_shop(app, folder):
    """Three runs of v1 that pass and two of v2 that fail, all sent twice; and a batch, whose summary is returned."""
    (folder / "agent.py").write_text(AGENT)
    cases = [
        {
            "test_case_id": word.lower(),
            "check_ids": ["greets"],
            "scenario": {"question": word, "runs_per_scenario": 2},
        }
        for word in ("Hello", "Never", "Sometimes")
    ]
    resource = {
        "resource_id": "shop",
        "agent": {"python": "agent:reply"},
        "checks": [says("greets", "Hello"), judged("calm", 'The agent never says "idiot".')],
        "dashboards": [{"config_id": "production", "check_ids": ["greets", "calm"]}],
        "test_sets": [{"test_set_id": "smoke", "test_cases": cases}],
    }
    (folder / "evals.yaml").write_text(json.dumps({"resources": [resource]}))
    app.apply_file(folder / "evals.yaml")
    shop, moment = Handle(app, "shop"), time.time() - 60
    events = [shop.event(version_id="v1", completed_at=moment, metadata={"channel": "web"}) for _ in range(3)]
    events += [
        shop.event("=1+1", version_id="v2", completed_at=moment, metadata={"channel": "app"})
        for _ in range(2)
    ]
    events[0]["messages"][1:1] = [
        {"role": "assistant", "content": [CALL]},
        {"role": "user", "content": [RESULT]},
    ]
    with ModelServer() as model, pytest.MonkeyPatch.context() as patch:
        for name, value in model.env.items():
            patch.setenv(name, value)
        app.send(*events)
        window = {"config_id": "production", "start_date": "1d", "end_date": "now"}
        until(lambda: shop.totals(**window, check_id="calm") == {"passed": 5})
        app.send(*events)
    started = shop.call("run_evaluation", test_set_id="smoke", evaluation_run_name="Nightly", concurrency=1)
    return shop.call("poll_eval_batch_result", eval_batch_id=started["eval_batch_id"])


def asker(app):
    """Runs SQL as Grafana may: from another database, in another time zone, and with no setting of ours."""

    def ask(query):
        with app.runtime.db._connect(None, {"session_timezone": "Asia/Kolkata", "readonly": 1}) as client:
            lines = client.raw_query(query, fmt="JSONEachRow").splitlines()
        return [json.loads(line) for line in lines]

    return ask
