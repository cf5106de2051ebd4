"""Checks, dashboards, versions and resources."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from evalstream.errors import BadInput, NotFound
from tests.support.app import DECEMBER, Handle, judged, says

CONFIG = {"type": "string_contains", "value": "x"}


def test_a_check_is_created_attached_edited_and_deleted(app):
    shop = app.resource()
    created = shop.call("create_eval_check", name="Thanks", check_config=CONFIG)
    check_id = created["check_id"]
    assert (created["revision"], created["attached_to"]) == (1, [])
    shop.call("add_performance_dashboard_rule", config_id="live", check_ids=[check_id, "greets"])
    alone = shop.call("create_performance_dashboard", name="Alone", check_ids=[check_id])
    edited = shop.call("update_eval_check", check_id=check_id, check_config=CONFIG | {"value": "Hello"})
    assert (edited["name"], edited["revision"]) == ("Thanks", 2)
    assert [place["id"] for place in edited["attached_to"]] == ["live", alone["config_id"]]
    assert shop.call("update_eval_check", check_id=check_id, name="Thanks")["revision"] == 2
    app.send(shop.event())
    assert [(r["verdict"], r["revision"]) for r in shop.runs()[0]["result"]["rule_results"]] == [
        ("PASS", 1),
        ("PASS", 2),
    ]

    deleted = shop.call("delete_eval_check", check_id=check_id)
    assert [place["id"] for place in deleted["left_without_checks"]] == [alone["config_id"]]
    app.send(shop.event())
    assert [shop.totals(config_id=c) for c in ("live", alone["config_id"])] == [{"passed": 2}, {"passed": 1}]
    assert "no checks left" in shop.call("list_performance_dashboards")["dashboards"][1]["notes"][0]
    assert shop.totals(check_id=check_id) == {"passed": 1}


def test_detaching_keeps_the_check(app):
    shop = app.resource([says("a", "1"), says("b", "2")])
    assert shop.call("remove_performance_dashboard_rule", config_id="live", check_id="a")["check_ids"] == [
        "b"
    ]
    assert [len(check["attached_to"]) for check in shop.call("list_eval_checks")["checks"]] == [0, 1]


def test_an_update_is_a_patch(app):
    shop = app.resource(
        live={"name": "Live", "sample_rate": 0.5, "filter": {"a": "b"}, "max_failure_rate": 0.1}
    )
    before = shop.call("list_performance_dashboards")["dashboards"][0]
    after = shop.call("update_performance_dashboard", config_id="live", enabled=False, name=None)
    assert after == before | {"enabled": False}
    cleared = shop.call("update_performance_dashboard", config_id="live", filter=None, max_failure_rate=None)
    assert cleared == after | {"filter": {}, "max_failure_rate": None}


def test_deleting_a_dashboard_removes_its_runs_and_keeps_its_checks(app):
    shop = app.resource()
    app.send(shop.event())
    (run,) = shop.runs()
    shop.call("delete_performance_dashboard", config_id="live")
    shop.call("create_performance_dashboard", config_id="live", check_ids=["greets"])
    assert shop.totals() == {}
    assert app.runtime.db.query(f"SELECT count() FROM run_rows WHERE resource_id = '{shop.key[1]}'") == [(0,)]
    with pytest.raises(NotFound):
        app.call("get_eval_run", eval_run_id=run["eval_run_id"])


@pytest.fixture(scope="module")
def full(app):
    shop = app.resource([says(f"c{n}", "x") for n in range(10)], tools=[{"tool_id": "get_order"}])
    shop.call("create_eval_check", check_id="spare", check_config=CONFIG)
    shop.call("create_performance_dashboard", config_id="one", check_ids=["spare"])
    return shop


LIVE = {"config_id": "live"}
USAGE = {"type": "tool_usage", "tool_id": "get_ordr", "position": "first"}
PYTHON = {"type": "python", "function": "os:abort"}


@pytest.mark.parametrize(
    ("operation", "arguments", "kind", "field", "cause"),
    [
        ("add_performance_dashboard_rule", LIVE | {"check_ids": ["spare"]}, BadInput, "check_ids", "holds 10"),
        ("add_performance_dashboard_rule", LIVE | {"check_ids": ["spar"]}, NotFound, "check_ids", "'spare'"),
        ("remove_performance_dashboard_rule", {"config_id": "one", "check_id": "spare"}, BadInput, "check_id", "last"),
        ("remove_performance_dashboard_rule", LIVE | {"check_id": "spare"}, NotFound, "check_id", "attached"),
        ("create_performance_dashboard", {"check_ids": []}, BadInput, "check_ids", "at least 1"),
        ("create_performance_dashboard", {"check_ids": ["c1"] * 11}, BadInput, "check_ids", "at most 10"),
        ("create_performance_dashboard", {"check_ids": ["c1", "c1"]}, BadInput, "check_ids[1]", "twice"),
        ("create_performance_dashboard", LIVE | {"check_ids": ["c1"]}, BadInput, "config_id", "exists"),
        ("update_performance_dashboard", LIVE | {"check_ids": ["c1"]}, BadInput, "check_ids", "never changes"),
        ("update_performance_dashboard", LIVE | {"sample_rate": 1.5}, BadInput, "sample_rate", "less than"),
        ("delete_performance_dashboard", {"config_id": "lve"}, NotFound, "config_id", "'live'"),
        ("create_eval_check", {"check_id": "c1", "check_config": CONFIG}, BadInput, "check_id", "exists"),
        ("create_eval_check", {"check_config": USAGE}, BadInput, "check_config.tool_id", "'get_order'"),
        ("create_eval_check", {"check_config": PYTHON}, BadInput, "check_config.function", "local file"),
        ("update_eval_check", {"check_id": "c1", "check_config": PYTHON}, BadInput, "check_config.function", "local"),
        ("preview_eval_check", {"check_config": PYTHON}, BadInput, "check_config.function", "local file"),
        ("preview_eval_check", {"check_config": USAGE}, BadInput, "check_config.tool_id", "'get_order'"),
        ("delete_eval_check", {"check_id": "nope"}, NotFound, "check_id", "unknown"),
        ("get_resource", {"resource_id": "nope"}, NotFound, "resource_id", "unknown resource"),
        ("get_resource", {"resource_type": "workforce"}, NotFound, "resource_type", "'agent'"),
        ("get_agent_tools", {"node_id": "n"}, BadInput, "node_id", "only a workforce"),
        ("run_healthcheck", {}, BadInput, None, "no folder is known"),
        ("list_performance_dashboard_runs", LIVE, BadInput, "end_date", "required"),
        ("list_performance_dashboard_runs", LIVE | DECEMBER | {"page_size": 501}, BadInput, "page_size", "500"),
        ("list_performance_dashboard_runs", LIVE | DECEMBER | {"cursor": "x"}, BadInput, "cursor", "next_cursor"),
        ("list_performance_dashboard_runs", LIVE | DECEMBER | {"check_ids": ["z"]}, NotFound, "check_ids", "'z'"),
        ("get_performance_dashboard_timeseries", LIVE | DECEMBER | {"check_id": "z"}, NotFound, "check_id", "'z'"),
        ("get_performance_dashboard_timeseries", LIVE | DECEMBER | {"end_date": "2027-01-01T00:00:01"}, BadInput,
         "end_date", "31 days"),
        ("get_performance_dashboard_timeseries", LIVE | DECEMBER | {"end_date": "2026-12-01"}, BadInput, "end_date",
         "after start_date"),
        ("investigate_failures", {"end_date": "soon"}, BadInput, "end_date", "ISO 8601"),
        ("investigate_failures", {"start_date": "01/02/2027"}, BadInput, "start_date", "ISO 8601"),
    ],
)  # fmt: skip
def test_a_refusal_names_the_field_and_the_cause(full, operation, arguments, kind, field, cause):
    with pytest.raises(kind) as refused:
        full.call(operation, **arguments)
    assert (refused.value.status, refused.value.field) == (kind.status, field)
    assert cause in str(refused.value)


def test_the_first_check_creates_its_resource_and_says_so(app):
    created = Handle(app, "brand-new").call("create_eval_check", **judged("j", "Is kind."))
    assert "is new" in created["notes"][0]
    assert "ANTHROPIC_API_KEY" in created["notes"][1]
    assert app.call("list_resources", resource_id="brand-new")["resources"][0]["checks"] == 1


def test_a_dashboard_that_would_score_nothing_gives_a_publish_hint(app):
    shop = app.resource()
    assert shop.call("create_performance_dashboard", check_ids=["greets"])["publish_hint"] is None
    assert shop.call("create_version", version_id="v1")["status"] == "draft"
    assert "publish v1" in shop.call("create_performance_dashboard", check_ids=["greets"])["publish_hint"]


def test_a_workforce_lists_its_nodes_and_their_tools(app):
    nodes = [{"node_id": n, "agent_id": "a", "tools": [{"tool_id": f"{n}_tool"}]} for n in ("left", "right")]
    team = app.resource(resource_type="workforce", nodes=nodes)
    assert [node["node_id"] for node in team.call("get_resource")["nodes"]] == ["left", "right"]
    assert [tool["tool_id"] for tool in team.call("get_agent_tools", node_id="right")["tools"]] == [
        "right_tool"
    ]
    assert len(team.call("get_agent_tools")["tools"]) == 2


def test_concurrent_edits_lose_nothing(app):
    shop = app.resource()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: shop.call("create_eval_check", check_config=CONFIG), range(24)))
    assert len(shop.call("list_eval_checks")["checks"]) == 25


def test_the_healthcheck_reads_the_folder_that_the_file_named(app, tmp_path):
    (tmp_path / "CLAUDE.md").write_text("Be kind.\n\nSee [the rules](rules.md).\n")
    (tmp_path / "evals.yaml").write_text("resources: [{resource_id: checked, healthcheck: {folder: .}}]")
    app.apply_file(tmp_path / "evals.yaml")
    (finding,) = app.call("run_healthcheck", resource_id="checked")["findings"]
    assert (finding["rule"], finding["file"], finding["line"]) == ("cross-refs", "CLAUDE.md", 3)
