import pytest

from tests.healthcheck.agents import assert_finds

SERVERS = '{"mcpServers": {"github": {"command": "gh-mcp"}, "my.crm": {"url": "https://crm.test"}}}'
TOOLS = ["get_order", "think", "crm_*", "mcp__slack__post_message"]


@pytest.mark.parametrize(
    "text",
    [
        "Use mcp__jira__create_issue. «error»",
        "Use **mcp\\_\\_jira\\_\\_search**. «error»",
        "Use `mcp__jira__*`. «error»",
        "```\nmcp__jira__search(query) «error»\n```",
        "---\nallowed-tools: Read, mcp__jira__search «error»\n---",
        "If you do not know the answer, call `mcp__jira__search`. «error»",
        "Flag the ticket with `mcp__jira__update`. «error»",
        "Look for duplicates with `mcp__jira__search`. «error»",
        "Do not guess: call `mcp__jira__search`. «error»",
        "Use `mcp__jira__search` if it is available. «warning»",
        "Use mcp__github__list_prs, **mcp__github__x**, `mcp__github__*`, mcp__github and mcp__my_crm__find.",
        "Tools are named mcp__<server>__<tool>, mcp__server__tool or `mcp__*`.",
        "Never use `mcp__jira__delete`.",
        "---\ndisallowedTools: mcp__jira__delete\n---",
        "Call the `get_order` tool.",
    ],
)
def test_servers_in_mcp_json(tmp_path, text):
    assert_finds(tmp_path, "mcp-coverage", {".mcp.json": SERVERS, "AGENTS.md": text})


@pytest.mark.parametrize(
    "text",
    [
        "Call `cancel_order` first. «error»",
        "Café: use the refund_order tool. «error»",
        "Invoke issueRefund() at once. «warning»",
        "Call the issueRefund tool. «error»",
        "Ask the `billing_agent` sub-agent. «error»",
        "Use `mcp__slack__read`. «error»",
        "Call `mcp__jira__search`. «error»",
        "---\nallowed-tools:\n  - Bash(run_tests:*)\n  - get_order\n  - refund_order «error»\n---",
        "Use the `calculate` tool. «warning»",
        "Use `refund_order` to refund. «warning»",
        "Afterwards, `send_email`. «warning»",
        "Call `get_order`, the `think` tool, the `crm_find` tool, and the `post_message` tool.",
        "Use `mcp__slack__*` and `mcp__slack__post_message`.",
        "Pass `order_id`, and set the status to `in_transit`. Call the customer. It is a good tool.",
        "Do not call `cancel_order`.",
        "```python\n# call load_rows\n```",
    ],
)
def test_declared_tools(tmp_path, text):
    assert_finds(tmp_path, "mcp-coverage", {"AGENTS.md": text}, tools=TOOLS)


def test_a_plain_name_might_belong_to_a_server_whose_tools_are_unknown(tmp_path):
    files = {".mcp.json": SERVERS, "AGENTS.md": "Call `list_prs`. «warning»"}
    assert_finds(tmp_path, "mcp-coverage", files, tools=TOOLS)


def test_a_star_stands_for_all_of_a_servers_tools(tmp_path):
    text = "Use mcp__redshift__query.\nCall `list_tables`. «warning»\nUse mcp__redis__get. «error»"
    assert_finds(tmp_path, "mcp-coverage", {"AGENTS.md": text}, tools=["mcp__redshift__*"])


def test_says_when_it_has_nothing_to_compare_with(tmp_path):
    (message,) = assert_finds(tmp_path, "mcp-coverage", {"AGENTS.md": "Use mcp__jira__search. «warning»"})
    assert "--config" in message


def test_a_plugins_servers_serve_only_its_own_files(tmp_path):
    files = {
        ".mcp.json": SERVERS,
        "sales/.mcp.json": '{"jira": {}}',
        "sales/skills/a/SKILL.md": "mcp__jira__search mcp__plugin_sales_jira__search mcp__github__x",
        "CLAUDE.md": "mcp__jira__search «error»",
    }
    assert_finds(tmp_path, "mcp-coverage", files)


@pytest.mark.parametrize("text", ['{"mcpServers": {\n"a": {}\n"b": {} «error»\n}}', "[] «error»", "«error»"])
def test_broken_json_is_one_finding(tmp_path, text):
    assert_finds(tmp_path, "mcp-coverage", {".mcp.json": text, "AGENTS.md": "Use mcp__a__search."})
