import itertools
import operator

from hypothesis import given
from hypothesis import strategies as st

from tests.scoring.checking import CARD, call, matcher, reply, result, usage, verdict

COMPARE = {"at_least": operator.ge, "at_most": operator.le, "exactly": operator.eq}
BROKEN = '{"n": '
CALLS = st.lists(
    st.tuples(st.sampled_from(["f", "fg", "g"]), st.sampled_from([{"n": 1}, {}, BROKEN])), max_size=5
)
N_IS_1 = matcher("n", "exact", 1)


def expected_of(outcomes):
    """SUSPECT exactly when it hangs on what the broken arguments were."""
    return {(True,): "PASS", (False,): "FAIL"}.get(tuple(set(outcomes)), "SUSPECT")


def readings(calls, tools):
    return itertools.product(*({t in tools and a == {"n": 1}, t in tools and a != {}} for t, a in calls))


@given(CALLS, st.sampled_from(list(COMPARE)), st.integers(0, 3), st.sampled_from(["f", "f*"]))
def test_counting(calls, name, count, tool_id):
    messages, tools = [call(*made) for made in calls], ("f", "fg") if tool_id == "f*" else ("f",)
    by_name = COMPARE[name](sum(tool in tools for tool, _ in calls), count)
    assert verdict(usage(tool_id, name, count), *messages) == expected_of([by_name])
    outcomes = (COMPARE[name](sum(reading), count) for reading in readings(calls, tools))
    assert verdict(usage(tool_id, name, count, N_IS_1), *messages) == expected_of(outcomes)


@given(CALLS, st.sampled_from([("first", 0), ("last", -1)]))
def test_first_and_last_ignore_the_count(calls, end):
    outcomes = (bool(reading) and reading[end[1]] for reading in readings(calls, ("f",)))
    config = usage("f", "at_most", 0, N_IS_1, position=end[0])
    assert verdict(config, *(call(*made) for made in calls)) == expected_of(outcomes)


@given(st.lists(st.sampled_from(["f", "fg", "g"]), max_size=5), st.sampled_from(["g", "f*"]))
def test_order(tools, after):
    holds = all("f" in tools[:at] for at, tool in enumerate(tools) if tool[0] == after[0])
    config = {"type": "tool_order", "before": "f", "after": after}
    assert verdict(config, *map(call, tools)) == expected_of([holds])


def test_a_tool_is_known_by_each_of_its_names():
    tools = [{"tool_id": "mail", "aliases": ["a-17", "send"]}, {"tool_id": "find"}]
    for tool_id in ("mail", "send", "ma*"):
        assert (
            verdict(usage(tool_id, "exactly", 2), call("a-17"), call("find"), call("mail"), tools=tools)
            == "PASS"
        )


def test_a_part_that_may_be_a_call_leaves_tool_checks_open():
    odd = reply([{"type": "robot_invocation"}])
    for config in (usage("f", "at_most", 0), {"type": "tool_order", "before": "f", "after": "g"}):
        found = result(config, reply("Hi"), odd)
        assert (found.verdict, found.passed, found.cited_messages) == ("SUSPECT", None, [2])


def test_reasons():
    assert result(usage("f", "at_most", 0), call("f"), call("f")).reason == (
        "Expected no call of f; the agent made 2, in messages 1, 2."
    )
    assert result(usage("f"), call("g")).reason.endswith("the agent made none: it called only g.")
    assert result(usage("f", "at_least", 1, N_IS_1), call("f", {"n": "1"})).reason == (
        'Expected at least 1 call of f with n = 1; in message 1, n was "1".'
    )


def test_a_reason_holds_no_secret_from_arguments_or_names():
    config = usage("f", "at_least", 1, matcher("password", "exact", 1))
    assert "Xk3" not in result(config, call("f", {"password": "Xk3vq9Lm2Rt8zW"})).reason
    assert CARD[:4] not in result(usage("f", position="last"), call(f"{'x' * 110} {CARD}")).reason
