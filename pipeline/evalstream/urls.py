"""The addresses of the pages. Ids go in the query, since they may hold any character."""

from dataclasses import dataclass
from urllib.parse import quote, urlencode

from evalstream.model.event import ResourceKey
from evalstream.model.time import Window, to_datetime


@dataclass(frozen=True)
class Urls:
    base: str

    def resource(self, key: ResourceKey) -> str:
        return self._of("resource", key)

    def dashboard(
        self, key: ResourceKey, config_id: str, window: Window | None = None, failed_check: str = ""
    ) -> str:
        query = {"config_id": config_id}
        if window:
            query |= {"start_date": _iso(window.start), "end_date": _iso(window.end)}
        if failed_check:
            query |= {"failed_only": "true", "check_id": failed_check}
        return self._of("dashboard", key, **query)

    def run(self, eval_run_id: str) -> str:
        return f"{self.base}/runs/{quote(eval_run_id, safe='')}"

    def batch(self, eval_batch_id: str) -> str:
        return f"{self.base}/batches/{quote(eval_batch_id, safe='')}"

    def _of(self, page: str, key: ResourceKey, **query: str) -> str:
        return f"{self.base}/{page}?{urlencode({'resource_type': key[0], 'resource_id': key[1], **query}, safe=':')}"


def _iso(micros: int) -> str:
    return to_datetime(micros).isoformat().replace("+00:00", "Z")
