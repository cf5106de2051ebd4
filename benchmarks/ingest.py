"""`POST /v1/events` on the embedded server: its rate beside a worker's, its memory, and how soon events show."""

import asyncio
import io
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import aiohttp

from benchmarks import traffic
from benchmarks.report import Figure
from benchmarks.worker import clustered, drain, generated, readdressed, shop, totals, verify
from tests.faults.sites import Embedded, Site, cpu
from tests.support.app import until

EVENTS = 20_000
SINGLE_EVENTS = 10_000
BACKLOG = 200_000
PROBES = 200


async def _post(url: str, bodies: Iterable[bytes], clients: int) -> int:
    """Returns how often the server said 429, after which a client waits as told and sends the same again."""
    queue, refused = iter(bodies), 0

    async def client(session: aiohttp.ClientSession) -> None:
        nonlocal refused
        for body in queue:
            while True:
                async with session.post(f"{url}/v1/events", data=io.BytesIO(body)) as response:
                    if response.status != 429:
                        assert (response.status, (await response.json())["rejected"]) == (202, 0)
                        break
                refused += 1
                await asyncio.sleep(1)

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=clients)) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return refused


def _batches(events: list[bytes], size: int) -> Iterator[bytes]:
    return (b"\n".join(events[start : start + size]) for start in range(0, len(events), size))


def _rates(site: Embedded, name: str, events: list[bytes], size: int, clients: int) -> tuple[float, float]:
    """Events per CPU-second of the server, store included, and per second."""
    site.call("apply_config", config={"resources": [shop(name)]})
    bodies = list(_batches([readdressed(event, name) for event in events], size))
    before, started = cpu(site.server.process), time.monotonic()
    asyncio.run(_post(site.url, bodies, clients))
    seconds = time.monotonic() - started
    time.sleep(1)  # for the last merges
    used = cpu(site.server.process) - before
    verify(site, name, events)
    return len(events) / used, len(events) / seconds


def _backlog(site: Embedded, events: list[bytes]) -> Figure:
    site.call("apply_config", config={"resources": [shop("backlog")]})
    own = [readdressed(event, "backlog") for event in events]
    bodies = (
        body.replace(b'"conversation_id":"c-0-', b'"conversation_id":"c-%d-' % turn)
        for turn in range(BACKLOG // len(own))
        for body in _batches(own, 1_000)
    )
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(asyncio.run, _post(site.url, bodies, clients=32))
        while not sending.done():
            peak = max(peak, site.server.process.memory_info().rss)
            time.sleep(0.02)
    refused = sending.result()
    assert totals(site, "backlog")["runs"] == BACKLOG
    what = f"Embedded server's peak memory, {BACKLOG:,} events of 6 KB pushed by 32 clients"
    return Figure(what, f"{peak / 1e6:,.0f} MB; {refused:,} answers of 429", "under 1 GB", peak < 1e9)


def _delay(site: Site, what: str, send: Callable[[list[bytes]], object], events: list[bytes]) -> Figure:
    """Each probe is a conversation among 500 others a second, timed until a query counts it."""
    site.call("apply_config", config={"resources": [shop("probe"), shop("others")]})
    probes = [readdressed(event, "probe") for event in events[:PROBES]]
    others, sent, seen = [readdressed(event, "others") for event in events], [], []

    def flow() -> None:
        random = Random(0)
        for number, probe in enumerate(probes):
            sent.append(time.monotonic())
            send([probe, *others[50 * number : 50 * number + 50]])
            time.sleep(max(0, sent[-1] + random.uniform(0, 0.2) - time.monotonic()))

    def all_seen() -> bool:
        count = totals(site, "probe")["runs"]
        seen.extend([time.monotonic()] * (count - len(seen)))
        return count == PROBES

    with ThreadPoolExecutor(1) as pool:
        flowing = pool.submit(flow)
        until(all_seen, 120)
        flowing.result()
    cuts = statistics.quantiles([end - start for start, end in zip(sent, seen, strict=True)], n=100)
    measured = f"p99 {cuts[98]:.2f} s, median {cuts[49]:.2f} s"
    return Figure(
        f"From sending an event to a query that counts it, {what}", measured, "p99 2 s", cuts[98] <= 2
    )


def measure() -> list[Figure]:
    events = generated(EVENTS)
    with clustered(kafka_session_timeout=120) as site:
        site.call("apply_config", config={"resources": [shop(traffic.RESOURCE_ID)]})
        drain(site, events[:1_000])
        worker = EVENTS / sum(drain(site, events))
        producer = site.kafka.producer(**{"linger.ms": 0})

        def produce(some: list[bytes]) -> None:
            # The probes share a partition, so that they are counted in the order in which they were sent.
            for number, event in enumerate(some):
                producer.produce(site.settings["kafka_topic"], event, partition=number % 4)
            producer.flush(60)

        through_kafka = _delay(site, "through Kafka", produce, events)
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as site:
        _rates(site, "warm-up", events[:1_000], 500, 1)
        batched, batched_wall = _rates(site, "batched", events, 500, 4)
        single, single_wall = _rates(site, "single", events[:SINGLE_EVENTS], 1, 64)
        beside = f"{batched / worker:.2f} of a worker and its store ({worker:,.0f})"
        return [
            Figure(
                "POST /v1/events, 6 KB events in batches of 500, store included",
                f"{batched:,.0f} events per CPU-second, {beside}; {batched_wall:,.0f} a second",
                "0.5",
                2 * batched >= worker,
            ),
            Figure(
                "The same, single events from 64 clients",
                f"{single:,.0f} events per CPU-second, {single / worker:.2f} of it; {single_wall:,.0f} a second",
            ),
            _delay(site, "embedded", site.deliver, events),
            through_kafka,
            _backlog(site, events),
        ]
