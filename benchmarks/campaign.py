"""A seeded campaign of faults under load, which ends by comparing every stored verdict with `score`.

The seed fixes the events, the order of the faults and their lengths. Where each lands is up to the machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from random import Random

import msgspec
import yaml

from benchmarks import campaign_faults, traffic
from benchmarks.campaign_faults import Fault, PoorJudge
from benchmarks.report import Figure
from benchmarks.worker import shop, totals
from deploy.kafka.local import Broker
from evalstream.model.event import conversation_hash, is_sampled
from tests.faults.sites import Clustered, Embedded, Site, as_bytes
from tests.support.app import judged, until
from tests.support.kafka import Cluster
from tests.support.model_server import ModelServer

EVENTS = 200_000
EVENT_BYTES = 3_000
JUDGED = [judged("polite", 'The agent says "Thank you"'), judged("modest", 'It never says "I guarantee"')]

# By dashboard and conversation: a digest of each check's verdict, reason and cited messages.
Verdicts = dict[tuple[str, str], int]


@dataclass
class Outcome:
    faults: Counter[str]
    runs: int
    judged: int
    paid_twice: int
    differences: dict[str, int]

    def figure(self, what: str) -> Figure:
        found = ", ".join(f"{count} {kind}" for kind, count in self.differences.items())
        faults = ", ".join(f"{name} x{count}" for name, count in sorted(self.faults.items()))
        paid = f"{self.paid_twice:,} of {self.judged:,} judge requests paid twice"
        measured = f"{self.runs:,} runs: {found}; {paid}"
        return Figure(f"{what} ({faults})", measured, "no difference", not any(self.differences.values()))


class Campaign:
    """Making one writes the events, in all five formats, and has `score` say what each should come to."""

    def __init__(
        self,
        folder: Path,
        count: int,
        judged_share: float,
        rounds: int,
        leave_out: Collection[str] = (),
        seed: int = 0,
    ) -> None:
        self._folder, self._count, self._rounds, self._seed = folder, count, rounds, seed
        self._leave_out = leave_out
        self._resource = shop(traffic.RESOURCE_ID)
        self._events, sample = folder / "events.jsonl", folder / "sample.jsonl"
        each = count // len(traffic.FORMATS)
        kinds = [traffic.events(each, EVENT_BYTES, f, 10 * seed + n) for n, f in enumerate(traffic.FORMATS)]
        with self._events.open("wb") as everything, sample.open("wb") as sampled:
            for event in chain.from_iterable(zip(*kinds, strict=True)):
                everything.write(line := as_bytes(event) + b"\n")
                if is_sampled(conversation_hash(event["conversation_id"]), judged_share):
                    sampled.write(line)
        checks = self._resource["checks"]
        self._expected = self._score("production", self._events, checks)
        self._expected |= self._score("judged", sample, [checks[0], *JUDGED])
        ids = [check["check_id"] for check in (checks[0], *JUDGED)]
        self._resource["dashboards"] += [
            {"config_id": "judged", "sample_rate": judged_share, "check_ids": ids}
        ]
        self._resource["checks"] += JUDGED

    def on_kafka(self, kafka: Cluster, workers: int) -> Outcome:
        random = Random(self._seed)
        with ModelServer(record=False) as model, Clustered(self._folder, kafka, model.env) as site:
            for _ in range(workers - 1):
                site.add_worker()
            return self._run(
                site, campaign_faults.of_cluster(site, random), PoorJudge(model, Random(self._seed))
            )

    def embedded(self) -> Outcome:
        with (
            ModelServer(record=False) as model,
            campaign_faults.small_disk(self._folder / "disk", 400 + self._count // 100) as disk,
            Embedded(self._folder, model.env, data_dir=disk) as site,
        ):
            return self._run(
                site, campaign_faults.of_embedded(site, disk), PoorJudge(model, Random(self._seed))
            )

    def _run(self, site: Site, faults: dict[str, Fault], judge: PoorJudge) -> Outcome:
        random = Random(self._seed)
        site.call("apply_config", config={"resources": [self._resource]})
        faults |= {"the judge down": judge.outage}
        names = [name for name in faults if name not in self._leave_out]
        order = [name for _ in range(self._rounds) for name in random.sample(names, len(names))]
        with self._events.open("rb") as lines, ThreadPoolExecutor(1) as sender:
            for number, name in enumerate(order):
                until(lambda: all(worker.healthy() for worker in site.workers), 120)
                share = [line.rstrip() for line in islice(lines, -(-self._count // len(order)))]
                share += [campaign_faults.INVALID % number, *random.sample(share, len(share) // 20)]
                sending = sender.submit(_trickle, site, share)
                time.sleep(random.uniform(0.5, 1))
                faults[name](random.uniform(0.5, 1.5) * self._rounds)
                sending.result()
        until(lambda: all(worker.healthy() for worker in site.workers) and site.drained(), 200)
        until(lambda: not totals(site, traffic.RESOURCE_ID, "judged")["pending"], 200)
        asked = sum(config_id == "judged" for config_id, _ in self._expected)
        differences = self._compare(site, invalid=len(order))
        return Outcome(Counter(order), len(self._expected), asked, judge.paid - asked, differences)

    def _compare(self, site: Site, invalid: int) -> dict[str, int]:
        stored: Verdicts = {}
        doubled = miscounted = 0
        for config_id in ("production", "judged"):
            verdicts: Counter[str] = Counter()
            for run in _stored(site, config_id):
                doubled += (config_id, run["conversation_id"]) in stored
                stored[config_id, run["conversation_id"]] = _digest(run)
                verdicts[run["verdict"]] += 1
                if _digest(run) != self._expected.get((config_id, run["conversation_id"])):
                    print("Not what `score` gave:", run, file=sys.stderr)
            counted = totals(site, traffic.RESOURCE_ID, config_id)
            miscounted += abs(counted["runs"] - verdicts.total()) + abs(counted["failed"] - verdicts["FAIL"])
        return {
            "lost": len(self._expected.keys() - stored.keys()),
            "doubled": doubled,
            "wrong": sum(self._expected.get(key) != digest for key, digest in stored.items()),
            "miscounted": miscounted + abs(site.call("list_dead_letters")["total"] - invalid),
        }

    def _score(self, config_id: str, events: Path, checks: list[traffic.Json]) -> Verdicts:
        config = self._folder / f"{config_id}.yaml"
        config.write_text(
            yaml.safe_dump({"resources": [{"resource_id": traffic.RESOURCE_ID, "checks": checks}]})
        )
        command = [sys.executable, "-m", "evalstream", "score", events, "--config", config, "--json"]
        with (
            ModelServer(record=False) as model,
            subprocess.Popen(
                command, env=os.environ | model.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            ) as score,
        ):
            runs = map(msgspec.json.decode, score.stdout)
            verdicts = {(config_id, run["conversation_id"]): _digest(run) for run in runs}
        assert score.returncode == 1, "some of these events were made to fail"
        return verdicts


def _digest(run: traffic.Json) -> int:
    results = run["result"]["rule_results"]
    return hash(
        (run["verdict"], *((r["check_id"], r["verdict"], r["reason"], *r["cited_messages"]) for r in results))
    )


def _trickle(site: Site, events: list[bytes]) -> None:
    """Over two seconds or more, so that events are under way before, during and after the fault."""
    step = -(-len(events) // 10)
    for start in range(0, len(events), step):
        site.deliver(events[start : start + step])
        time.sleep(0.2)


def _stored(site: Site, config_id: str) -> Iterator[traffic.Json]:
    asked = {
        "resource_id": traffic.RESOURCE_ID,
        "config_id": config_id,
        "start_date": "3d",
        "end_date": "now",
    }
    cursor = None
    while True:
        page = site.call("list_performance_dashboard_runs", **asked, page_size=500, cursor=cursor)
        yield from page["runs"]
        if not (cursor := page["next_cursor"]):
            return


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        campaign = Campaign(Path(folder), EVENTS, judged_share=0.03, rounds=2)
        with Broker(Path(folder, "kafka")) as broker:
            on_kafka = campaign.on_kafka(Cluster(broker.address, broker), workers=3)
        return [
            on_kafka.figure(f"{EVENTS:,} events on Apache Kafka, three workers"),
            campaign.embedded().figure(f"{EVENTS:,} events on the embedded server"),
        ]
