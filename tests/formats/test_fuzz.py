"""Whatever an event holds, it is refused with `BadInput` or it can be scored, masked and stored."""

import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import traffic
from evalstream.errors import BadInput
from evalstream.formats import decode_event, read_messages, read_transcript
from evalstream.formats.plain import read_plain
from evalstream.model.event import conversation_hash
from evalstream.model.resource import Config
from evalstream.model.transcript import Transcript, pair_results
from evalstream.scoring import Scorer, mask_transcript
from evalstream.sensitive import Masker
from tests.formats.test_sdks import CASES

RESOURCE = Config.model_validate(traffic.CONFIG).resources[0]
MASKER = Masker(("secret", "card", "ssn"))
SCORER = Scorer(RESOURCE, MASKER)
SEEDS = [next(traffic.events(1, 1000, name)) for name in traffic.FORMATS]
SEEDS += [SEEDS[0] | {"messages": case["messages"]} for case in CASES]
SEEDS += [SEEDS[0] | {"system": "x", "nodes": [{"node_id": "n", "messages": SEEDS[2]["messages"]}]}]


def survives(data):
    """False if it was refused."""
    with suppress(BadInput):
        event = decode_event(data)
        conversation_hash(event.conversation_id)
        msgspec.json.encode(MASKER.value(event.metadata))
        transcript = read_transcript(event)
        results = SCORER.score(transcript, RESOURCE.checks)
        assert [result.reason for result in results if result.verdict == "INFRA"] == []
        msgspec.json.encode(results)
        masked, encoded = mask_transcript(transcript, MASKER)
        assert msgspec.json.decode(encoded, type=Transcript) == masked
        pair_results(masked.parts)
        return True
    return False


def places(value):
    pairs = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in pairs:
        yield value, key
        yield from places(inner)


WORDS = sorted({w for s in SEEDS for parent, key in places(s) for w in (key, parent[key]) if type(w) is str})
ODD = [None, True, 0, -1.5, 10**30, float("nan"), "", "\ud800", "123-45-6789", [], {}, [None], [[]], [{}]]


@settings(max_examples=60)
@given(st.randoms(use_true_random=True))
def test_values_of_any_type_in_any_place(rng):
    for seed in SEEDS:
        event = json.loads(json.dumps(seed))
        spots = list(places(event))
        for parent, key in rng.sample(spots, 4):
            other, at = rng.choice(spots)
            value = rng.choice([rng.choice(ODD), rng.choice(WORDS), other[at]])
            if isinstance(parent, dict) and rng.random() < 0.3:
                key = rng.choice(WORDS)
            parent[key] = json.loads(json.dumps(value))
        survives(json.dumps(event).encode())


@settings(max_examples=60)
@given(st.randoms(use_true_random=True))
def test_bytes_changed_anywhere(rng):
    for seed in SEEDS:
        data = json.dumps(seed).encode()
        at = rng.randrange(len(data))
        junk = rng.choice([b"\xff", b"\xed\xa0\x80", b"\\ud800", b"\0", b'"', b"\\", b"[", b"e999", b""])
        survives(data[:at] + junk + data[at + rng.randrange(3) :])


TEXT = st.sampled_from(["", " ", "a"])
CALL = st.fixed_dictionaries(
    {"function": st.fixed_dictionaries({"name": TEXT, "arguments": TEXT}), "id": TEXT}
)
BLOCK = st.sampled_from([
    {"type": "text", "text": "a"}, {"type": "text", "text": " "},
    {"type": "tool_use", "id": "a", "name": "a", "input": {}},
    {"type": "tool_use", "id": "", "name": "b", "input": {"é": [1.0]}},
    {"type": "tool_result", "tool_use_id": "a", "content": "", "is_error": True},
])  # fmt: skip
MESSAGE = st.fixed_dictionaries(
    {"role": st.sampled_from(["assistant", "user", "tool", "developer"])},
    optional={
        "content": st.none() | TEXT | st.lists(BLOCK, max_size=3),
        "tool_calls": st.none() | st.lists(CALL, max_size=2),
        "tool_call_id": TEXT,
        "refusal": st.sampled_from([None, None, "No"]),
    },
)


@settings(max_examples=400)
@given(st.lists(MESSAGE, max_size=2))
def test_the_short_cut_reads_as_the_readers_do_or_declines(messages):
    assert read_plain(msgspec.json.encode(messages)) in (None, read_messages(messages))


@pytest.mark.parametrize("name", ["openai_chat", "anthropic"])
def test_the_short_cut_takes_ordinary_traffic(name):
    messages = next(traffic.events(1, format=name))["messages"]
    assert read_plain(msgspec.json.encode(messages)) == read_messages(messages)


def with_stack_used(frames, function, *arguments):
    return with_stack_used(frames - 1, function, *arguments) if frames else function(*arguments)


@pytest.mark.parametrize(
    "fields",
    [
        {"metadata": {"a": "HERE"}},
        {"system": "HERE"},
        {"completed_at": "HERE"},
        {"messages": [{"role": "tool", "content": "HERE", "tool_call_id": "HERE"}]},
        {"messages": [{"type": "new", "x": "HERE"}]},
        {"messages": [{"type": "tool_use", "name": "issue_refund", "input": {"method": "HERE"}}]},
        {"messages": [{"type": "function_call", "name": "issue_refund", "arguments": '{"method": TEXT}'}]},
        {"nodes": [{"node_id": "n", "messages": [], "system": "HERE"}]},
    ],
    ids=str,
)
def test_nesting_at_every_depth_around_the_limits(fields):
    written = json.dumps(SEEDS[0] | fields)
    for depth in [1, 99, 100, 101, *range(250, 1000, 13), 5000, 200_000]:
        nested = "[" * depth + '"123-45-6789"' + "]" * depth
        data = written.replace('"HERE"', nested).replace("TEXT", nested.replace('"', r"\"")).encode()
        read = with_stack_used(depth % 7, survives, data)
        assert read or depth >= 99 or "completed_at" in fields


def test_what_is_kept_decoded_is_shallow():
    deep = json.loads("[" * 150 + "]" * 150)
    with pytest.raises(BadInput, match="metadata: is nested over 100 levels"):
        decode_event(json.dumps(SEEDS[0] | {"metadata": {"a": deep}}).encode())


MANY = 30_000


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "messages",
    [
        lambda: [{"subtype": "error", "num_turns": 1, "is_error": True}] * 3 * MANY,
        lambda: [
            {
                "type": "ai",
                "content": [{"type": "tool_use", "name": "a", "id": n} for n in range(2 * MANY)],
                "tool_calls": [{"name": "b", "id": n} for n in range(2 * MANY)],
            }
        ],
        lambda: [{"role": "assistant", "content": "a" + "\u0301\u0316\u0f73" * 4 * MANY}],
    ],
    ids=["closing messages", "calls in two lists", "combining marks"],
)
def test_inputs_that_would_take_minutes_if_reading_were_quadratic(messages):
    assert survives(msgspec.json.encode(SEEDS[0] | {"messages": messages()}))
