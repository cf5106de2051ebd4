"""Whole installations, as real processes: what the fault tests and the pipeline's benchmarks run on."""

import time
from contextlib import ExitStack

import httpx2
import msgspec
from prometheus_client.parser import text_string_to_metric_families

from evalstream.errors import RetryLater
from tests.support.app import Process, Server, command, until
from tests.support.clickhouse_http import ClickHouseHttp


def as_bytes(event):
    return event if isinstance(event, bytes) else msgspec.json.encode(event)


def cpu(*processes):
    """Seconds so far, of all their threads."""
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def metric(process, name, **labels):
    """The sum of the series that have those labels."""
    lines = httpx2.get(f"{process.url}/metrics", verify=False, timeout=60).text.splitlines()
    families = text_string_to_metric_families("\n".join(line for line in lines if line.startswith(name)))
    samples = [sample for family in families for sample in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


class Site(Server):
    """Calls go to `server`. `workers` run the stages, and `worker` is the first. `env` has a model's variables."""

    def __init__(self, folder, env=None, **settings):
        self.folder = folder
        self.env = env or {}
        self.workers = []
        self.settings = settings
        self._stack = ExitStack()

    def __enter__(self):
        with self._stack:
            self._start()
            self.connect(self.server.url)
            self._stack.callback(self.connection.close)
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _process(self, name, *arguments):
        process = Process(self.folder / f"{name}.log", *arguments, **self.settings)
        process._env |= self.env
        self._stack.push(process.start(wait=False))
        return process


class Embedded(Site):
    def __init__(self, folder, env=None, data_dir=None, **settings):
        super().__init__(folder, env, data_dir=data_dir or folder / "data", **settings)

    def _start(self):
        self.server = self.worker = self._process("server", "serve")
        self.workers.append(self.server)
        until(self.server.healthy)

    def deliver(self, events, seconds=180):
        """As a sender should: the same again, until it is accepted."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self.send(*map(as_bytes, events))
            except RetryLater:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def drained(self):
        return True


class Clustered(Site):
    """A server and workers, on Kafka and on ClickHouse over HTTP."""

    def __init__(self, folder, kafka, env=None, **settings):
        super().__init__(folder, env, **kafka.new_settings() | settings)
        self.kafka = kafka

    def _start(self):
        self.store = self._stack.enter_context(ClickHouseHttp(self.folder / "store"))
        self.settings["clickhouse"] = self.store.url
        self.server, self.worker = self._process("server", "serve"), self.add_worker()
        until(lambda: self.server.healthy() and self.worker.healthy(), 120)

    def add_worker(self, role="all"):
        self.workers.append(self._process(f"worker-{len(self.workers)}", "worker", "--role", role))
        return self.workers[-1]

    def deliver(self, events):
        self.kafka.send(self.settings["kafka_topic"], map(as_bytes, events))

    def apply_file(self, path):
        """As a local command does, so the file may name code."""
        done = command("apply", path, "--clickhouse", self.store.url)
        assert done.returncode == 0, done.stderr

    def lag(self, stage):
        topic = self.settings["kafka_topic" if stage == "sample" else "kafka_judge_topic"]
        return self.kafka.lag(f"{self.settings['kafka_group']}-{stage}", topic)

    def drained(self):
        return not self.lag("sample") and not self.lag("judge")
