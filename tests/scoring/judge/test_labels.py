import json

import pytest

from evalstream.errors import BadInput
from evalstream.model.checks import Check
from evalstream.scoring.judge.labels import read_labels
from tests.scoring.judge.cases import criterion

JUDGED = [criterion("polite"), criterion("true_facts").model_copy(update={"name": "Tells the truth"})]
OTHERS = [Check(check_id="greets", check_config={"type": "string_contains", "value": "Hi"})]
EXPECTED = {"007": {"polite": "PASS", "true_facts": "FAIL"}, "2": {"polite": "FAIL"}}
LONG = "conversation_id,check_id,label\n007,polite,pass\n007,true_facts,fail\n2,polite,fail\n"
ROWS = [
    {"conversation_id": "007", "polite": True, "true_facts": 0},
    {"conversation_id": 2, "polite": "FAIL", "true_facts": None},
]


@pytest.fixture
def read(tmp_path):
    def read(content, judged=JUDGED):
        path = tmp_path / "labels.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_labels(path, judged, OTHERS + JUDGED)

    return read


@pytest.mark.parametrize(
    "content",
    [
        LONG,
        "\ufeff" + LONG.replace("\n", "\r\n"),
        "sep=;\n" + LONG.replace(",", ";"),
        LONG.replace(",", "\t").replace("\n", "\r"),
        "Review, March\n\n" + LONG.replace(",", " , ") + ",,\n\n",
        LONG + LONG + "2,greets,pass\n2,true_facts,\n",
        'Conversation ID,Notes,Polite,Tells the truth\n007,"a, b\nand ""c""",TRUE,No\n2,,0.0\n',
        f"conversation_id,transcript,polite,true_facts\n007,{'x' * 200_000},y,n\n2,,n,n/a",
        "\n\n".join(map(json.dumps, ROWS)),
        "\ufeff" + json.dumps(ROWS, indent=2),
    ],
    ids=lambda content: ascii(content[:30]),
)
def test_every_way_of_saving_gives_the_same_labels(read, content):
    assert read(content) == EXPECTED


def test_with_one_check_a_label_column_is_enough(read):
    assert read("conversation_id,label\nc,pass", JUDGED[:1]) == {"c": {"polite": "PASS"}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG + "3,polite,4\n", "csv:5: '4' is not a label"),
        (LONG + "2,polite,pass\n", "csv:5: '2' has the opposite label for 'polite' at .*csv:4"),
        ("conversation_id,polite,polite\nc,pass,fail", "opposite label"),
        (LONG + "3,polit,pass\n", "csv:5: unknown check_id 'polit'; the nearest is 'polite'"),
        (LONG + ",polite,pass\n", "csv:5: this label has no conversation_id"),
        (LONG + "3,polite,pass,fail\n", "csv:5: this row has more cells"),
        ('conversation_id,polite,note\n1,pass,"open\n2,fail,\n', "csv:2: a quotation mark"),
        ("conversation_id,label\nc,pass", "csv:2: which check"),
        ("id,label\nc,pass", "no header has a `conversation_id`"),
        ("conversation_id,greets\nc,pass", "no label is for a judge check"),
        (json.dumps(ROWS[0]) + "\n{oops}", "csv:2: not valid JSON"),
        ("[1]", "csv:1: each row needs"),
        (LONG.encode("utf-16"), "save it as CSV UTF-8"),
    ],
)
def test_what_cannot_be_read_for_certain_names_the_line_and_the_cause(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)
