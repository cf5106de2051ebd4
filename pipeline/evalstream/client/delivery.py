"""Delivers batches of events: to Kafka, or to a server, for as long as patience lasts."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import httpx2
import msgspec

from evalstream.client.connection import Connection
from evalstream.errors import RetryLater
from evalstream.formats.records import Record
from evalstream.model.event import MAX_EVENT_BYTES
from evalstream.model.receipt import MAX_ERRORS_LISTED, Receipt
from evalstream.sensitive import Masker
from evalstream.settings import Settings

BATCH_BYTES = 4 * 2**20
# No more than a receipt can name, should they all be rejected.
BATCH_EVENTS = MAX_ERRORS_LISTED

# Gives the causes of the rejected, by index, and the server's warnings.
Deliver = Callable[[Sequence[Record]], tuple[dict[int, str], list[str]]]


@contextmanager
def delivery(settings: Settings, patience: float) -> Iterator[Deliver]:
    """Sending twice does no harm, so a batch is tried again until `patience` seconds have passed."""
    with _to_kafka(settings) if settings.kafka and not settings.url else _to_server(settings) as once:

        def deliver(records: Sequence[Record]) -> tuple[dict[int, str], list[str]]:
            deadline, pause = time.monotonic() + patience, 0.1
            while True:
                try:
                    return once(records)
                except RetryLater:
                    if time.monotonic() + pause > deadline:
                        raise
                time.sleep(pause)
                pause = min(2 * pause, 2.0)

        yield deliver


@contextmanager
def _to_server(settings: Settings) -> Iterator[Deliver]:
    def deliver(records: Sequence[Record]) -> tuple[dict[int, str], list[str]]:
        lines = [(data or b"null")[: MAX_EVENT_BYTES + 1].replace(b"\n", b" ") for data, _ in records]
        answer = connection.post(
            "/v1/events?format=lines", b"\n".join(lines), httpx2.Timeout(120, connect=10)
        )
        receipt = msgspec.json.decode(answer, type=Receipt)
        return {error.index: error.cause for error in receipt.errors}, receipt.warnings

    token = settings.ingest_token or settings.token
    with Connection(settings.model_copy(update={"token": token})) as connection:
        yield deliver


@contextmanager
def _to_kafka(settings: Settings) -> Iterator[Deliver]:
    from evalstream.stream.events import publish_events
    from evalstream.stream.publish import Publisher

    publisher, masker = Publisher(settings), Masker(settings.mask)
    with asyncio.Runner() as runner:
        try:
            yield lambda records: (runner.run(publish_events(publisher, records, masker)), [])
        finally:
            runner.run(publisher.__aexit__())
