"""Batches, from `run_evaluation` to their last stored run: against the ideal time, and the runner's own cost."""

import asyncio
import math
import os
import resource
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import uvloop

from benchmarks.report import Figure
from evalstream.catalog.yaml_text import dump
from evalstream.operations import OPERATIONS
from evalstream.runtime import Runtime
from evalstream.settings import Settings
from tests.support.model_server import environment, model_server_process

LATENCY = 0.2
RUNS = 200
REPEATS = 10
MODEL = "claude-haiku-5-5"
CODE = """
import json, os, urllib.request
import evalstream

@evalstream.tool
def look(order_id): raise AssertionError

def deterministic(messages):
    return f"OK, it is {look('A1')['status']}."

def asks_a_model(messages):
    body = json.dumps({"model": "scripted", "max_completion_tokens": 9, "messages": messages}).encode()
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
    with urllib.request.urlopen(request) as answer:
        return json.load(answer)["choices"][0]["message"]["content"]
"""
CHECKS = [
    {"check_id": "answers", "check_config": {"type": "string_contains", "value": "OK"}},
    {
        "check_id": "looks",
        "check_config": {"type": "tool_usage", "tool_id": "look", "operator": "at_most", "count": 1},
    },
]


def _cpu() -> float:
    """With that of the agent's processes."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


async def _batch(
    runtime: Runtime, agent: dict[str, str], scenario: dict[str, Any], runs: int, concurrency: int
) -> tuple[float, float]:
    """Seconds by the clock, and of CPU."""
    folder = runtime.settings.data_dir
    case = {"scenario": scenario | {"runs_per_scenario": REPEATS}, "check_ids": ["answers", "looks"]}
    test_set = {
        "test_set_id": "all",
        "tool_simulation_config": {"tool_configs": {"look": {"output": {"status": "shipped"}}}},
        "test_cases": [case | {"test_case_id": f"case{n}"} for n in range(runs // REPEATS)],
    }
    bot = {"resource_id": "bot", "agent": agent, "checks": CHECKS, "test_sets": [test_set]}
    (folder / "bot.py").write_text(CODE)
    (folder / "evals.yaml").write_text(dump({"resources": [bot]}))
    await OPERATIONS["apply_file"].run(runtime, {"path": folder / "evals.yaml", "prune": True})
    started, cpu = time.perf_counter(), _cpu()
    asked = {"resource_id": "bot", "test_set_id": "all", "concurrency": concurrency}
    batch = await OPERATIONS["run_evaluation"].run(runtime, asked)
    await asyncio.gather(*runtime.jobs)
    taken = time.perf_counter() - started, _cpu() - cpu
    if (ended := runtime.batches.get(batch.eval_batch_id)).passed != runs:
        raise RuntimeError(f"not every run passed: {runtime.batches.summary(ended).cases[0]}")
    return taken


async def _measure(folder: Path) -> list[Figure]:
    runtime, figures = Runtime(Settings(data_dir=folder)), []
    try:
        # The first request imports the SDK, which a server does once.
        await _batch(runtime, {"model": MODEL}, {"question": "Hi"}, REPEATS, REPEATS)
        for what, agent, scenario, requests, concurrency in (
            (
                "a Python agent and a script",
                {"python": "bot:asks_a_model"},
                {"script": ["a", "b", "c"]},
                3,
                8,
            ),
            (
                "a model and a simulated user",
                {"model": MODEL},
                {"prompt": "A customer.", "max_turns": 3},
                6,
                40,
            ),
        ):
            seconds, _ = await _batch(runtime, agent, scenario, RUNS, concurrency)
            ratio = seconds / (math.ceil(RUNS / concurrency) * requests * LATENCY)
            what = f"{RUNS} three-turn runs with a 200 ms model, {concurrency} at a time: {what}"
            figures.append(Figure(what, f"{seconds:.1f} s, {ratio:.2f} x the ideal", "1.2 x", ratio <= 1.2))
        for runs in (1000, 10_000):
            _, cpu = await _batch(runtime, {"python": "bot:deterministic"}, {"question": "Hi"}, runs, 8)
            what = f"CPU for a deterministic run with a tool call, processes and store included, of {runs:,}"
            figures.append(Figure(what, f"{cpu / runs * 1000:.2f} ms", "2 ms", cpu / runs < 0.002))
    finally:
        await runtime.close()
    return figures


def measure() -> list[Figure]:
    with (
        tempfile.TemporaryDirectory() as folder,
        model_server_process(LATENCY) as url,
        patch.dict(os.environ, environment(url)),
    ):
        return uvloop.run(_measure(Path(folder)))
