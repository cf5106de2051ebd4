import threading

import pytest

from evalstream.catalog.catalog import Catalog
from evalstream.errors import BadInput, NotFound
from evalstream.model.resource import Version
from evalstream.settings import Settings
from evalstream.store.database import Database
from evalstream.store.migrate import migrate
from tests.support.app import says
from tests.support.clickhouse_http import ClickHouseHttp


def changes(applied):
    return [(change["action"], change["kind"], change["id"]) for change in applied["changes"]]


def check_ids(shop):
    return [check["check_id"] for check in shop.call("list_eval_checks")["checks"]]


def test_apply_shows_the_difference_and_keeps_what_is_not_named(app):
    shop = app.resource([says("a", "1"), says("b", "2")], daily_budget_usd=5)
    applied = shop.apply(checks=[says("a", "one"), says("c", "3")])
    assert changes(applied) == [("update", "checks", "a"), ("create", "checks", "c")]
    assert applied["changes"][0]["fields"]["revision"] == [1, 2]
    assert "daily_budget_usd, b, live" in applied["notes"][0]
    assert (sorted(check_ids(shop)), shop.call("get_resource")["daily_budget_usd"]) == (["a", "b", "c"], 5)
    assert changes(shop.apply(checks=[says("a", "one"), says("c", "3")])) == []


def test_a_dry_run_and_a_refused_file_change_nothing(app):
    shop = app.resource()
    good = shop.names | {"checks": [says("new", "x")]}
    assert changes(app.call("apply_config", config={"resources": [good]}, dry_run=True)) == [
        ("create", "checks", "new")
    ]
    bad = {"resource_id": "other", "dashboards": [{"config_id": "d", "check_ids": ["nope"]}]}
    with pytest.raises(
        BadInput, match=r"config.resources\[1\].dashboards\[0\].check_ids\[0\]: unknown check"
    ):
        app.call("apply_config", config={"resources": [good, bad]})
    assert check_ids(shop) == ["greets"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dashboards": [{"config_id": "d", "check_ids": []}]}, "needs 1 to 10 checks"),
        ({"dashboards": [{"config_id": "d", "check_ids": ["greets"] * 2}]}, "appears twice"),
        ({"dashboards": [{"config_id": "d", "check_ids": ["greets"], "sample_rate": 10}]}, "sample_rate"),
        ({"active_version": "v9", "versions": [{"version_id": "v1"}]}, "the nearest is 'v1'"),
        ({"nodes": [{"node_id": "n"}]}, "only a workforce"),
        ({"resource_type": "tool"}, "resource_type"),
        ({"agent": {"python": "os:system"}}, "only a local file"),
        ({"agent": {"url": "http://127.0.0.1:1/v1"}}, "only a local file"),
        ({"versions": [{"version_id": "v", "agent": {"python": "os:system"}}]}, "only a local file"),
        ({"tools": [{"tool_id": "t", "python": "os:system"}]}, "only a local file"),
        ({"healthcheck": {"folder": "/"}}, "only a local file"),
        (
            {"checks": [{"check_id": "p", "check_config": {"type": "python", "function": "os:abort"}}]},
            "only a local file",
        ),
    ],
)
def test_refusals(app, fields, message):
    with pytest.raises(BadInput, match=message):
        app.resource().apply(**fields)


def test_declaring_tools_checks_the_checks_that_exist(app):
    shop = app.resource(
        [{"check_id": "t", "check_config": {"type": "tool_order", "before": "look", "after": "pay"}}]
    )
    with pytest.raises(BadInput, match="unknown tool 'look'; the nearest is 'lookup'"):
        shop.apply(tools=[{"tool_id": "lookup"}, {"tool_id": "pay"}])


def test_a_file_sets_only_the_first_active_version(app):
    versions = [{"version_id": "v1"}, {"version_id": "v2"}]
    shop = app.resource(versions=versions, active_version="v1")
    assert "v1 stays active" in shop.apply(versions=versions, active_version="v2")["notes"][-1]
    assert [v["status"] for v in shop.call("list_versions")["versions"]] == ["active", "draft"]


