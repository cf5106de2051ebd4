"""The readers against what the SDKs really write.

`sdk_output.jsonl` holds made-up conversations as serialised by langchain-core 1.9, langchain-openai 1.8,
@langchain/core 1.5 and claude-agent-sdk 0.2. OpenAI's and Anthropic's kinds come from the installed SDKs.
"""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from evalstream.formats import read_messages
from evalstream.model.transcript import Transcript

CASES = [json.loads(line) for line in Path(__file__).with_name("sdk_output.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_serialised_messages(case):
    transcript = Transcript(read_messages(case["messages"]))
    assert [reply.text for reply in transcript.replies] == case["replies"]
    assert [call.tool for call in transcript.calls] == [tool for tool, _ in case["calls"]]
    assert transcript.maybe_calls == []
    for call, (_, expected) in zip(transcript.calls, case["calls"], strict=True):
        if expected is None:
            with pytest.raises(ValueError, match="not valid JSON"):
                call.arguments()
        else:
            assert expected.items() <= call.arguments().items()


def kinds_in_union(package, module, union):
    """The `type` of each member, read from the source since importing an SDK takes seconds."""
    path = Path(find_spec(package).origin).parent / module
    source = path.read_text()
    members = re.findall(r"\w+", re.search(rf"^{union}: TypeAlias.*?Union\[(.*?)\]", source, re.S | re.M)[1])
    for member in members:
        imported = re.search(rf"from \.(\w+) import \(?[\w\s,]*\b{member}\b", source)
        text = path.with_name(f"{imported[1]}.py").read_text() if imported else source
        # A member that only inherits its `type` has a parent in the other union.
        yield from re.findall(rf'^class {member}\(.*?^    type: [\w\[]*Literal\["(\w+)"', text, re.S | re.M)


@pytest.mark.parametrize(
    "union",
    [
        ("openai", "types/responses/response_output_item.py", "ResponseOutputItem"),
        ("openai", "types/responses/response_input_item.py", "ResponseInputItem"),
        ("anthropic", "types/beta/beta_content_block.py", "BetaContentBlock"),
    ],
    ids=lambda union: union[2],
)
def test_every_kind_of_the_installed_sdks_is_known(union):
    kinds = set(kinds_in_union(*union)) - {"message", "item_reference"}
    assert len(kinds) > 10
    for kind in kinds:
        # With these keys, a kind that no reader knew would be taken for a possible call.
        item = {"type": kind, "name": "x", "input": {"a": 1}}
        messages = [item] if union[0] == "openai" else [{"role": "assistant", "content": [item]}]
        transcript = Transcript(read_messages(messages))
        assert transcript.maybe_calls == [], kind
        assert len(transcript.calls) == (kind.endswith(("_call", "tool_use")) or kind == "program"), kind
