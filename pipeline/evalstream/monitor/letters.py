"""Turns an invalid event into a dead letter."""

from hashlib import blake2b

import msgspec

from evalstream.formats.records import Record
from evalstream.model.event import MAX_EVENT_BYTES
from evalstream.model.time import now, to_datetime
from evalstream.sensitive import Masker
from evalstream.store.dead_letters import DeadLetter

# Of an event that is too large to be replayed, enough to tell where it came from.
_HEAD_BYTES = 64 * 2**10


def dead_letter(record: Record, cause: str, masker: Masker) -> DeadLetter:
    data, source = record[0] or b"", record[1]
    text = (data if len(data) <= MAX_EVENT_BYTES else data[:_HEAD_BYTES]).decode(errors="replace")
    try:
        value = msgspec.json.decode(text)
        masked = masker.value(value)
        payload = text if masked == value else msgspec.json.encode(masked).decode()
    except (ValueError, RecursionError):
        payload = text
    letter_id = f"dead_{blake2b(data, digest_size=10).hexdigest()}"
    return DeadLetter(letter_id, to_datetime(now()), source, cause, len(data), masker.text(payload))
