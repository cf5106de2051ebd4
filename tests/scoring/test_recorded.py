"""Recorded conversations, with verdicts that were worked out elsewhere."""

import json

import msgspec
import pytest

from benchmarks import traffic
from evalstream.formats import decode_event, read_transcript
from evalstream.model.resource import Config
from evalstream.scoring import Scorer
from tests.scoring.checking import MASKER, saved

ENVELOPE = {"resource_id": "r", "conversation_id": "c", "completed_at": "2024-01-01"}


@pytest.mark.parametrize("name", ["formats", "retail", "rules"])
def test_cases(shared_data, name):
    cases = [json.loads(line) for line in (shared_data / "cases" / f"{name}.jsonl").read_bytes().splitlines()]
    assert cases
    for case in cases:
        event = decode_event(json.dumps(ENVELOPE | case["event"]).encode())
        transcript = read_transcript(event)
        for expected in case["checks"]:
            check, scorer = saved(expected["check_config"], resource_type=event.resource_type)
            assert scorer.score(transcript, [check])[0].verdict == expected["expected"], (
                case["name"],
                expected,
            )


@pytest.mark.parametrize("name", traffic.FORMATS)
def test_generated_traffic_fails_the_checks_that_it_was_made_to_fail(name):
    resource = Config.model_validate(traffic.CONFIG).resources[0]
    scorer, failed = Scorer(resource, MASKER), set()
    for event in traffic.events(150, 3000, name):
        results = scorer.score(read_transcript(decode_event(msgspec.json.encode(event))), resource.checks)
        assert [result.check_id for result in results if not result.passed] == event["expected_failures"]
        failed.update(event["expected_failures"])
    assert failed == traffic.CHECKS.keys()
