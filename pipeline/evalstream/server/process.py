"""A server or a worker, from opening the store to a graceful stop."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from typing import IO, Any, Literal, get_args

from evalstream.errors import BadInput
from evalstream.folder import DataFolder
from evalstream.monitor.measuring import announce_server
from evalstream.monitor.patience import patiently
from evalstream.runtime import Runtime
from evalstream.server.access import Access
from evalstream.server.app import server_app, worker_app
from evalstream.server.listening import bind, listening
from evalstream.settings import Settings

Role = Literal["sample", "judge"]
Step = Callable[[Runtime], Awaitable[None]]

_FOLDER_PATIENCE = 10.0
# They mostly wait for the store. With asyncio's few, slow queries would hold up events.
_THREADS = 32
# A batch keeps many young objects alive and makes no cycles, so Python's usual 700 only wastes time.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
log = logging.getLogger(__name__)


async def _nothing(_: Runtime) -> None:
    pass


async def serve(settings: Settings, prepare: Step = _nothing, beside: Step = _nothing) -> None:
    """Runs until a signal. `prepare` comes before the first request; `beside` runs once it is serving."""
    Access.check(settings)
    # With both a broker and a server of their own, the stages are the workers' job.
    roles: list[Role] = [] if settings.kafka and settings.clickhouse else ["sample", "judge"]
    with bind(settings) as listener:
        settings = settings.model_copy(update={"port": listener.getsockname()[1]})
        async with AsyncExitStack() as stack:
            folder = None if settings.clickhouse else DataFolder(settings.data_dir)
            if folder:
                stack.enter_context(await _hold(folder))
            runtime = await stack.enter_async_context(_opened(settings))
            await prepare(runtime)
            await asyncio.to_thread(runtime.upkeep.follow_catalog)
            announce_server(settings.base_url, () if roles else get_args(Role))
            for role in roles if settings.kafka else ():
                runtime.health.expect(role)
            if folder:
                local = server_app(runtime, Access(settings, local=True))
                await stack.enter_async_context(listening(local, folder.listen()))
            await stack.enter_async_context(listening(server_app(runtime, Access(settings)), listener))
            await _run_stages(runtime, roles, beside(runtime))


async def work(settings: Settings, roles: Collection[Role]) -> None:
    """The stages alone, with `/metrics` and `/healthz`."""
    for name, value in (("KAFKA", settings.kafka), ("CLICKHOUSE", settings.clickhouse)):
        if not value:
            raise BadInput(
                f"a worker needs EVALSTREAM_{name}; without it, `evalstream serve` runs the pipeline"
            )
    Access.check(settings)
    with bind(settings) as listener:
        settings = settings.model_copy(update={"port": listener.getsockname()[1]})
        async with _opened(settings) as runtime:
            for role in roles:
                runtime.health.expect(role)
            await patiently(lambda: asyncio.to_thread(runtime.upkeep.follow_catalog))
            async with listening(worker_app(runtime, Access(settings)), listener):
                log.info("Working as %s. Metrics: %s/metrics", " and ".join(roles), settings.own_url)
                await _run_stages(runtime, roles, _nothing(runtime))


async def _hold(folder: DataFolder) -> IO[str]:
    """A command that is passing by lets go in a moment."""
    deadline = time.monotonic() + _FOLDER_PATIENCE
    while (lock := folder.hold()) is None:
        if time.monotonic() > deadline:
            raise BadInput(f"another evalstream holds {folder.path}; stop it, or choose another --data-dir")
        await asyncio.sleep(0.1)
    return lock


@asynccontextmanager
async def _opened(settings: Settings) -> AsyncIterator[Runtime]:
    def open_store() -> Awaitable[Runtime]:
        return asyncio.to_thread(Runtime, settings)

    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    runtime = await (patiently(open_store) if settings.clickhouse else open_store())
    try:
        yield runtime
    finally:
        await runtime.close()


async def _run_stages(runtime: Runtime, roles: Collection[Role], beside: Awaitable[None]) -> None:
    """Until a signal, or until a part raises: a process with a dead part must not look alive."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)

    async def part(work: Awaitable[None]) -> None:
        try:
            await work
        except Exception:
            stop.set()
            raise

    endless: list[Awaitable[None]] = [runtime.upkeep.run(), beside]
    draining: list[Coroutine[Any, Any, None]] = []
    if runtime.settings.kafka and roles:
        from evalstream.stream.worker import consume

        draining.append(consume(runtime, roles, stop))
        endless += [runtime.judging.sweep()] if "judge" in roles else []
    elif roles:
        endless.append(runtime.judging.feed())
    tasks = [asyncio.create_task(part(work)) for work in (*endless, *draining)]
    await stop.wait()
    # A second signal ends the process at once.
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.remove_signal_handler(number)
    for task in tasks[: len(endless)]:
        task.cancel()
    for outcome in await asyncio.gather(*tasks, return_exceptions=True):
        if isinstance(outcome, Exception):
            raise outcome
