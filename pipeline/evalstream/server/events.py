"""`POST /v1/events`: to Kafka if there is one, and else straight into the first stage."""

import io
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import Response

from evalstream.errors import BadInput, Overloaded, TooLarge, unknown
from evalstream.formats.records import Record, in_batches, read_lines, read_records
from evalstream.model.receipt import Receipt
from evalstream.monitor.ingest import BATCH_BYTES
from evalstream.runtime import Runtime
from evalstream.server.bodies import json_response, read_body

if TYPE_CHECKING:
    from evalstream.stream.publish import Publisher

MAX_BODY_BYTES = 64 * 2**20
MAX_EVENTS = 200_000
# A request gets 429 while the others hold more than this, which keeps memory flat under a backlog.
MAX_WAITING_BYTES = 32 * 2**20
_MAX_WARNINGS = 10
_NO_JUDGE = (
    "No server holds this store, so runs with judge checks stay pending until `evalstream serve` runs."
)


class Events:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._waiting = 0
        self._publisher: Publisher | None = None

    async def post(self, request: Request) -> Response:
        held = 0

        def grow(size: int) -> None:
            nonlocal held
            held, self._waiting = held + size, self._waiting + size
            if self._waiting - held > MAX_WAITING_BYTES:
                raise Overloaded("the server is behind; send these events again in a moment")

        try:
            body = await read_body(request, MAX_BODY_BYTES, grow)
            read = read_lines if request.query_params.get("format") == "lines" else read_records
            records = list(islice(read(io.BytesIO(body), "line "), MAX_EVENTS + 1))
            del body
            if len(records) > MAX_EVENTS:
                raise TooLarge(f"the body has over {MAX_EVENTS:,} events; send less at a time")
            if not records and not held:
                raise BadInput("the body is empty; send one event, an array of them or JSON Lines")
            receipt = Receipt()
            for batch in in_batches(records, BATCH_BYTES // 2):
                receipt.add([source for _, source in batch], await self._take(batch, receipt.warnings))
            return json_response(receipt, 202)
        finally:
            self._waiting -= held

    async def close(self) -> None:
        if self._publisher:
            await self._publisher.__aexit__()

    async def _take(self, records: Sequence[Record], warnings: list[str]) -> dict[int, str]:
        runtime = self._runtime
        if runtime.settings.kafka:
            # Imported here: a server with no broker starts faster without it.
            from evalstream.stream.events import publish_events
            from evalstream.stream.publish import Publisher

            self._publisher = self._publisher or Publisher(runtime.settings)
            return await publish_events(self._publisher, records, runtime.masker)
        outcome = await runtime.ingest.take(records)
        for kind, resource_id in list(dict.fromkeys(outcome.unknown.values()))[:_MAX_WARNINGS]:
            # No near name is offered: a token that may only send must not learn the catalog.
            warning = f"{unknown(kind, resource_id, ())}: its events are counted and not scored"
            if warning not in warnings and len(warnings) < _MAX_WARNINGS:
                warnings.append(warning)
        if outcome.judge_requests and runtime.is_passing and _NO_JUDGE not in warnings:
            warnings.append(_NO_JUDGE)
        return outcome.rejected
