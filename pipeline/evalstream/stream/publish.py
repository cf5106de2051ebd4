"""Writing to a topic. Free of Faust, which is slow to import."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from aiokafka import AIOKafkaProducer, errors

from evalstream.model.event import MAX_EVENT_BYTES
from evalstream.settings import Settings
from evalstream.stream.cluster import REQUEST_TIMEOUT, TopicSetting, client_options, explained, require_topic

# The conversation's id, so that its events share a partition, and the JSON.
Message = tuple[str | None, bytes]

BATCH_BYTES = 512 * 2**10
KEY_CHARACTERS = 1000
TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)


class Publisher:
    """Connects on first use, and may be shared by the tasks of one loop."""

    def __init__(self, settings: Settings, topic: TopicSetting = "kafka_topic") -> None:
        self._settings = settings
        self._field = topic
        self._topic: str = getattr(settings, topic)
        self._producer: AIOKafkaProducer | None = None
        self._connecting: asyncio.Task[AIOKafkaProducer] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._connecting:
            self._connecting.cancel()
            await asyncio.gather(self._connecting, return_exceptions=True)
        producer, self._producer, self._connecting = self._producer, None, None
        if producer:
            # Stopping waits for unsent messages, and their senders have already been told to retry.
            for step in (producer.stop, producer._sender.close):
                with suppress(TimeoutError):
                    await asyncio.wait_for(step(), 0.5)
            await producer.client.close()

    async def publish(self, messages: Sequence[Message]) -> dict[int, str]:
        """Returns once every replica in sync has the messages. Those too large get a cause, by index.

        Raises RetryLater while the broker is away. Some may have been written by then; a repeat does no harm.
        """
        if not messages:
            return {}
        with explained(self._settings):
            producer = self._producer or await self._connected()
            refused = await self._send(producer, messages)
            # The broker refuses a whole batch, so each of its messages gets a try of its own.
            return {
                index: self._too_large(len(messages[index][1]))
                for index in refused
                if await self._send(producer, [messages[index]])
            }

    def _too_large(self, size: int) -> str:
        if size > MAX_EVENT_BYTES:
            return f"its {size:,} bytes are more than {MAX_EVENT_BYTES:,}, the limit for an event"
        return (
            f"its {size:,} bytes are more than the topic {self._topic!r} takes; raise its max.message.bytes"
        )

    async def _send(self, producer: AIOKafkaProducer, messages: Sequence[Message]) -> list[int]:
        """The indexes of the messages that were refused for their size."""
        refused, sent = [], {}
        try:
            for index, (key, value) in enumerate(messages):
                if len(value) > MAX_EVENT_BYTES:
                    refused.append(index)
                else:
                    short_key = key[:KEY_CHARACTERS].encode(errors="replace") if key else None
                    sent[index] = await producer.send(self._topic, value, short_key)
        finally:
            # Gathered even after an error, or asyncio would log each failed delivery.
            delivered = asyncio.gather(*sent.values(), return_exceptions=True)
        async with asyncio.timeout(REQUEST_TIMEOUT):
            answers = await asyncio.shield(delivered)
        for index, answer in zip(sent, answers, strict=True):
            if isinstance(answer, TOO_LARGE):
                refused.append(index)
            elif isinstance(answer, BaseException):
                raise answer
        return sorted(refused)

    async def _connected(self) -> AIOKafkaProducer:
        """Callers share one attempt, so that they do not queue for a timeout each."""
        if not self._connecting or self._connecting.done():
            self._connecting = asyncio.create_task(self._connect())
        return await asyncio.shield(self._connecting)

    async def _connect(self) -> AIOKafkaProducer:
        await require_topic(self._settings, self._field)
        # Not idempotent: one refused batch would put the sequence of all later ones out of order.
        producer = AIOKafkaProducer(
            acks="all",
            compression_type="zstd",
            max_batch_size=BATCH_BYTES,
            max_request_size=MAX_EVENT_BYTES + BATCH_BYTES,
            **client_options(self._settings),
        )
        try:
            await producer.start()
        except BaseException:
            await producer.stop()
            raise
        self._producer = producer
        return producer
