"""Runs each stage as a Faust app with its own consumer group, so a slow judge never holds up sampling."""

import asyncio
import logging
from collections.abc import Awaitable, Collection
from typing import TYPE_CHECKING, Literal

from evalstream.metrics import CONSUMER_LAG
from evalstream.monitor.patience import patiently
from evalstream.stream.overrides import App
from evalstream.stream.publish import Publisher
from evalstream.stream.stages import JudgeStage, SampleStage

if TYPE_CHECKING:
    from evalstream.runtime import Runtime

Role = Literal["sample", "judge"]
Stage = SampleStage | JudgeStage
log = logging.getLogger(__name__)

WATCH_SECONDS = 2.0


async def consume(runtime: "Runtime", roles: Collection[Role], stop: asyncio.Event) -> None:
    """Runs the stages until `stop` is set, then drains and commits. Raises what no retry can mend."""
    for role in roles:
        runtime.health.expect(role)
    stages = {"sample": _sample, "judge": _judge}
    await _first(stop.wait(), *(stages[role](runtime) for role in roles))


async def _sample(runtime: "Runtime") -> None:
    async with Publisher(runtime.settings, "kafka_judge_topic") as judge_requests:
        await patiently(lambda: _run(runtime, SampleStage(runtime, judge_requests)))


async def _judge(runtime: "Runtime") -> None:
    async with runtime.judging:
        await patiently(lambda: _run(runtime, JudgeStage(runtime)))


async def _run(runtime: "Runtime", stage: Stage) -> None:
    """One life of the stage's app. After a RetryLater a new app takes over, from the last commit."""
    await stage.prepare()
    app = App(runtime.settings, stage.source, stage.take)
    try:
        await _uninterrupted(app.start())
        await _watch(runtime, stage, app)
    finally:
        await _uninterrupted(app.stop())


async def _watch(runtime: "Runtime", stage: Stage, app: App) -> None:
    """Until the app fails: reports the lag, and a sign of life while it is in its group and getting on."""
    shown: dict[int, int] = {}
    away = False
    while not app.failure.done():
        lag = await app.consumer.lag()
        if lag is None:
            if not away:
                log.warning(
                    "The %s stage waits for Kafka at %s to answer, or to finish a rebalance",
                    stage.name,
                    runtime.settings.kafka,
                )
        else:
            if away:
                log.info("The %s stage is reading again", stage.name)
            for partition in shown.keys() - lag.keys():
                CONSUMER_LAG.remove(stage.name, partition)
            for partition, behind in lag.items():
                CONSUMER_LAG.labels(stage.name, partition).set(behind)
            shown = lag
            if not stage.stalled():
                runtime.health.beat(stage.name)
        away = lag is None
        await asyncio.wait([app.failure], timeout=WATCH_SECONDS)
    raise app.failure.result()


async def _uninterrupted(work: Awaitable[None]) -> None:
    """Cancelled while it starts or stops, Faust leaves its thread running. So a cancellation waits."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    finally:
        await task


async def _first(*work: Awaitable[object]) -> None:
    """Waits for one to end, and cancels the others."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
