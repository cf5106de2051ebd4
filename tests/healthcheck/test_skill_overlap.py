from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstream.healthcheck.document import Document
from evalstream.healthcheck.rules import skill_overlap
from tests.healthcheck.agents import assert_finds, skill

REFUND = "Process a refund for a customer's order. Use when the customer asks for money back."


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (REFUND, f"{REFUND} «warning»"),
        (REFUND, "Processes refunds of orders when customers want their money back. «warning»"),
        (REFUND, "> «warning»\n  Refunds: process one for an order\n  when a customer asks for money back."),
        (f'"{REFUND}"', f"'{REFUND}' «warning»"),
        ("为客户处理订单退款", "为客户处理订单的退款 «warning»"),
        (REFUND, "Track a customer's order. Use when the customer asks where the parcel is."),
        ("Create, search and update issues in Jira.", "Create, search and update issues in Linear."),
        ("Use this skill when the user wants to translate.", "Use this skill when the user wants to draw."),
        ("", ""),
    ],
)
def test_pairs(tmp_path, first, second):
    files = {"skills/a/SKILL.md": skill("a", first), "skills/b/SKILL.md": skill("b", second)}
    messages = assert_finds(tmp_path, "skill-overlap", files)
    assert all("skills/a/SKILL.md" in message for message in messages)


def test_a_copy_for_another_host_is_the_same_skill(tmp_path):
    files = {f"{host}/skills/a/SKILL.md": skill("a", REFUND) for host in (".claude", ".agents")}
    assert_finds(tmp_path, "skill-overlap", files)


@given(st.lists(st.sets(st.sampled_from([f"w{n}" for n in range(12)]), min_size=1), max_size=8))
def test_the_index_finds_what_comparing_all_pairs_would(word_sets):
    skills = [Document(f"{n}/SKILL.md", skill("s", " ".join(words))) for n, words in enumerate(word_sets)]
    kept, expected = [], []
    for number, words in enumerate(word_sets):
        if any(len(words & other) / len(words | other) >= skill_overlap.THRESHOLD for other in kept):
            expected.append(skills[number])
        else:
            kept.append(words)
    assert [problem.document for problem in skill_overlap.check(SimpleNamespace(skills=skills))] == expected
