"""An agent's folder, applied to the test's server."""

import itertools
from textwrap import dedent

from evalstream.catalog.yaml_text import dump
from tests.support.app import Handle, says

_numbers = itertools.count()


def case(test_case_id, *check_ids, tools=None, runs=1, **scenario):
    """By default it asks its own id, and has the check `ok`."""
    return {
        "test_case_id": test_case_id,
        "scenario": (scenario or {"question": test_case_id}) | {"runs_per_scenario": runs},
        "check_ids": list(check_ids or ["ok"]),
        "tool_simulation_config": tools and {"tool_configs": tools},
    }


def calls(check_id, tool_id, count, **more):
    config = {"type": "tool_usage", "tool_id": tool_id, "operator": "exactly", "count": count}
    return {"check_id": check_id, "check_config": config | more}


def reasons(summary):
    return {found["test_case_id"]: found["rules"][0]["reason"] for found in summary["cases"]}


class Bench(Handle):
    """The code is `bot.py`, and the agent its `reply`. The cases are in the set `main`."""

    def __init__(self, app, folder, code, cases, simulation=None, checks=(), resource_type="agent", **fields):
        super().__init__(app, f"bot{next(_numbers)}", resource_type)
        self.folder, self.config = folder, folder / "evals.yaml"
        self.fields = {
            "agent": {"python": "bot:reply"},
            "checks": [says("ok", "ok"), *checks],
            "test_sets": [{"test_set_id": "main", "test_cases": cases, "tool_simulation_config": simulation}],
        } | fields
        self.write_code(code)
        app.apply_file(self.write_config(folder))

    def write_code(self, code, folder=None):
        (folder or self.folder).joinpath("bot.py").write_text("import evalstream\n" + dedent(code))

    def write_config(self, folder, **changed):
        (folder / "evals.yaml").write_text(dump({"resources": [self.names | self.fields | changed]}))
        return folder / "evals.yaml"

    def start(self, **how):
        chosen = {} if "scenario_ids" in how else {"test_set_id": "main"}
        return self.call("run_evaluation", **chosen | how)["eval_batch_id"]

    def run(self, **how):
        return self.call("poll_eval_batch_result", eval_batch_id=self.start(**how))

    def runs_of(self, summary):
        return self.call("list_eval_runs", eval_batch_id=summary["eval_batch_id"], page_size=500)["runs"]

    def transcript(self, summary, number=0):
        """As (kind, text), with the tool's name before a call's arguments."""
        parts = self.call("get_eval_run", eval_run_id=self.runs_of(summary)[number]["eval_run_id"])[
            "transcript"
        ]
        return [(p["kind"], f"{p['tool']} {p['text']}" if p["kind"] == "call" else p["text"]) for p in parts]
