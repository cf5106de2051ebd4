"""Short ways to write a conversation and a check."""

import json

from evalstream.formats import read_messages
from evalstream.model.base import parse
from evalstream.model.checks import Check
from evalstream.model.resource import Resource
from evalstream.model.transcript import Transcript
from evalstream.scoring import Scorer, validate_check
from evalstream.sensitive import Masker

MASKER = Masker(("secret", "card", "ssn"))
CARD = "4556 7375 8689 9855"


def reply(text):
    return {"role": "assistant", "content": text}


def call(tool, arguments=None):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return {"type": "function_call", "name": tool, "arguments": text}


def usage(tool_id, operator="at_least", count=1, *matchers, **fields):
    config = {"type": "tool_usage", "tool_id": tool_id, "operator": operator, "count": count}
    return config | {"argument_matchers": list(matchers)} | fields


def matcher(path, match_type, *values, **fields):
    expected = {"expected_values": list(values)} if values else {}
    return {"argument_path": path, "match_type": match_type, **expected, **fields}


def saved(config, folder=None, **resource):
    """The check, once it has passed validation, and a scorer for it."""
    owner = parse(Resource, {"resource_id": "r", **resource})
    check = parse(Check, {"check_id": "c", "check_config": config})
    validate_check(check.check_config, owner)
    return check, Scorer(owner, MASKER, folder)


def conversation(*messages):
    return Transcript(read_messages(list(messages)))


def result(config, *messages, **resource):
    check, scorer = saved(config, **resource)
    return scorer.score(conversation(*messages), [check])[0]


def verdict(config, *messages, **resource):
    return result(config, *messages, **resource).verdict
