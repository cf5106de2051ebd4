"""Runs each stage as a Faust app with its own consumer group, so that a slow judge never holds up sampling."""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Collection
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, Literal

from evalstream.errors import RetryLater
from evalstream.metrics import CONSUMER_LAG
from evalstream.settings import Settings
from evalstream.stream import cluster
from evalstream.stream.claim import Chunk
from evalstream.stream.overrides import App
from evalstream.stream.publish import Publisher
from evalstream.stream.stages import JudgeStage, SampleStage, patiently

if TYPE_CHECKING:
    from evalstream.runtime import Runtime

Role = Literal["sample", "judge"]
Stage = SampleStage | JudgeStage
log = logging.getLogger(__name__)

WATCH_SECONDS = 2.0


async def consume(runtime: "Runtime", roles: Collection[Role], stop: asyncio.Event) -> None:
    """Runs the stages until `stop` is set, then drains and commits. Raises what no retry can mend."""
    settings = runtime.settings
    for role in roles:
        runtime.health.expect(role)
    await _first(patiently(lambda: _prepare(settings, roles)), stop.wait())
    if stop.is_set():
        return
    async with AsyncExitStack() as stack:
        stages: list[Stage] = []
        if "sample" in roles:
            judge_requests = await stack.enter_async_context(Publisher(settings, "kafka_judge_topic"))
            stages.append(SampleStage(runtime, judge_requests))
        if "judge" in roles:
            await stack.enter_async_context(runtime.judging)
            stages.append(JudgeStage(runtime))
        apps = {stage: _app(settings, stage) for stage in stages}
        try:
            await _first(stop.wait(), *(_run(runtime, stage, app) for stage, app in apps.items()))
        finally:
            await asyncio.gather(*(app.stop() for app in apps.values()))


async def _prepare(settings: Settings, roles: Collection[Role]) -> None:
    if "sample" in roles:
        await cluster.require_topic(settings, settings.kafka_topic, "kafka_topic")
        if settings.kafka_start == "latest":
            await cluster.start_new_group_at_end(settings, f"{settings.kafka_group}-sample")
    await cluster.create_judge_topic(settings)


def _app(settings: Settings, stage: Stage) -> App:
    app = App(settings, stage.source)

    @app.agent(app.chunks(), name=stage.name)
    async def agent(chunks: AsyncIterable[Chunk]) -> None:
        async for chunk in chunks:
            await stage.take(chunk)

    return app


async def _run(runtime: "Runtime", stage: Stage, app: App) -> None:
    async def raise_failure() -> None:
        error = await asyncio.shield(app.failure)
        with cluster.explained(runtime.settings):
            raise error

    await _first(_watch(runtime, stage, app), raise_failure())


async def _watch(runtime: "Runtime", stage: Stage, app: App) -> None:
    """Reports the lag, and a sign of life while the stage is in its group and getting on."""
    with cluster.explained(runtime.settings):
        await app.start()
    shown: dict[int, int] = {}
    away = False
    while True:
        try:
            with cluster.explained(runtime.settings):
                lag = await app.consumer.lag()
        except RetryLater as error:
            lag = None
            if not away:
                log.warning("%s. The %s stage waits for it.", error, stage.name)
            away = True
        if lag is not None:
            if away:
                log.info("Kafka is back for the %s stage", stage.name)
            for partition in shown.keys() - lag.keys():
                CONSUMER_LAG.remove(stage.name, partition)
            for partition, behind in lag.items():
                CONSUMER_LAG.labels(stage.name, partition).set(behind)
            shown, away = lag, False
            if not stage.stalled():
                runtime.health.beat(stage.name)
        await asyncio.sleep(WATCH_SECONDS if shown else 0.25)


async def _first(*work: Awaitable[Any]) -> None:
    """Waits for one to end, and cancels the others."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
