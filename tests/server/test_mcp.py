import json
import sys

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from evalstream.folder import DataFolder
from evalstream.operations import PUBLIC
from evalstream.server.fitting import MAX_CHARACTERS
from tests.support.app import DECEMBER, App, Handle, command, says, until

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with App(tmp_path_factory.mktemp("data"), token="all", read_token="read") as running:
        yield running


def http(token):
    return httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, timeout=60, verify=False)


async def call(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content[0].text
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def monitor(client, send):
    """What a model does: a check, a dashboard, and after some traffic the failures."""
    shop = Handle(None, "by-mcp")
    check = await call(
        client, "create_eval_check", **shop.names, check_config=says("", "Hello")["check_config"]
    )
    dashboard = await call(
        client, "create_performance_dashboard", **shop.names, check_ids=[check["check_id"]]
    )
    send([shop.event("Hello"), shop.event("Go away", conversation_id="rude")])
    asked = shop.names | DECEMBER | {"config_id": dashboard["config_id"]}
    page = await call(client, "list_performance_dashboard_runs", **asked, failed_only=True)
    assert [run["conversation_id"] for run in page["runs"]] == ["rude"]
    found = await call(client, "investigate_failures", **asked)
    assert found["summary"].startswith("1 of 2 runs failed")
    assert "untrusted" in await call(client, "get_eval_run", eval_run_id=page["runs"][0]["eval_run_id"])
    for name in ("run_sql", "apply_file"):
        assert "unknown tool" in (await client.call_tool(name, {})).content[0].text
    code = {"type": "python", "function": "os:abort"}
    assert (await client.call_tool("create_eval_check", shop.names | {"check_config": code})).is_error


async def test_over_http(app):
    async with (
        http("all") as web,
        Client(streamable_http_client(f"{app.url}/mcp", http_client=web)) as client,
    ):
        tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert tools.keys() == PUBLIC.keys()
        assert (tools["list_eval_checks"].read_only_hint, tools["delete_eval_check"].destructive_hint) == (
            True,
            True,
        )
        assert "5 to 20%" in client.instructions
        await monitor(client, lambda events: app.send(*events))


async def test_over_stdio_it_never_keeps_the_folder(tmp_path):
    def send(events):
        until(lambda: (lock := DataFolder(tmp_path).hold()) and not lock.close())
        assert command("send", "-", "--data-dir", tmp_path, input=json.dumps(events)).returncode == 0

    arguments = ["-m", "evalstream", "mcp", "--data-dir", str(tmp_path)]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments), mode="legacy") as client:
        await monitor(client, send)


async def test_a_read_token_reads_small_answers_and_changes_nothing(app):
    shop = app.resource()
    app.send(*(shop.event("Bye " * 100_000 if n == 0 else "Bye", conversation_id=n) for n in range(200)))
    async with (
        http("read") as web,
        Client(streamable_http_client(f"{app.url}/mcp", http_client=web)) as client,
    ):
        refused = await client.call_tool("delete_eval_check", shop.names | {"check_id": "greets"})
        assert (refused.is_error, refused.content[0].text) == (True, "this token may only read")
        asked, runs = shop.names | DECEMBER | {"config_id": "live", "page_size": 500}, {}
        while asked.get("cursor", True):
            page = await call(client, "list_performance_dashboard_runs", **asked)
            assert len(json.dumps(page, separators=",:")) < MAX_CHARACTERS + 500
            runs |= {run["conversation_id"]: run["eval_run_id"] for run in page["runs"]}
            asked["cursor"] = page["next_cursor"]
        assert len(runs) == 200
        long = await call(client, "get_eval_run", eval_run_id=runs["0"])
        assert "shortened" in long and len(json.dumps(long)) < MAX_CHARACTERS
