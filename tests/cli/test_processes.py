"""Commands as whole processes: with no server, at the same time, and as the server."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

from tests.support.app import Handle, Process, command, says

CONFIG = {"resource_id": "shop", "checks": [says("greets", "Hello")]}
CONFIG["dashboards"] = [{"config_id": "live", "check_ids": ["greets"]}]


def test_commands_with_no_server_share_the_folder(tmp_path):
    folder = tmp_path / ("a long name " * 10)

    def create(name):
        config = json.dumps(says(name, "x")["check_config"])
        return command("checks", "create", name, "-r", "shop", "--check-config", config, "--data-dir", folder)

    with ThreadPoolExecutor() as pool:
        assert [(done.returncode, done.stderr) for done in pool.map(create, "abc")] == [(0, "")] * 3
    listed = json.loads(command("checks", "list", "--json", "--data-dir", folder).stdout)
    assert sorted(check["check_id"] for check in listed["checks"]) == ["a", "b", "c"]


def test_a_restart_keeps_runs_and_edits_and_logs_no_secret(tmp_path):
    (config := tmp_path / "evals.yaml").write_text(json.dumps({"resources": [CONFIG]}))
    arguments = ("serve", "--config", config, "--data-dir", tmp_path / "data")
    with Process(tmp_path / "log", *arguments, token="hunter2-token") as server:
        shop = Handle(server, "shop")
        server.send(shop.event())
        shop.call("update_performance_dashboard", config_id="live", name="Edited")
        assert server.stop() == 0
        server.start()
        assert shop.totals() == {"passed": 1}
        assert shop.call("list_performance_dashboards")["dashboards"][0]["name"] == "Edited"
    assert (
        "Serving http" in (log := server.log.read_text()) and "hunter2" not in log and "Traceback" not in log
    )


def test_a_server_that_cannot_start_says_why(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = command("serve", "--data-dir", tmp_path, "--port", taken.getsockname()[1])
    assert (refused.returncode, "choose another --port" in refused.stderr) == (2, True)
    (config := tmp_path / "evals.yaml").write_text("resources:\n  - resource: shop\n")
    refused = command("serve", "--data-dir", tmp_path, "--port", 0, "--config", config)
    assert (refused.returncode, "evals.yaml:2: " in refused.stderr) == (2, True)


def test_the_demo_prints_what_is_failing_and_leaves_nothing_behind(tmp_path, model_server, monkeypatch):
    monkeypatch.setenv("EVALSTREAM_CLICKHOUSE", "not to be used")
    shown = command("demo", "--once", "--port", 0, cwd=tmp_path)
    assert (shown.returncode, shown.stderr, list(tmp_path.iterdir())) == (0, "", [])
    for words in (
        "generated conversations",
        "Judge checks are on",
        "version v2",
        "Looks the order up before refunding",
    ):
        assert words in shown.stdout
