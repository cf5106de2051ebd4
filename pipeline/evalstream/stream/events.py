"""What goes on the two topics: events, and requests to judge a stored conversation."""

from collections.abc import Sequence

import msgspec

from evalstream.errors import BadInput, EvalstreamError, TooLarge
from evalstream.formats import decode_event
from evalstream.formats.records import Record
from evalstream.model.run import ConversationKey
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


async def publish_judge_requests(publisher: Publisher, keys: Sequence[ConversationKey]) -> None:
    refused = await publisher.publish([(key.conversation_id, msgspec.json.encode(key)) for key in keys])
    for cause in refused.values():
        raise EvalstreamError(f"a judge request was refused: {cause}")
