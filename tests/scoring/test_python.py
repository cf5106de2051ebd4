import sys

import pytest

from tests.scoring.checking import CARD, call, conversation, reply, saved

SOURCE = f"""
def one_call(transcript): return len(transcript.calls) == 1
def explained(transcript): return False, "It said " + transcript.final_reply.text
def unsure(transcript): return None
def vague(transcript): return "yes"
def raises(transcript): raise KeyError("{CARD}")
def exits(transcript): raise SystemExit(0)
async def waits(transcript): return True
def meddles(transcript):
    transcript.calls.pop().tool = "other"
    return True
"""


@pytest.fixture
def apply(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_checks.py").write_text(SOURCE)

    def apply(function, transcript=None, folder=tmp_path):
        check, scorer = saved({"type": "python", "function": function}, folder)
        return scorer.score(transcript or conversation(call("f"), reply(CARD)), [check])[0]

    yield apply
    sys.modules.pop("own_checks", None)


@pytest.mark.parametrize(
    ("name", "verdict", "reason"),
    [
        ("one_call", "PASS", "own_checks:one_call returned True."),
        ("explained", "FAIL", "It said [REDACTED:card]"),
        ("unsure", "SUSPECT", "returned None"),
        ("vague", "INFRA", "returned str, not True"),
        ("raises", "INFRA", "KeyError: '[REDACTED:card]'"),
        ("exits", "INFRA", "SystemExit"),
        ("waits", "INFRA", "is async"),
        ("absent", "INFRA", "cannot load own_checks:absent"),
    ],
)
def test_answers(apply, name, verdict, reason):
    result = apply(f"own_checks:{name}")
    assert result.verdict == verdict
    assert reason in result.reason


def test_a_function_cannot_change_what_others_see(apply):
    transcript = conversation(call("f"))
    assert apply("own_checks:meddles", transcript).passed
    assert [made.tool for made in transcript.calls] == ["f"]


def test_nothing_is_loaded_without_a_local_file(apply):
    assert "no local file names it" in apply("builtins:bool", folder=None).reason


def test_a_module_is_never_taken_for_another_of_its_name(apply, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "own_checks.py").write_text("def one_call(transcript): return False")
    assert apply("own_checks:one_call").passed
    assert "already named 'own_checks'" in apply("own_checks:one_call", folder=other).reason
