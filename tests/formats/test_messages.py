import pytest

from benchmarks import traffic
from evalstream.errors import BadInput
from evalstream.formats import read_messages
from evalstream.model.transcript import Transcript


def read(*messages):
    return Transcript(read_messages(list(messages)))


def assistant(content=None, **fields):
    return {"role": "assistant", "content": content, **fields}


def texts(parts):
    return [part.text for part in parts]


def test_every_format_gives_the_same_transcript():
    turn = traffic.Turn("Where is it?", "c1", "get_order", {"id": 7}, "shipped", "On its way.")
    read_as = [read_messages(write(turn)) for write in traffic.FORMATS.values()]
    assert all(parts == read_as[0] for parts in read_as)
    assert [(p.number, p.kind, p.text, p.tool, p.call_id) for p in read_as[0]] == [
        (1, "user", "Where is it?", "", ""),
        (2, "call", '{"id":7}', "get_order", "c1"),
        (3, "result", "shipped", "", "c1"),
        (4, "reply", "On its way.", "", ""),
    ]


@pytest.mark.parametrize(
    ("message", "tool", "arguments"),
    [
        (assistant(function_call={"name": "f", "arguments": '{"a":1}'}), "f", {"a": 1}),
        (assistant(tool_calls=[{"function": {"name": "f", "arguments": {"a": 1}}}]), "f", {"a": 1}),
        (assistant(tool_calls=[{"function": {"name": "f", "arguments": ""}}]), "f", {}),
        (assistant(tool_calls=[{"custom": {"name": "f", "input": "x"}}]), "f", {"input": "x"}),
        (assistant([{"type": "mcp_tool_use", "server_name": "s", "name": "f"}]), "mcp__s__f", {}),
        ({"type": "mcp_call", "server_label": "s", "name": "f", "arguments": "{}"}, "mcp__s__f", {}),
        ({"type": "web_search_call", "id": "w", "action": {"q": "x"}}, "web_search", {"action": {"q": "x"}}),
        ({"type": "program", "call_id": "p", "code": "f()", "fingerprint": "x"}, "program", {"code": "f()"}),
        (assistant(type="function_call", name="f", arguments="{}"), "f", {}),
        (assistant(type="tool_use", name="f", input={"a": 1}), "f", {"a": 1}),
        ({"type": "ai", "tool_calls": [{"name": "f", "args": {"a": 1}}]}, "f", {"a": 1}),
    ],
)
def test_forms_of_a_call(message, tool, arguments):
    assert [(call.tool, call.arguments()) for call in read(message).calls] == [(tool, arguments)]


@pytest.mark.parametrize(
    "message",
    [
        assistant([{"type": "text", "text": "H"}, {"type": "text", "text": "i", "citations": []}]),
        assistant([{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Hi"}]),
        assistant(refusal="Hi"),
        assistant("", refusal="Hi"),
        assistant(audio={"transcript": "Hi"}),
        assistant([{"type": "refusal", "refusal": "Hi"}]),
        {"role": "Assistant", "content": "Hi"},
        {"type": "assistant", "content": [{"text": "Hi"}]},
        ["ai", "Hi"],
    ],
)
def test_forms_of_a_reply(message):
    assert texts(read(message).replies) == ["Hi"]


def test_a_call_listed_twice_in_one_message_counts_once_but_identical_calls_each_count():
    block, listed = {"type": "tool_use", "name": "f", "input": {}}, {"name": "f", "args": {"a": 1}}
    message = {"type": "ai", "content": [block, block], "tool_calls": [listed] * 3}
    assert texts(read(message, message).calls) == ['{"a":1}'] * 6


def test_the_final_reply_is_the_last_unless_a_call_follows():
    call = assistant(tool_calls=[{"name": "f"}])
    assert read(assistant("a"), call, assistant("b"), assistant(" "), ["user", "c"]).final_reply.text == "b"
    assert read(assistant("a"), call).final_reply is None
    assert read(assistant("a", tool_calls=[{"name": "f"}])).final_reply is None


def test_a_sub_agents_parts_are_kept_but_are_not_the_agents():
    inner = assistant("Mine", tool_calls=[{"name": "f"}], parent_tool_use_id="p")
    transcript = read(assistant("Hi"), inner, {"type": "new_tool", "parent_tool_use_id": "p"})
    assert (transcript.final_reply.text, transcript.calls, transcript.maybe_calls) == ("Hi", [], [])
    assert [part.parent for part in transcript.parts] == ["", "p", "p", "p"]


def test_a_closing_message_is_a_reply_only_in_a_turn_that_has_none():
    def closing(text, **fields):
        return {"type": "result", "subtype": "success", "num_turns": 1, "result": text, **fields}

    transcript = read(assistant("a"), closing("a"), closing("b"), closing("c"), closing("d", is_error=True))
    assert texts(transcript.replies) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "message",
    [
        assistant([{"type": "widget", "name": "wipe", "payload": {}}]),
        assistant([{"toolUse": {"toolUseId": "1"}}]),
        assistant([{"type": "tool-call", "toolName": "wipe"}]),
        assistant([{"type": "non_standard", "value": {"type": "robot_action"}}]),
        assistant("Done", toolCalls=[{"function": {"name": "wipe"}}]),
        assistant("Done", parts=[{"type": "tool-invocation"}]),
        assistant(tool_calls=[{"id": "nameless"}]),
        assistant(tool_calls=["wipe"]),
        {"role": "model", "parts": [{"functionCall": {"name": "wipe"}}]},
        {"object": "response", "output": [{"type": "function_call", "name": "wipe"}]},
        {"type": "item_reference", "id": "fc_1"},
        {"id": "fc_1"},
    ],
)
def test_unknown_parts_that_may_be_calls(message):
    transcript = read(message)
    assert (len(transcript.maybe_calls), transcript.calls) == (1, [])


@pytest.mark.parametrize(
    "message",
    [
        assistant([{"type": "redaction_notice", "note": "x"}]),
        assistant([{"type": "tool-result", "toolName": "f"}]),
        {"role": "user", "content": [{"type": "future_tool", "name": "x"}]},
        {"role": "critic", "content": "Too long", "name": None},
        {"type": "item_reference", "id": "msg_1"},
        {"type": "mcp_approval_request", "name": "f", "arguments": "{}"},
    ],
)
def test_unknown_parts_that_are_only_kept(message):
    assert [(part.kind, part.maybe_call) for part in read(message).parts] == [("other", False)]


def test_media_is_named_and_its_bytes_are_dropped():
    image = {"type": "image", "source": {"type": "base64", "data": "aGk="}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "See"}, image]}
    assert texts(read({"role": "user", "content": [image, result]}).parts) == ["[image]", "See\n[image]"]


@pytest.mark.parametrize("bad", [None, 5, "Hi", [], assistant(tool_calls="f")])
def test_a_bad_message_is_named(bad):
    with pytest.raises(BadInput, match=r"^messages\[1\]: .*must be a"):
        read(assistant("Hi"), bad)
