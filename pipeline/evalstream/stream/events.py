"""Puts events on the source topic, and tells the sender at once which of them are invalid."""

from collections.abc import Sequence

from evalstream.errors import BadInput, TooLarge
from evalstream.formats import decode_event
from evalstream.formats.records import Record
from evalstream.sensitive import Masker
from evalstream.stream.publish import Message, Publisher


async def publish_events(publisher: Publisher, records: Sequence[Record], masker: Masker) -> dict[int, str]:
    """The causes of the rejected, by index. An invalid event is published too, and becomes a dead letter."""
    rejected: dict[int, str] = {}
    messages: dict[int, Message] = {}
    for index, (data, _) in enumerate(records):
        try:
            messages[index] = decode_event(data).conversation_id, data or b""
        except BadInput as error:
            rejected[index] = masker.text(str(error))
            if not isinstance(error, TooLarge):
                messages[index] = None, data or b""
    indexes = list(messages)
    refused = await publisher.publish(list(messages.values()))
    return {indexes[position]: cause for position, cause in refused.items()} | rejected
