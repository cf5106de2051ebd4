import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstream.errors import BadInput
from evalstream.formats import decode_event
from evalstream.formats.schema import EVENT_SCHEMA

ROOT = Path(__file__).parents[1]
EVENT = {"resource_id": "shop", "conversation_id": 7, "completed_at": "2026-12-01T10:00:00Z", "messages": []}


def test_the_generated_files_are_up_to_date():
    check = subprocess.run(
        [sys.executable, "-m", "schemas.generate", "--check"], cwd=ROOT, capture_output=True
    )
    assert check.returncode == 0, check.stderr.decode()


@settings(max_examples=150)
@given(
    st.sampled_from(sorted(EVENT_SCHEMA["properties"].keys() - {"completed_at", "nodes"})),
    st.sampled_from([None, "x", "agent", 3, True, [], {}, "x" * 1025]),
)
def test_the_event_schema_and_the_reader_agree(field, value):
    event = EVENT | {field: value}
    if jsonschema.Draft202012Validator(EVENT_SCHEMA).is_valid(event):
        decode_event(json.dumps(event).encode())
    else:
        with pytest.raises(BadInput):
            decode_event(json.dumps(event).encode())


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("examples/**/evals.yaml"), *ROOT.glob("pipeline/evalstream/*/*.yaml")],
    ids=lambda p: p.parent.name,
)
def test_an_editor_finds_no_fault_in_the_examples(path):
    jsonschema.validate(
        yaml.safe_load(path.read_text()), json.loads((ROOT / "schemas/config.schema.json").read_text())
    )
