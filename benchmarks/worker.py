"""A whole worker on Apache Kafka, beside an empty stock Faust agent that reads the same records.

Both are held while a backlog is written, and then drain it in turn, so start-up is left out. The store is
a process of its own, and its CPU time, merges included, is given apart.
"""

import copy
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import psutil
import yaml

from benchmarks import traffic
from benchmarks.report import Figure
from deploy.kafka.local import Broker
from evalstream.model.event import conversation_hash, is_sampled
from tests.faults.sites import Clustered, Site, as_bytes, cpu
from tests.support.app import until
from tests.support.kafka import Cluster

EVENTS = 25_000
RESOURCES = 1_000
AIRLINE = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass
class Rates:
    """Events per CPU-second."""

    stock: float
    worker: float
    with_store: float

    def figure(self, what: str, times: float | None = None) -> Figure:
        measured = (
            f"{self.worker:,.0f} events per CPU-second, {self.worker / self.stock:.1f}x an empty Faust agent"
            f" ({self.stock:,.0f}); with the store's CPU {self.with_store:,.0f}, {self.with_store / self.stock:.1f}x"
        )
        if times is None:
            return Figure(what, measured)
        return Figure(what, measured, f"{times:g}x, the worker alone", self.worker >= times * self.stock)


def shop(resource_id: str, sample_rate: float = 1.0) -> traffic.Json:
    resource = copy.deepcopy(traffic.CONFIG["resources"][0]) | {"resource_id": resource_id}
    resource["dashboards"][0]["sample_rate"] = sample_rate
    return resource


def generated(count: int, size: int = 6_000, format: str = "openai_chat") -> list[bytes]:
    return list(map(as_bytes, traffic.events(count, size, format)))


def readdressed(event: bytes, resource_id: str) -> bytes:
    return event.replace(b'"resource_id":"shop"', f'"resource_id":"{resource_id}"'.encode(), 1)


def totals(site: Site, resource_id: str, config_id: str = "production") -> traffic.Json:
    asked = {"resource_id": resource_id, "config_id": config_id, "start_date": "3d", "end_date": "now"}
    return site.call("get_performance_dashboard_timeseries", **asked)["totals"]


def verify(site: Site, resource_id: str, events: list[bytes], sample_rate: float = 1.0) -> None:
    """A figure counts only if the work was done, and done right."""
    decoded = map(msgspec.json.decode, events)
    fails = [
        bool(event["expected_failures"])
        for event in decoded
        if is_sampled(conversation_hash(event["conversation_id"]), sample_rate)
    ]
    found = totals(site, resource_id)
    assert (found["runs"], found["failed"]) == (len(fails), sum(fails)), found


@contextmanager
def clustered(env: dict[str, str] | None = None, **settings: object) -> Iterator[Clustered]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder, "kafka")) as broker,
        Clustered(Path(folder), Cluster(broker.address, broker), env, **settings) as site,
    ):
        yield site


def drain(site: Clustered, events: list[bytes]) -> tuple[float, float]:
    """The CPU seconds that the worker and the store take for a backlog of these events."""
    worker, store = site.worker.process, psutil.Process(site.store.process.pid)
    worker.suspend()
    site.deliver(events)
    before = cpu(worker), cpu(store)
    worker.resume()
    until(lambda: time.sleep(0.3) or not site.lag("sample"), 300)
    time.sleep(1)  # for the last merges
    return cpu(worker) - before[0], cpu(store) - before[1]


class Race:
    def __init__(self, site: Clustered, stock: psutil.Popen) -> None:
        self.site, self.stock, self.sent = site, stock, 0
        stock.suspend()

    def run(self, events: list[bytes]) -> Rates:
        """Give it whole hundreds."""
        worker, store = drain(self.site, events)
        self.sent += len(events)
        before = cpu(self.stock)
        self.stock.resume()
        while int(self.stock.stdout.readline().split()[-1]) < self.sent:  # Faust prints a spinner too.
            pass
        self.stock.suspend()
        return Rates(*(len(events) / used for used in (cpu(self.stock) - before, worker, worker + store)))

    def of_shop(self, resource_id: str, events: list[bytes], sample_rate: float = 1.0) -> Rates:
        self.site.call("apply_config", config={"resources": [shop(resource_id, sample_rate)]})
        rates = self.run([readdressed(event, resource_id) for event in events])
        verify(self.site, resource_id, events, sample_rate)
        return rates

    def of_airline(self) -> Rates:
        self.site.call("apply_config", config=yaml.safe_load((AIRLINE / "airline.evals.yaml").read_text()))
        real = list(map(msgspec.json.decode, (AIRLINE / "airline.events.jsonl").read_bytes().splitlines()))
        return self.run([as_bytes(real[n % len(real)] | {"conversation_id": n}) for n in range(EVENTS // 5)])

    def of_many_resources(self, events: list[bytes]) -> Rates:
        """Each has ten checks, five of them on its dashboard, and the traffic is spread over all."""
        resources = [shop(f"shop-{number}") for number in range(RESOURCES)]
        for resource in resources:
            resource["checks"] += [c | {"check_id": f"{c['check_id']}_2"} for c in resource["checks"]]
        self.site.call("apply_config", config={"resources": resources})
        spread = [readdressed(event, f"shop-{n % RESOURCES}") for n, event in enumerate(events)]
        self.run(spread[-2 * RESOURCES :])  # Checks are compiled on first use.
        rates = self.run(spread)
        verify(self.site, "shop-7", events[7::RESOURCES])
        return rates


@contextmanager
def race() -> Iterator[Race]:
    with clustered(kafka_session_timeout=120) as site:
        script = Path(__file__).with_name("worker_stock.py")
        command = [sys.executable, "-P", script, site.kafka.address, site.settings["kafka_topic"]]
        with psutil.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=site.folder
        ) as stock:
            try:
                started = Race(site, stock)
                started.of_shop("warm-up", generated(1_000))
                yield started
            finally:
                stock.kill()


def measure() -> list[Figure]:
    usual = generated(EVENTS)
    with race() as both:
        whole = both.of_shop("whole", usual)
        figures = [
            whole.figure("Worker, 6 KB events, five checks, 100% sample", 1),
            both.of_shop("tenth", usual, 0.1).figure("The same at a 10% sample", 3),
            both.of_shop("small", generated(EVENTS, 1_000)).figure("1 KB events, 100%"),
            both.of_shop("large", generated(100, 1_000_000)).figure("1 MB events, 100%"),
        ]
        if AIRLINE.is_dir():
            figures.append(both.of_airline().figure("Recorded 15 KB events, seven checks, 100%"))
        spread = both.of_many_resources(usual)
        beside = both.of_shop("beside-many", usual)
    for rates, what in (
        (beside, f"6 KB events of one resource among {RESOURCES:,} with {10 * RESOURCES:,} checks"),
        (spread, f"6 KB events spread over all {RESOURCES:,}"),
    ):
        ratio = rates.worker / whole.worker
        figures.append(
            Figure(what, f"{ratio:.2f} of the rate with one resource", "no slower (0.9)", ratio >= 0.9)
        )
    return figures
