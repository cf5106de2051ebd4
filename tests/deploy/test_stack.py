"""The Compose deployment from end to end: Apache Kafka, our services, Prometheus, Alertmanager and a webhook."""

import json
import re
import subprocess
import time
from datetime import UTC, datetime
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest

from deploy.kafka import local
from tests.deploy.stack import Processes, Stack, webhook
from tests.grafana.rendering import load, targets
from tests.support.app import Handle, Server, judged, says
from tests.support.clickhouse_http import ClickHouseHttp
from tests.support.model_server import ModelServer

OURS = ("server", "sample-worker", "judge-worker")
TOPIC = "conversation-completed"
RESOURCE = "<!here> & shop"


@pytest.fixture(scope="module")
def deployed(kafka, tmp_path_factory):
    kafka.need_apache_kafka()
    folder = tmp_path_factory.mktemp("compose")
    with (
        ClickHouseHttp(folder / "store") as clickhouse,
        ModelServer() as model,
        webhook() as (hook, posted),
        Processes(folder) as processes,
    ):
        stack = Stack(processes, kafka, clickhouse, SLACK_WEBHOOK_URL=hook, **model.env)
        stack.start_alertmanager()
        prometheus = stack.start_prometheus()
        topics = [*local.JAVA, "-cp", f"{local.fetch()}/*", "org.apache.kafka.tools.TopicCommand"]
        subprocess.run([*topics, *stack.command("topics")], check=True, capture_output=True)
        for service in OURS:
            processes.start(service, *stack.evalstream(service))
        for service in OURS:
            processes.until(lambda service=service: time.sleep(0.5) or stack.healthy(service))
        server = Server()
        server.connect(stack.url, stack.secrets["EVALSTREAM_TOKEN"])
        processes.callback(server.connection.close)
        shop = Handle(server, RESOURCE)
        checks = [says("greets", "Hello"), judged("calm", 'The agent never says "idiot".')]
        shop.apply(checks=checks, dashboards=[{"config_id": "live", "check_ids": ["greets", "calm"]}])
        processes.until(
            lambda: len(prometheus.query('evalstream_runs_total{verdict="FAIL"}') or ()) == len(OURS)
        )
        events = [shop.event(reply, completed_at=time.time()) for reply in ["Hello"] * 10 + ["Go away"] * 20]
        kafka.send(TOPIC, [json.dumps(event).encode() for event in events])
        processes.until(lambda: prometheus.query("sum(evalstream_runs_total) == 30"))
        yield SimpleNamespace(
            stack=stack, prometheus=prometheus, posted=posted, server=server, until=processes.until
        )


def test_failing_conversations_in_kafka_end_in_a_notification_that_links_to_them(deployed):
    (message,) = deployed.until(lambda: deployed.posted)[0]["attachments"]
    assert message["title"] == "EvalstreamFailureRateHigh"
    assert message["text"].startswith("&lt;!here> &amp; shop: greets failed in ")
    page, runbook = re.findall(r"<(http[^|]+)\|", message["text"])
    assert page.startswith(f"{deployed.stack.url}/dashboard?")
    asked = dict(parse_qsl(urlsplit(page).query))
    asked |= {"check_ids": [asked.pop("check_id")], "start_date": "1h", "end_date": "now"}
    assert len(deployed.server.call("list_performance_dashboard_runs", **asked)["runs"]) == 20
    assert "evalstream failures" in httpx2.get(runbook, verify=False).text


def test_prometheus_scrapes_every_service_and_only_the_failing_check_alerts(deployed):
    up = deployed.prometheus.query("up == 1")
    assert {each["metric"]["service"] for each in up} == set(OURS)
    alerts = deployed.until(lambda: deployed.prometheus.query('ALERTS{alertstate="firing"}'))
    assert [each["metric"]["check"] for each in alerts] == ["greets"]
    # A stage is needed by the server, and found at its worker.
    assert (
        len(deployed.prometheus.query("evalstream_stage_needed and on (stage) evalstream_stage_up == 1")) == 2
    )
    rules = [rule for group in deployed.prometheus.get("rules")["groups"] for rule in group["rules"]]
    assert [rule["lastError"] for rule in rules if rule["health"] == "err"] == []


def test_every_promql_panel_and_variable_has_data(deployed):
    dashboard, prometheus = load("pipeline"), deployed.prometheus

    def expand(expression):
        return re.sub(r"\$(resource|dashboard|check)\b", ".*", expression).replace("$__rate_interval", "5m")

    results = {}
    for title, expression in targets(dashboard, "expr"):
        results[title] = deployed.until(lambda expression=expression: prometheus.query(expand(expression)))
        assert all(each["value"][1] != "NaN" for each in results[title]), title
    (rate,) = [
        each for each in results["Failure rate, as alerts see it"] if each["metric"]["check"] == "greets"
    ]
    assert float(rate["value"][1]) == pytest.approx(2 / 3, abs=0.01)
    # Three processes report the day's spend, which is shown once.
    spent = float(prometheus.query("sum(evalstream_model_spend_usd_total)")[0]["value"][1])
    today = expand(dict(targets(dashboard, "expr"))["Spent today"])
    if datetime.now(UTC).strftime("%H:%M") > "00:05":
        deployed.until(lambda: float(prometheus.query(today)[0]["value"][1]) == pytest.approx(spent))

    options = {}
    for variable in dashboard["templating"]["list"]:
        if found := re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]):
            options[variable["name"]] = prometheus.get(
                f"label/{found[2]}/values", **{"match[]": expand(found[1])}
            )
        elif found := re.fullmatch(r"query_result\((.+)\)", variable["query"]):
            options[variable["name"]] = [each["metric"]["url"] for each in prometheus.query(found[1])]
    assert options == {
        "pages": [deployed.stack.url],
        "resource": [RESOURCE],
        "dashboard": ["live"],
        "check": ["calm", "greets"],
    }


def test_the_demo_profile_fills_the_server(deployed):
    command, env = deployed.stack.evalstream("demo")
    done = subprocess.run([*command, "--once"], env=env, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stderr) == (0, "")
    assert "looks_before_refunding" in done.stdout or "Looks the order up" in done.stdout
