"""What the campaign does to an installation. Each fault lasts about `seconds`, and is mended on return."""

import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from evalstream.errors import RetryLater
from evalstream.store.room import RESERVE_BYTES
from tests.faults.sites import Clustered, Embedded
from tests.support.app import Process, until
from tests.support.model_replies import Asked, default_reply
from tests.support.model_server import DOWN, OVERLOADED, RATE_LIMITED, ModelServer, Reply

Fault = Callable[[float], None]

INVALID = b'{"cut off": %d'


class PoorJudge:
    """Slow, rate-limited and sometimes broken. `paid` counts the good answers that it set about giving."""

    def __init__(self, server: ModelServer, random: Random) -> None:
        self.paid = 0
        self._server, self._random = server, random
        self._garbled: set[tuple[str, ...]] = set()
        server.respond, server.capacity = self._respond, 200

    def _respond(self, asked: Asked) -> Reply:
        luck, orders = self._random.random(), tuple(re.findall(r"W\d{7}", asked.text))
        if luck < 0.04:
            return self._random.choice([RATE_LIMITED, OVERLOADED, DOWN, Reply(drop=True)])
        # Once a conversation, since a second bad answer is rightly INFRA.
        if luck < 0.06 and orders not in self._garbled:
            self._garbled.add(orders)
            return self._random.choice([Reply("Looks fine to me."), Reply('{"verd', stop="max_tokens")])
        self.paid += 1
        reply = default_reply(asked)
        reply.delay = self._random.uniform(0.1, 1.5)
        return reply

    def outage(self, seconds: float) -> None:
        self._server.outage = DOWN
        time.sleep(seconds)
        self._server.outage = None


def _restart(process: Process, seconds: float, kill: bool) -> None:
    if kill:
        process.kill()
    else:
        assert process.stop() == 0, process.log.read_text()
    time.sleep(seconds / 4)
    process.start(wait=False)


def of_cluster(site: Clustered, random: Random) -> dict[str, Fault]:
    def away(stop: Callable[[], None], start: Callable[[], None], seconds: float) -> None:
        stop()
        time.sleep(seconds)
        start()

    broker = site.kafka.broker
    return {
        "a worker killed": lambda seconds: _restart(random.choice(site.workers), seconds, kill=True),
        "a worker stopped": lambda seconds: _restart(random.choice(site.workers), seconds, kill=False),
        "the store killed": lambda seconds: away(site.store.stop, site.store.start, seconds),
        "the broker killed": lambda _: away(lambda: broker.stop(kill=True), broker.start, 0),
    }


def of_embedded(site: Embedded, disk: Path | None) -> dict[str, Fault]:
    def refused() -> bool:
        try:
            site.send(INVALID % 0)
        except RetryLater:
            return True
        return False

    def fill(seconds: float, left: int) -> None:
        """With no room left at all the server ends itself, and is started again as a supervisor would."""
        with squeezed(disk, left) as squeeze:
            until(lambda: squeeze() or refused())  # Again and again, since the store frees room as it merges.
            time.sleep(seconds)
        if not left and site.server.process.poll() is not None:
            site.server.start(wait=False)

    faults = {
        "the server killed": lambda seconds: _restart(site.server, seconds, kill=True),
        "the server stopped": lambda seconds: _restart(site.server, seconds, kill=False),
    }
    if disk:
        faults["the disk nearly full"] = lambda seconds: fill(seconds, left=RESERVE_BYTES // 4)
        faults["the disk full at a stroke"] = lambda seconds: fill(seconds, left=0)
    return faults


@contextmanager
def small_disk(folder: Path, megabytes: int) -> Iterator[Path | None]:
    """A file system of its own that can be filled. None where this user may not mount one."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        yield None
        return
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def squeezed(disk: Path, left: int) -> Iterator[Callable[[], None]]:
    """Shrinks a `small_disk` to what it holds and `left` bytes, which is quicker than any writer could fill it."""

    def resize(size: int) -> bool:
        remount = ["mount", "-o", f"remount,size={size}", disk]
        return subprocess.run(remount, capture_output=True, check=False).returncode == 0

    def squeeze() -> None:
        until(lambda: resize(shutil.disk_usage(disk).used + left))

    whole = shutil.disk_usage(disk).total
    try:
        squeeze()
        yield squeeze
    finally:
        resize(whole)
