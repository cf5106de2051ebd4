"""The catalog in memory, and the one way to change it."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from evalstream.catalog import local_only
from evalstream.catalog.rules import settle
from evalstream.errors import NotFound, Overloaded, unknown
from evalstream.model.event import ResourceKey
from evalstream.model.resource import Entry, Resource
from evalstream.store import entries
from evalstream.store.database import Database

T = TypeVar("T")
Entries = Mapping[ResourceKey, Entry]

_ATTEMPTS = 50


class Catalog:
    """Entries are never changed in place, so a reader may keep one and compare by identity."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.RLock()
        self._all: dict[ResourceKey, Entry] = {}
        self._live: dict[ResourceKey, Entry] = {}
        self._read_at: float | None = None

    def entries(self, max_age: float = 0) -> Entries:
        """The resources, as the store had them at most so many seconds ago. Blocks while it reads."""
        if self._read_at is None or not (self._db.embedded or time.monotonic() - self._read_at < max_age):
            self._reload()
        return self._live

    def with_deleted(self) -> Entries:
        self.entries()
        return self._all

    def get(self, key: ResourceKey) -> Entry:
        known = self.entries()
        if key in known:
            return known[key]
        if other := next((kind for kind, resource_id in known if resource_id == key[1]), None):
            raise NotFound(f"{key[1]!r} has the resource_type {other!r}", "resource_type")
        raise NotFound(unknown("resource", key[1], (resource_id for _, resource_id in known)), "resource_id")

    def edit(
        self, key: ResourceKey, change: Callable[[Entry], T], *, create: bool = False, local: bool = False
    ) -> tuple[Entry, T]:
        """Has `change` alter a copy of the entry, and stores it. If another process was quicker, starts again."""
        with self._lock:
            for _ in range(_ATTEMPTS):
                entry, answer = self.draft(key, change, create=create, local=local)
                if entry is self._all.get(key):
                    return entry, answer
                read_at, self._read_at = self._read_at, None  # A write that fails may still have been stored.
                if entries.write(self._db, entry):
                    self._keep([entry])
                    self._read_at = read_at
                    return entry, answer
        raise Overloaded(f"{key[1]} is being edited by too many at once; try again")

    def draft(
        self, key: ResourceKey, change: Callable[[Entry], T], *, create: bool = False, local: bool = False
    ) -> tuple[Entry, T]:
        """What `edit` would store. `local` says that the change comes from a file on this machine."""
        before = self.entries().get(key) if create else self.get(key)
        stored = self._all.get(key)
        if before:
            entry = before.model_copy(deep=True)
        else:
            entry = Entry(resource=Resource(resource_type=key[0], resource_id=key[1]))
            entry.retired_uids = stored.retired_uids[:] if stored else []
        answer = change(entry)
        if not local:
            local_only.guard(entry.resource, before.resource if before else None)
        settle(before, entry)
        if before and entry.model_dump_json() == before.model_dump_json():
            return before, answer
        entry.revision = stored.revision + 1 if stored else 1
        # Read back as other processes will read it, so that nothing is stored that they would refuse.
        return entry.reread(), answer

    def _reload(self) -> None:
        with self._lock:
            started = time.monotonic()
            known = {key: entry.revision for key, entry in self._all.items()}
            if entries.fingerprint(self._db) != sum(known.values()):
                changed = {key for key, at in entries.revisions(self._db).items() if at > known.get(key, 0)}
                self._keep(entries.load(self._db, changed))
            self._read_at = started

    def _keep(self, changed: list[Entry]) -> None:
        self._all = self._all | {entry.resource.key: entry for entry in changed}
        self._live = {key: entry for key, entry in self._all.items() if not entry.deleted}
