"""The judge stage on a backlog of 6 KB conversations with five criteria, against a judge that takes 2 s."""

import statistics
import tempfile
import time
from pathlib import Path

import httpx2
import psutil

from benchmarks import traffic
from benchmarks.report import Figure
from benchmarks.worker import clustered, generated, totals
from evalstream.settings import Settings
from tests.faults.sites import Embedded, Site, cpu
from tests.support.app import judged, until
from tests.support.model_server import environment, model_server_process

CONVERSATIONS = 4_000
LATENCY = 2.0
ALLOWED = Settings().judge_concurrency
CRITERIA = [
    'The agent says "Thank you"',
    'It never says "I guarantee"',
    'It gives a ticket that starts with "TK-"',
    "It answers what the customer asked",
    "It states only what its tools returned",
]


def _run(site: Site, what: str, model: str, apart: list[psutil.Process]) -> list[Figure]:
    """Both stages are in the process, so the sampling of each conversation is counted too."""
    checks = [judged(f"criterion_{number}", criterion) for number, criterion in enumerate(CRITERIA)]
    dashboard = {"config_id": "production", "check_ids": [check["check_id"] for check in checks]}
    resource = {"resource_id": traffic.RESOURCE_ID, "checks": checks, "dashboards": [dashboard]}
    site.call("apply_config", config={"resources": [resource]})
    first, *events = generated(CONVERSATIONS + 1)

    def judged_so_far() -> int:
        found = totals(site, traffic.RESOURCE_ID)
        return found["passed"] + found["failed"]

    site.deliver([first])  # It loads the SDK.
    until(judged_so_far)
    before, in_flight = (cpu(site.worker.process), cpu(*apart)), []
    site.deliver(events)
    with httpx2.Client() as http:
        # From the first answer until the backlog no longer fills the limit.
        while (seen := http.get(f"{model}/totals").json())["requests"] < CONVERSATIONS:
            if seen["answered"] > 1:
                in_flight.append(seen["in_flight"])
            time.sleep(0.037)
        until(lambda: time.sleep(0.5) or judged_so_far() == CONVERSATIONS + 1)
        assert http.get(f"{model}/totals").json()["answered"] == CONVERSATIONS + 1
    own, store = (
        1000 * (now - then) / CONVERSATIONS
        for now, then in zip((cpu(site.worker.process), cpu(*apart)), before, strict=True)
    )
    share = statistics.fmean(in_flight) / ALLOWED
    measured = f"{own + store:.1f} ms" + (f", of which {store:.1f} ms in the store" if apart else "")
    return [
        Figure(f"CPU for a judged conversation, {what}, store included", measured, "8 ms", own + store <= 8),
        Figure(f"Share of {ALLOWED} requests in flight, {what}", f"{share:.0%}", "90%", share >= 0.9),
    ]


def measure() -> list[Figure]:
    with model_server_process(LATENCY) as model, clustered(environment(model)) as site:
        figures = _run(site, "on Kafka", model, [psutil.Process(site.store.process.pid)])
    with (
        model_server_process(LATENCY) as model,
        tempfile.TemporaryDirectory() as folder,
        Embedded(Path(folder), environment(model)) as site,
    ):
        return figures + _run(site, "embedded", model, [])
