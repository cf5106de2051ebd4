"""The demo's steps. It is an ordinary client of the server: it applies YAML, sends events and asks."""

import asyncio
import signal
import time
from pathlib import Path
from random import Random
from typing import Any

from evalstream.cli.apply import apply_file
from evalstream.cli.production import show_investigation
from evalstream.client.connection import Connection, encode
from evalstream.client.delivery import BATCH_BYTES, BATCH_EVENTS, delivery
from evalstream.demo import traffic
from evalstream.errors import RetryLater
from evalstream.formats.records import in_batches
from evalstream.llm import Models
from evalstream.model.time import HOUR, now
from evalstream.runtime import Runtime
from evalstream.server import process
from evalstream.settings import Settings

FILES = Path(traffic.__file__).parent
_PATIENCE = 120.0
_LIVE_SECONDS = 10.0
_PRODUCTION = {"resource_id": "shop", "config_id": "production", "start_date": "31d", "end_date": "now"}


async def own_server(settings: Settings, once: bool) -> None:
    async def play(runtime: Runtime) -> None:
        await feed_server(
            runtime.settings.model_copy(update={"url": runtime.settings.own_url}), once, runtime.settings
        )
        signal.raise_signal(signal.SIGTERM)

    await process.serve(settings, beside=play)


async def feed_server(settings: Settings, once: bool, local: Settings | None = None) -> None:
    with Connection(settings) as connection:

        async def call(name: str, **arguments: Any) -> Any:
            return await asyncio.to_thread(connection.call, name, **arguments)

        # Only the data folder's socket takes the agent, which is code; another's server gets all the rest.
        with Connection(local or settings) as applying:
            await asyncio.to_thread(apply_file, applying, FILES / "evals.yaml")
        if problem := Models(settings).unusable(settings.judge_model):
            print(f"Judge checks are off: {problem}.")
        else:
            await call("apply_config", config=(FILES / "judged.yaml").read_text())
            print(
                "Judge checks are on for 1% of the traffic: some 70 short requests, a few cents; $1 a day at most."
            )
        # Whole hours, so that a second run on the same data sends the same events.
        events = list(traffic.month(now() // HOUR * HOUR))
        if not (await call("get_performance_dashboard_timeseries", **_PRODUCTION))["totals"]["runs"]:
            through = "Kafka" if settings.kafka else "the pipeline"
            print(
                f"Sending {len(events):,} generated conversations, a month of a made-up shop, through {through}...\n"
            )
            await asyncio.to_thread(_send, settings, events)
            deadline = time.monotonic() + _PATIENCE
            while (await call("get_performance_dashboard_timeseries", **_PRODUCTION))["totals"]["runs"] < len(
                events
            ):
                if time.monotonic() > deadline:
                    raise RetryLater("the events were sent, but not all were scored; is a worker running?")
                await asyncio.sleep(0.3)
        show_investigation(await call("investigate_failures", resource_id="shop", config_id="production"))
    if once:
        if local:
            print("\nThe links open while the demo keeps serving: run it without --once.")
        return
    print(
        f"\nOpen {settings.url}  (Ctrl-C stops). Generated traffic keeps arriving. In another terminal, try:"
    )
    print(f"  evalstream runs --failed --dashboard production --url {settings.url}", flush=True)
    random = Random()
    while True:
        await asyncio.sleep(_LIVE_SECONDS)
        await asyncio.to_thread(_send, settings, [traffic.event(random, now(), "v2")])


def _send(settings: Settings, events: list[dict[str, Any]]) -> None:
    with delivery(settings, _PATIENCE) as deliver:
        for batch in in_batches(((encode(event), "") for event in events), BATCH_BYTES, BATCH_EVENTS):
            deliver(batch)
