"""Alerts for someone who runs only `evalstream serve`."""

import re
import shutil
import time

import httpx2
import pytest
from prometheus_client.metrics import MetricWrapperBase

from evalstream import metrics
from tests.deploy.programs import DEPLOY, ROOT
from tests.deploy.stack import Processes, Prometheus
from tests.support.app import Process, judged, says, until
from tests.support.clickhouse_http import free_port


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedded")
    with Process(folder / "log", "serve", data_dir=folder / "data") as running:
        yield running


def scrape(server):
    return httpx2.get(f"{server.url}/metrics", verify=False).text


def test_failures_from_before_the_first_scrape_alert_and_no_worker_is_missed(server, tmp_path):
    shop = server.resource()
    server.send(*(shop.event("Go away", completed_at=time.time()) for _ in range(8)))
    config = shutil.copytree(DEPLOY / "prometheus", tmp_path / "config") / "local.yml"
    moved = {
        "127.0.0.1:8321": server.url.removeprefix("http://"),
        "127.0.0.1:9093": f"127.0.0.1:{free_port()}",
    }
    config.write_text(re.sub(r"127\.0\.0\.1:\d+", lambda found: moved[found[0]], config.read_text()))
    with Processes(tmp_path) as processes:
        prometheus = Prometheus(
            processes, config, [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/db"]
        )
        processes.until(lambda: prometheus.query('ALERTS{alertstate="firing"}'))
        processes.until(lambda: not prometheus.query('ALERTS{alertname!~".*FailureRate.*"}'))
        (alert,) = [a for a in prometheus.get("alerts")["alerts"] if a["state"] == "firing"]
    link = shop.timeseries()["url"].partition("&start_date")[0]
    assert alert["annotations"]["url"] == f"{link}&failed_only=true&check_id=greets"
    page = httpx2.get(alert["annotations"]["url"], verify=False)
    assert page.status_code == 200
    assert "/runs/run_" in page.text


def test_series_start_at_zero_and_go_with_their_dashboard(server):
    shop = server.resource([says("greets", "Hello"), judged("calm", "Calm.", model="openai-gpt-5")])
    own = f'dashboard="live",resource_id="{shop.key[1]}",resource_type="agent"'
    wanted = [
        f'evalstream_results_total{{check="calm",{own},verdict="FAIL"}} 0.0',
        'evalstream_model_requests_total{model="openai-gpt-5",outcome="down"} 0.0',
        'evalstream_model_spend_usd_total{model="anthropic-claude-haiku-5-5",purpose="judge"} 0.0',
    ]
    until(lambda: set(wanted) <= set(scrape(server).splitlines()))
    shop.call("delete_performance_dashboard", config_id="live")
    until(lambda: own not in scrape(server))


def test_events_cannot_add_series(server):
    before = scrape(server)
    server.send(
        {"resource_id": "made-up-name", "conversation_id": "1", "completed_at": 1, "messages": []}, b"{"
    )
    assert scrape(server) != before
    assert "made-up-name" not in scrape(server)


def test_the_rules_and_the_manual_name_the_metrics_that_exist():
    declared = {m.describe()[0].name for m in vars(metrics).values() if isinstance(m, MetricWrapperBase)}

    def named(*paths):
        text = "".join(path.read_text() for path in paths)
        return {
            re.sub("_(total|created|bucket)$", "", name) for name in re.findall(r"evalstream_\w+\w", text)
        }

    assert named(*DEPLOY.glob("prometheus/*.yml")) <= declared
    assert named(ROOT / "docs/alerts.md") == declared
