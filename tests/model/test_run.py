import pytest

from evalstream.model.run import RuleResult, exit_code, overall


@pytest.mark.parametrize(
    ("verdicts", "expected", "code"),
    [
        (["PASS", "SUSPECT", "INFRA", None, "FAIL"], "FAIL", 1),
        (["PASS", "SUSPECT", "INFRA", None], None, 3),
        (["PASS", "SUSPECT", "INFRA"], "INFRA", 3),
        (["PASS", "SUSPECT"], "SUSPECT", 3),
        (["PASS"], "PASS", 0),
        ([], "SUSPECT", 3),
    ],
)
def test_precedence(verdicts, expected, code):
    assert overall(RuleResult("c", "c", verdict, None, "", (), 1) for verdict in verdicts) == expected
    assert exit_code(verdicts) == code
