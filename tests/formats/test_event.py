import json

import pytest

from evalstream.errors import BadInput, TooLarge
from evalstream.formats import decode_event, read_transcript
from evalstream.model.event import MAX_EVENT_BYTES
from evalstream.model.time import to_datetime

HI = [{"role": "assistant", "content": "Hi"}]


def event(**fields):
    usual = {
        "resource_id": "r",
        "conversation_id": "c",
        "completed_at": "2024-01-02T10:00:00Z",
        "messages": HI,
    }
    return json.dumps(usual | fields).encode()


def read(data):
    return read_transcript(decode_event(data))


def test_defaults_and_numeric_ids():
    found = decode_event(event(resource_id=7, conversation_id=81.0, version_id=1.0, metadata=None, extra=1))
    assert (found.resource_type, found.resource_id, found.conversation_id) == ("agent", "7", "81")
    assert (found.version_id, found.metadata) == ("1.0", {})
    assert to_datetime(found.completed_at).isoformat() == "2024-01-02T10:00:00+00:00"
    assert decode_event(event(conversation_id=2**70 + 1)).conversation_id == str(2**70 + 1)


def test_a_files_defaults_lend_their_type_only_to_their_own_resource():
    defaults = decode_event(event(resource_type="workforce"))
    assert decode_event(b'{"messages": []}', defaults).resource_type == "workforce"
    assert decode_event(event(), defaults).resource_type == "workforce"
    assert decode_event(event(resource_id="other"), defaults).resource_type == "agent"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "the event is empty"),
        (b"null", "the event: expected object, got null"),
        (b'{"a": ', "not valid JSON: Expecting value at character 7"),
        (event() + b"x", "not valid JSON: Extra data"),
        (event(resource_id=""), "resource_id: is required"),
        (event(resource_type="tool"), "resource_type: invalid enum value 'tool'"),
        (event(conversation_id=True), "conversation_id: expected"),
        (event(conversation_id="x" * 1025), "conversation_id: is longer than 1024"),
        (event(completed_at=None), "completed_at: is required"),
        (event(completed_at="01/02/2024"), "completed_at: '01/02/2024' is not an ISO 8601 date"),
        (event(completed_at=0), "completed_at: 0 is before 2000"),
        (event(completed_at="2099-01-01"), "over a year from now"),
        (event(completed_at=10**400), "completed_at: is not between"),
        (event(metadata=[1]), "metadata: expected object"),
        (event(messages=None), "messages: is required"),
        (event(messages="[]"), "messages: must be a list"),
        (event(nodes=[{"node_id": "n"}]), "nodes[0]: object missing required field messages"),
        (event(nodes=[{"messages": []}]), "nodes[0].node_id: is required"),
        (event(nodes=[{"node_id": "n", "messages": [1]}]), "nodes[0].messages[0]: must be a message"),
        (event().replace(b"Hi", b"H\xe9"), "messages: not UTF-8"),
        (event(system="Q").replace(b"Q", b"\xff"), "system: not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_names_its_place_and_cause(data, message):
    with pytest.raises(BadInput) as caught:
        read(data)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("written", "text"),
    [(rb"\ud83d!", "\ufffd!"), (rb"\ud83d\ude00 \udc00", "😀 \ufffd"), (b"a\tb\nc", "a\tb\nc")],
)
def test_text_is_repaired(written, text):
    data = event(conversation_id="Hi").replace(b"Hi", written)
    assert decode_event(data).conversation_id == read(data).final_reply.text == text


@pytest.mark.parametrize("number", [b"NaN", b"-Infinity", b"1e999", b"9" * 100_000], ids=len)
def test_a_number_that_json_lacks_does_not_cost_the_event(number):
    messages = [{"role": "tool", "content": {"n": 0.5}}, *HI]
    data = b"\xef\xbb\xbf" + event(metadata={"n": 0.5}, messages=messages).replace(b"0.5", number)
    assert decode_event(data).metadata["n"] in (None, number.decode())
    assert read(data).final_reply.text == "Hi"


def test_the_size_limit():
    padding = "x" * (MAX_EVENT_BYTES - len(event(padding="")))
    assert decode_event(event(padding=padding)).resource_id == "r"
    with pytest.raises(TooLarge, match="16 MB"):
        decode_event(event(padding=padding + "x"))


def test_a_system_prompt_outside_the_messages_is_message_0():
    part = read(event(system=[{"type": "text", "text": "Be brief."}])).parts[0]
    assert (part.number, part.kind, part.text) == (0, "system", "Be brief.")


def test_each_conversation_of_a_node_counts_once_in_its_fullest_form():
    def node(node_id, conversation_id, size):
        return {"node_id": node_id, "conversation_id": conversation_id, "messages": HI * size}

    nodes = [node("w", 1, 1), node("w", "1", 2), node("w", None, 1), node("w", None, 1), node("lead", "c", 1)]
    transcript = read(event(node_id="lead", nodes=nodes))
    assert [reply.number for reply in transcript.of_node("w").replies] == [2, 3, 4, 5]
    assert [reply.number for reply in transcript.of_node("lead").replies] == [1]
