"""When to put an agent's prompt in the provider's cache.

Writing it costs more than sending it plainly, so a prompt is cached only once it has come twice: some agents
have a new one in every conversation. And it can be read only after its first request is answered, so the
rest of a burst waits for that one instead of each paying to write it.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass

MIN_PROMPT_BYTES = 2000
"""A shorter prompt saves too little to wait for."""
MAX_WAIT = 10.0
LIFETIME = 300.0
"""Providers keep a prefix this many seconds after its last use."""
_REMEMBERED = 4096


@dataclass(slots=True)
class _Prefix:
    used: float
    written: asyncio.Event | None = None


class PromptCache:
    def __init__(self) -> None:
        self._seen: OrderedDict[int, _Prefix] = OrderedDict()

    @asynccontextmanager
    async def turn(self, shared: Hashable, prompt: str) -> AsyncIterator[bool]:
        """Send inside this. It yields whether to cache `prompt`, which follows `shared` in the request."""
        if len(prompt) < MIN_PROMPT_BYTES or (prefix := self._seen_lately(hash((shared, prompt)))) is None:
            yield False
        elif prefix.written:
            await prefix.written.wait()
            yield True
        else:
            written = prefix.written = asyncio.Event()
            limit = asyncio.get_running_loop().call_later(MAX_WAIT, written.set)
            try:
                yield True
            finally:
                limit.cancel()
                written.set()

    def _seen_lately(self, key: int) -> _Prefix | None:
        now = time.monotonic()
        prefix = self._seen.pop(key, None)
        if prefix and now - prefix.used < LIFETIME:
            prefix.used = now
        else:
            prefix = None
        self._seen[key] = prefix or _Prefix(now)
        if len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        return prefix
