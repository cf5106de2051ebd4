import pytest

from tests.healthcheck.agents import assert_finds, skill

PRESENT = {
    "docs/guide.md": "# Guide\n\n## Step 1: `set_up` & go\n\n## FAQ\n\n## FAQ\n\n<a id='old'></a>\n",
    "docs/my file (v2).md": "",
    "docs/a_b.md": "",
    "wiki/billing/Refund-Policy.md": "Limits\n------\n",
    ".claude/skills/refunds/SKILL.md": skill("give-refunds", "Refund an order."),
}
TEXTS = [
    "See [the guide](docs/gone.md). «error»",
    "![chart](img/chart.png 'Sales') «error»",
    "See [the\nguide](docs/gone.md#top). «error»",
    "See [`gone`](<docs/gone too.md>). «error»",
    "[guide]: docs/gone.md «error»",
    "- a list\n\n    [on](gone.md) «error»",
    "```\ncode\n```\n[after](gone.md) «error»",
    "A stray ` tick.\n\n[after](gone.md) «error» and ` another",
    "@docs/gone.md «error»",
    "[a](docs/guide.md#nothing) «warning»",
    "[a](#nothing) «warning»",
    "[a](../outside.md) «warning»",
    "[a](docs/guide.md) [b](./docs/) [c](/docs/guide.md) [d](docs/guide) [e](docs/guide.md:12) [f](#agent)",
    "[a](docs/guide.md#step-1-set_up--go) [b](docs/guide.md#faq-1) [c](docs/guide.md#old)",
    "[a](docs/my%20file%20(v2).md) [b](<docs/my file (v2).md>) [c](docs/a\\_b.md?raw=1)",
    "[a](https://a.test/x.md) [b](mailto:x) [c](URL) [d]({{link}}) [e](path/to/file.md) [f](/pricing)",
    "`[a](gone.md)` ``[b](gone.md) ` `` \\[c](gone.md) handlers[0](event) <!-- [d](gone.md) -->",
    "````md\n```\n[a](gone.md)\n```\n[[Gone]]\n````\n\n~~~\n[a](gone.md)\n~~~",
    "1. Step\n   ```\n   [a](gone.md)\n   ```",
    "Run:\n\n```\nmake\n```\n\n## Next\n\n[a](#next)",
    "An example:\n\n    [a](gone.md)",
    "[Note]: important\n\n[^1]: gone.md",
    "Read [[Shipping Policy]]. «error»",
    "Read [[orders/Refund Policy|this]]. «error»",
    "Read [[Refund Policy#Nothing]]. «warning»",
    "[[Refund Policy]] [[billing/refund-policy#Limits|x]] [[label|Refund Policy]] [[refunds]]",
    "| [[Refund Policy\\|x]] | [[ -f x ]] | [[1, 2]] | [[FIRST_NAME]] | `[[Gone]]` |",
    "Use the `returns` skill. «error»",
    "Hand over to the **order-returns** skill. «error»",
    "Load the skill `returns`. «error»",
    "Use the order-returns skill. «warning»",
    "Use the `returns` skill if it is installed. «warning»",
    "Use the `refunds` skill, or the `give-refunds` skill. Listening is a **core** skill.",
    "Adapted from Bo's `apple-design` skill. Do not use the `old` skill.",
]


@pytest.mark.parametrize("text", TEXTS)
def test_finds_the_marked_lines_only(tmp_path, text):
    assert_finds(tmp_path, "cross-refs", PRESENT | {"CLAUDE.md": f"# Agent\n\n{text}\n"})


def test_a_skill_links_from_its_own_folder(tmp_path):
    body = "[a](notes.md) `scripts/run.py` `assets/out.css`\n[b](CLAUDE.md) «error»\n`scripts/x.py` «warning»"
    files = {
        "CLAUDE.md": "",
        "skills/a/SKILL.md": skill("a", "One.", body),
        "skills/a/notes.md": "[up](../b/SKILL.md) «error»",
        "skills/a/scripts/run.py": "",
        ".claude/agents/helper.md": "---\nskills:\n  - a\n  - gone «error»\n  - plugin:other\n---\n",
    }
    assert_finds(tmp_path, "cross-refs", files)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("[a](docs/giude.md)", "guide.md"),
        ("[a](Guide.md)", "docs/guide.md"),
        ("[[Refund Polcy]]", "refund-policy"),
        ("the `refund` skill", "refunds"),
    ],
)
def test_suggests_what_was_meant(tmp_path, text, meant):
    (message,) = assert_finds(tmp_path, "cross-refs", PRESENT | {"CLAUDE.md": f"{text} «error»"})
    assert f"did you mean `{meant}`?" in message
