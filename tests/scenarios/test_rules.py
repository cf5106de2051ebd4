"""The arithmetic and the types, with no server."""

from itertools import combinations
from statistics import fmean
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstream.model import scenario
from evalstream.model.base import Invalid, parse
from evalstream.model.batch import CaseResult
from evalstream.model.simulation import ToolConfig
from evalstream.scenarios.comparing import compare
from evalstream.scenarios.gate import weigh
from evalstream.stats.repeats import pass_hat_k

count = st.integers(0, 5)


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=6), min_size=1, max_size=5))
def test_pass_hat_k_is_the_share_of_subsets_that_all_pass(cases):
    sizes = range(1, min(map(len, cases)) + 1)
    expected = [fmean(fmean(map(all, combinations(runs, k))) for runs in cases) for k in sizes]
    assert pass_hat_k([(sum(runs), len(runs)) for runs in [*cases, []]]) == pytest.approx(expected)


def outcome(passed, failed, suspect, infra, least, status="completed"):
    rated = passed + failed + suspect
    batch = SimpleNamespace(
        passed=passed, failed=failed, rated=rated, total_runs=rated + infra, status=status, cause=""
    )
    return weigh(batch, least)[0]


@given(count, count, count, count, st.sampled_from([0, 0.1, 0.5, 0.7, 1]))
def test_the_gate_answers_only_where_the_infra_runs_could_not_tip_it(passed, failed, suspect, infra, least):
    total, found = passed + failed + suspect + infra, outcome(passed, failed, suspect, infra, least)
    assert (found == "passed") == (passed + failed > 0 and passed / total >= least)
    assert (found == "failed") == (failed > 0 and (passed + infra) / total < least)
    assert outcome(passed, failed, suspect, infra, least, "cancelled") != "passed"


def test_two_batches_are_compared_case_by_case():
    def result(name, verdicts):
        counts = {word: verdicts.count(word[0]) for word in ("passed", "failed", "suspect", "infra")}
        flaky = bool(counts["passed"] and counts["failed"])
        return CaseResult(test_case_id=name, name="", runs=len(verdicts), flaky=flaky, cost_usd=0, **counts)

    expected = {
        "pp>ff": "broken", "pf>ff": "broken", "pp>pf": "flaky", "ff>pp": "fixed", "pf>pi": "fixed",
        "pp>pp": "unchanged", "ff>ff": "unchanged", "ff>ii": "unknown", "ff>ps": "unknown", ">p": "added",
        "p>": "removed",
    }  # fmt: skip
    sides = (
        [result(name, name.split(">")[side]) for name in expected if name.split(">")[side]] for side in (0, 1)
    )
    assert [(found.test_case_id, found.change) for found in compare(*sides)] == list(expected.items())


@given(st.text(min_size=1), st.text(min_size=1).filter(lambda text: text.strip() and text[-1] not in "\r\n"))
def test_a_pinned_message_is_word_for_word(persona, message):
    prompt = f"{persona}\n\nStart by saying: {message}"
    assert parse(scenario.Scenario, {"prompt": prompt}).fixed_messages == [message]


@pytest.mark.parametrize(
    ("model", "written", "problem"),
    [
        (scenario.Scenario, {}, "give one of"),
        (scenario.Scenario, {"prompt": "a", "question": "b"}, "give one of"),
        (scenario.Scenario, {"script": ["a", " "]}, "blank"),
        (scenario.Agent, {"python": "a:b", "url": "http://a"}, "give one of"),
        (scenario.Agent, {"url": "https://me:hunter2@a/v1"}, "api_key_env"),
        (scenario.Agent, {"url": "https://a/v1?api_key=hunter2"}, "api_key_env"),
        (scenario.Agent, {"url": "https://a/v1", "api_key_env": "sk-hunter2"}, "api_key_env"),
        (scenario.Agent, {"url": "a/v1"}, "must look like"),
        (scenario.Agent, {"model": "gpt"}, "must start with"),
        (ToolConfig, {"live": True, "output": 0}, "cannot stand beside"),
        (
            ToolConfig,
            {"live": False, "overrides": {"default": {"output_overrides_enabled": False}}},
            "beside",
        ),
        (ToolConfig, {"outputs": []}, "at least 1"),
        (ToolConfig, {"lvie": True}, "nearest is 'live'"),
    ],
)
def test_what_is_written_wrongly_is_refused(model, written, problem):
    with pytest.raises(Invalid, match=problem) as raised:
        parse(model, written)
    assert "hunter2" not in str(raised.value)