def test_a_file_does_not_set_the_first_version_around_a_gate_that_stands(app):
    versions, gate = [{"version_id": "v1"}], {"test_set_ids": ["set"]}
    shop = app.resource(versions=versions, test_sets=[{"test_set_id": "set"}], publish_gate=gate)
    assert "around the gate" in str(shop.apply(versions=versions, active_version="v1")["notes"])
    assert shop.call("list_versions")["active_version"] is None


def test_a_request_keeps_the_code_that_a_file_named(app, tmp_path):
    (tmp_path / "own_rules.py").write_text("def short(transcript):\n    return len(transcript.parts) < 3\n")
    (path := tmp_path / "evals.yaml").write_text(
        """resources:
  - resource_id: coded
    tools: [{tool_id: t, python: "own_rules:short"}]
    checks: [{check_id: short, check_config: {type: python, function: "own_rules:short"}}]
    dashboards: [{config_id: live, check_ids: [short]}]
"""
    )
    app.apply_file(path)
    exported = app.call("export_config", resource_id="coded")["yaml"]
    assert app.call("apply_config", config=exported)["changes"] == []
    app.call("apply_config", config={"resources": [{"resource_id": "coded", "tools": [{"tool_id": "t"}]}]})
    assert app.call("export_config", resource_id="coded")["yaml"] == exported
    path.write_text(path.read_text().replace('function: "own_rules:short', 'function: "own_rules:gone'))
    with pytest.raises(BadInput, match=r"evals.yaml:4: .*cannot load own_rules:gone"):
        app.apply_file(path)


def test_a_restart_undoes_no_edit(app, tmp_path):
    text = "resources: [{resource_id: kept, checks: [{check_id: a, name: A, check_config: {type: sensitive_data}}]}]"
    (path := tmp_path / "evals.yaml").write_text(text)
    app.apply_file(path, only_if_changed=True)
    app.call("update_eval_check", resource_id="kept", check_id="a", name="Edited")
    path.write_text(f"# A comment is no change.\n{text}")
    assert app.apply_file(path, only_if_changed=True)["changes"] == []
    path.write_text(text.replace("name: A", "name: B"))
    assert app.apply_file(path, only_if_changed=True)["changes"][0]["fields"]["name"] == ["Edited", "B"]


def test_prune_deletes_what_is_not_named_with_its_runs(app):
    kept, gone = app.resource([says("a", "1"), says("b", "2")]), app.resource()
    app.send(gone.event(), kept.event())
    applied = kept.apply(
        prune=True, checks=[says("a", "1")], dashboards=[{"config_id": "live", "check_ids": ["a"]}]
    )
    assert {("delete", "checks", "b"), ("delete", "resource", gone.key[1])} <= set(changes(applied))
    assert kept.totals() == {"failed": 1}
    with pytest.raises(NotFound):
        gone.call("get_resource")
    assert app.runtime.db.query("SELECT DISTINCT resource_id FROM conversation_rows") == [(kept.key[1],)]
    gone.apply(checks=[says("a", "1")], dashboards=[{"config_id": "live", "check_ids": ["a"]}])
    assert gone.totals() == {}


def test_processes_that_edit_at_once_lose_nothing(tmp_path):
    key = ("agent", "it's a \\ 'shop'\u2603")
    with ClickHouseHttp(tmp_path) as server:
        databases = [Database(Settings(clickhouse=server.url)) for _ in range(3)]
        migrate(databases[0])
        watcher = Catalog(databases[0])
        assert watcher.entries() == {}

        def add(number):
            catalog = Catalog(databases[number])
            for index in range(5):
                version = Version(version_id=f"{number}.{index}")
                catalog.edit(key, lambda entry, new=version: entry.resource.versions.append(new), create=True)

        threads = [threading.Thread(target=add, args=(number,)) for number in range(3)]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
        assert watcher.entries(max_age=60) == {}
        assert (len(watcher.get(key).resource.versions), watcher.get(key).revision) == (15, 15)
        for database in databases:
            database.close()
