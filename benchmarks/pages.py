"""How long each page takes to answer over HTTP from `evalstream serve`, with a million runs stored."""

import html
import json
import re
import tempfile
from pathlib import Path

import httpx2

from benchmarks import stored_runs
from benchmarks.queries import CHECK, timed
from benchmarks.report import Figure
from benchmarks.traffic import CHECKS, RESOURCE_ID, events
from evalstream.model.time import now, to_datetime
from tests.support.app import Process

RUNS = 1_000_000
CASES, REPEATS = 50, 4
LIMIT_MS = 200
_TIMES = 15
_RESOURCE = f"resource_type=agent&resource_id={RESOURCE_ID}"
DASHBOARD = f"/dashboard?{_RESOURCE}&config_id=production"


def _config(folder: Path) -> Path:
    """Adds an agent and a test set to the stored resource."""
    scenario = {"question": "Where is my order?", "runs_per_scenario": REPEATS}
    cases = [{"test_case_id": f"c{n}", "scenario": scenario, "check_ids": list(CHECKS)} for n in range(CASES)]
    added = {"agent": {"python": "agent:reply"}, "test_sets": [{"test_set_id": "all", "test_cases": cases}]}
    (folder / "agent.py").write_text("async def reply(messages):\n    return 'On its way.'\n")
    (folder / "evals.yaml").write_text(json.dumps({"resources": [{"resource_id": RESOURCE_ID, **added}]}))
    return folder / "evals.yaml"


def _runs(server: Process) -> dict[str, str]:
    """The stored runs have no transcripts, so two that have go through the pipeline."""
    usual = next(iter(events(1))) | {"completed_at": to_datetime(now()).isoformat(), "conversation_id": "run"}
    long = usual | {"messages": (usual["messages"] * 2000)[:2000], "conversation_id": "run of 2,000 messages"}
    server.send(usual, long)
    asked = {"resource_id": RESOURCE_ID, "config_id": "production", "start_date": "1h", "end_date": "now"}
    runs = server.call("list_performance_dashboard_runs", **asked, page_size=2)["runs"]
    return {run["conversation_id"]: run["url"] for run in runs}


def _batch(server: Process) -> str:
    started = server.call("run_evaluation", resource_id=RESOURCE_ID, test_set_id="all")
    while not server.call("poll_eval_batch_result", eval_batch_id=started["eval_batch_id"])["is_terminal"]:
        pass
    return started["url"]


def _pages(server: Process, browser: httpx2.Client) -> dict[str, str]:
    failed = browser.get(f"{DASHBOARD}&start_date=31d&failed_only=true&check_id={CHECK}")
    return {
        "overview": "/",
        **{f"dashboard of {span}": f"{DASHBOARD}&start_date={span}" for span in ("1h", "24h", "7d", "31d")},
        "second page of a check's failures in 31d": html.unescape(
            re.findall(r'rel="next" href="\.([^"#]+)', failed.text)[0]
        ),
        **_runs(server),
        f"batch of {CASES * REPEATS} runs": _batch(server),
        "check library": f"/resource?{_RESOURCE}",
        "test sets": f"/resource/tests?{_RESOURCE}",
        "versions": f"/resource/versions?{_RESOURCE}",
    }


def _figure(server: Process, browser: httpx2.Client, what: str, address: str) -> Figure:
    before = sum(server.process.cpu_times()[:2])
    took = 1000 * timed(lambda: browser.get(address).raise_for_status(), _TIMES)[0]
    cpu = 1000 * (sum(server.process.cpu_times()[:2]) - before) / _TIMES
    measured = f"{took:.0f} ms ({cpu:.0f} ms of CPU)"
    return Figure(f"Page with {RUNS:,} runs stored: {what}", measured, f"{LIMIT_MS} ms", took < LIMIT_MS)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stored_runs.fill(folder / "data", RUNS)
        arguments = "serve", "--data-dir", folder / "data", "--config", _config(folder)
        with Process(folder / "log", *arguments) as server, httpx2.Client(base_url=server.url) as browser:
            return [_figure(server, browser, *page) for page in _pages(server, browser).items()]
