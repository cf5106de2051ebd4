import pytest

from tests.healthcheck.agents import assert_finds
from tests.support.secrets import ANTHROPIC_KEY, CARD, GITHUB_TOKEN, PEM, RANDOM, SSN


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        (f"Use {ANTHROPIC_KEY}. «error»", RANDOM[:8]),
        (f"```\nexport GH={GITHUB_TOKEN} «error»\n```", RANDOM[:8]),
        (PEM.replace("\n", " «error»\n", 1), RANDOM[:8]),
        ("The password is hunter2. «error»", "hunt"),
        ("```\nqpdf --password=secret123 «warning»\n```", "secret123"),
        (f"Charge {CARD}. «error»", "4111"),
        (f"```\nfill '{CARD}' «warning»\n```", "4111"),
        (f"Her SSN is {SSN}. «error»", "123-45"),
        ("Write to maria.lopez@gmail.com. «warning»", "maria"),
        ("Call (415) 867-5309. «warning»", "867"),
    ],
)
def test_finds_and_masks(tmp_path, text, hidden):
    (message,) = assert_finds(tmp_path, "pii-secrets", {"instructions.md": f"# Agent\n\n{text}\n"})
    assert hidden not in message


@pytest.mark.parametrize(
    "text",
    [
        "Order 4532015112830366, flight HAT069, at 1735812000000, id 123e4567-e89b-12d3-a456-426614174000.",
        "API_KEY=your-api-key, `Authorization: Bearer $TOKEN`, sk-ant-xxxxxxxxxxxxxxxxxxxxxxxx, XXX-XX-1234",
        "Write to jane@example.com or support@shop.io, or call 1-800-433-7300 or (415) 555-0132.",
    ],
)
def test_leaves_ids_placeholders_and_public_contacts(tmp_path, text):
    assert_finds(tmp_path, "pii-secrets", {"instructions.md": text})


def test_reads_mcp_json(tmp_path):
    env = f'"A_TOKEN": "${{A_TOKEN}}",\n"GITHUB_TOKEN": "{GITHUB_TOKEN}" «error»\n'
    assert_finds(tmp_path, "pii-secrets", {".mcp.json": '{"mcpServers": {"gh": {"env": {\n' + env + "}}}}"})
