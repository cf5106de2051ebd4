"""Invalid events: seeing why, and giving them another try."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from pydantic import Field, JsonValue

from evalstream.errors import NotFound
from evalstream.model.base import Id
from evalstream.model.run import ConversationKey
from evalstream.operations.common import MaybeOnResource, PageSize
from evalstream.operations.definition import operation
from evalstream.operations.resources import chosen
from evalstream.runtime import Runtime
from evalstream.store import dead_letters
from evalstream.store.dead_letters import DeadLetter

MAX_REPLAYED = 10_000
_SHOWN_CHARACTERS = 2000
_AT_ONCE = 100
_MAX_FAILURES_LISTED = 100


class ListDeadLetters(MaybeOnResource):
    page_size: PageSize = 50
    cursor: Annotated[
        int | None, Field(ge=0, le=10**12, description="The `next_cursor` of the page before.")
    ] = None


@dataclass
class DeadLetters:
    dead_letters: list[DeadLetter]
    total: int
    next_cursor: int | None


@operation(
    "read", "dead-letters list", "dead_letter_id received_at source cause size", quotes_conversations=True
)
def list_dead_letters(runtime: Runtime, request: ListDeadLetters) -> DeadLetters:
    """List invalid events, newest first, each with its cause and the start of its masked text.

    An invalid event may name no resource, so they are listed for all resources together.
    """
    offset, total = request.cursor or 0, dead_letters.count(runtime.db)
    ids = dead_letters.newest_ids(runtime.db, request.page_size, offset)
    more = offset + len(ids) < total
    return DeadLetters(
        dead_letters.load(runtime.db, ids, _SHOWN_CHARACTERS), total, offset + len(ids) if more else None
    )


class Replay(MaybeOnResource):
    dead_letter_ids: Annotated[
        list[Id] | None,
        Field(
            max_length=MAX_REPLAYED,
            description="By default the newest 10,000, but for those of other resources.",
        ),
    ] = None
    patch: Annotated[
        dict[str, JsonValue],
        Field(description="Fields to set on each event first: `{resource_id: support}`."),
    ] = {}
    discard: Annotated[bool, Field(description="Delete them in place of replaying them.")] = False


@dataclass
class StillDead:
    dead_letter_id: str
    cause: str


@dataclass
class Replayed:
    """`failures` lists the first hundred of those that are still invalid; they all stay."""

    replayed: int
    discarded: int
    still_invalid: int
    failures: list[StillDead]


@operation("destroy", "dead-letters replay DEAD_LETTER_IDS", "dead_letter_id cause")
async def replay_dead_letters(runtime: Runtime, request: Replay) -> Replayed:
    """Score dead letters again, after mending them with `patch` if need be. Those that pass leave the list."""
    ids = await asyncio.to_thread(_chosen_ids, runtime, request)
    failures: list[StillDead] = []
    for start in range(0, 0 if request.discard else len(ids), _AT_ONCE):
        failed, pending = await asyncio.to_thread(
            _replay, runtime, ids[start : start + _AT_ONCE], request.patch
        )
        failures += failed
        await _ask_for_judges(runtime, pending)
    gone = set(ids) - {failure.dead_letter_id for failure in failures}
    await asyncio.to_thread(dead_letters.delete, runtime.db, gone)
    replayed, discarded = (0, len(gone)) if request.discard else (len(gone), 0)
    return Replayed(replayed, discarded, len(failures), failures[:_MAX_FAILURES_LISTED])


def _chosen_ids(runtime: Runtime, request: Replay) -> list[str]:
    if request.dead_letter_ids is None:
        # An event may be dead for its wrong or missing resource, so only those of known others are spared.
        own = {entry.resource.resource_id for entry in chosen(runtime, request)}
        others = {resource_id for _, resource_id in runtime.catalog.entries()} - own
        return dead_letters.newest_ids(runtime.db, MAX_REPLAYED, sparing=others)
    if missing := dead_letters.missing(runtime.db, request.dead_letter_ids):
        raise NotFound(f"unknown dead letter {missing[0]!r}", "dead_letter_ids")
    return request.dead_letter_ids


def _replay(
    runtime: Runtime, ids: list[str], patch: dict[str, Any]
) -> tuple[list[StillDead], list[ConversationKey]]:
    letters = dead_letters.load(runtime.db, ids)
    outcome = runtime.sampler.process(
        [(_patched(d.payload, patch), d.source) for d in letters], replayed=True
    )
    causes = outcome.rejected | {
        index: f"unknown resource {key[1]!r}" for index, key in outcome.unknown.items()
    }
    failed = [StillDead(letters[index].dead_letter_id, cause) for index, cause in causes.items()]
    return failed, outcome.judge_requests


def _patched(payload: str, patch: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(msgspec.json.decode(payload, type=dict[str, msgspec.Raw]) | patch)
    except (ValueError, RecursionError):
        return payload.encode()


async def _ask_for_judges(runtime: Runtime, pending: list[ConversationKey]) -> None:
    runtime.judging.wake()
    if runtime.settings.kafka and pending:
        from evalstream.stream.events import publish_judge_requests
        from evalstream.stream.publish import Publisher

        async with Publisher(runtime.settings, "kafka_judge_topic") as publisher:
            await publish_judge_requests(publisher, pending)
