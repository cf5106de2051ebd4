"""Waiting out a store or a broker that is away."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from evalstream.errors import RetryLater

T = TypeVar("T")
log = logging.getLogger(__name__)


async def patiently(attempt: Callable[[], Awaitable[T]], quiet: bool = False) -> T:
    """Tries for as long as it takes."""
    pause = 0.25
    while True:
        try:
            return await attempt()
        except RetryLater as error:
            if not quiet:
                log.warning("%s. Trying again in %g s.", str(error).rstrip("."), pause)
        await asyncio.sleep(pause)
        pause = min(2 * pause, 8.0)
