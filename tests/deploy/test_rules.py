"""promtool's unit tests, written from a table: in each story exactly the named alerts fire, and no other."""

import json
import re

import pytest
import yaml

from evalstream.server.runbooks import runbook
from evalstream.urls import Urls
from tests.deploy.programs import DEPLOY, ROOT, run

RULES = [str(DEPLOY / "prometheus" / name) for name in ("records.yml", "alerts.yml")]
ALERTS = {
    rule["alert"].removeprefix("Evalstream"): rule
    for group in yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    for rule in group["rules"]
}
RESOURCE = {"resource_type": "agent", "resource_id": "a&b shop"}
DASHBOARD = RESOURCE | {"dashboard": "live #1"}
NOWHERE = dict.fromkeys(DASHBOARD, "")
DAY = 24 * 60


def series(name, values, **labels):
    """Values are a minute apart, in promtool's notation."""
    listed = ",".join(f'{label}="{value}"' for label, value in ({"instance": "a"} | labels).items() if value)
    name = name if name.startswith(("up", "process_")) else f"evalstream_{name}"
    return [{"series": f"{name}{{{listed}}}", "values": values}]


def counter(*spells):
    """From zero, through spells of (minutes, count a minute)."""
    total, values = 0, [0]
    for minutes, rate in spells:
        values += [int(total := total + rate) for _ in range(minutes)]
    return " ".join(map(str, values))


def results(check="polite", instance="a", **verdicts):
    """Each verdict has its spells, or its values."""
    found = series("runs_total", "0x2000", verdict="PASS", check="", instance=instance, **DASHBOARD)
    found = found if check == "polite" else []
    for verdict, spells in ({"PASS": "0x2000", "FAIL": "0x2000", "INFRA": "0x2000"} | verdicts).items():
        values = spells if isinstance(spells, str) else counter(*spells)
        found += series("results_total", values, check=check, verdict=verdict, instance=instance, **DASHBOARD)
    return found


def events(where=DASHBOARD, **outcomes):
    return [
        s
        for o, spells in outcomes.items()
        for s in series("events_total", counter(*spells), outcome=o, **where)
    ]


def steady(passed, failed, minutes=30):
    return results(PASS=[(minutes, passed)], FAIL=[(minutes, failed)])


def limit(share):
    return series("max_failure_rate", f"{share}x30", **DASHBOARD)


def on_two(name, values, **labels):
    return series(name, values, **labels) + series(name, values, instance="b", **labels)


def budget(spent):
    return on_two("spent_today_usd", f"{spent}x9", **RESOURCE) + on_two(
        "daily_budget_usd", "50x9", **RESOURCE
    )


def born(at):
    """A series that had counted 30 failures by its first scrape."""
    labels = DASHBOARD | {"check": "polite", "verdict": "FAIL"}
    return results(FAIL="_x5 30x9") + series("results_created", f"_x5 {at}x9", **labels)


OUTAGE = [(10, 20), (50, 0)]
NEEDED = series("stage_needed", "1x20", stage="judge")
# The story, the minute at which it is looked at, its series, and the alerts that fire.
STORIES = {
    "a check fails often": (3, steady(10, 10), "FailureRateHigh"),
    "a check fails seldom": (30, steady(95, 5), ""),
    "one failure in one": (10, results(FAIL="0 0 1x9"), ""),
    "a rate that chance could explain": (15, steady(1.5, 0.45), ""),
    "two workers each see too few": (
        3,
        results(FAIL="0 3x9") + results(FAIL="0 3x9", instance="b"),
        "FailureRateHigh",
    ),
    "a worker restarts": (4, results(FAIL="0 3 3 0 3"), "FailureRateHigh"),
    "failures before the first scrape": (7, born(290), "FailureRateHigh"),
    "a new Prometheus meets old failures": (7, born(-200_000), ""),
    "a stricter limit": (3, steady(950, 50) + limit(0.01), "FailureRateHigh"),
    "a looser limit": (30, steady(10, 10) + limit(0.6), ""),
    "a limit of none at all": (3, results(PASS=[(9, 99)], FAIL="0 0 1x9") + limit(0), "FailureRateHigh"),
    "a quiet agent fails": (400, steady(1 / 60, 1 / 60, 400), "FailureRateHighForADay"),
    "a busy agent is well again": (110, results(PASS=[(110, 10)], FAIL=[(30, 50), (80, 0)]), ""),
    "a rise below the limit": (130, results(PASS=[(130, 100)], FAIL=[(100, 1), (30, 10)]), "FailureRateRose"),
    "the usual failures": (130, steady(100, 10, 130), ""),
    "a judge outage": (
        55,
        steady(19, 1, 60)
        + results("judged", PASS=OUTAGE, FAIL=[(10, 1), (50, 0)], INFRA=[(10, 0), (50, 20)])
        + events(scored=[(60, 20)])
        + on_two("pending_age_seconds", "0x9 0+60x50", **DASHBOARD)
        + series("model_state", "0x9 1x50", model="m", state="down")
        + series("model_requests_total", "0+2x59", model="m"),
        "InfraHigh RunsWaiting ModelFailing",
    ),
    "a judge's hiccup": (
        20,
        results(PASS=[(20, 20)], INFRA="0 6x20")
        + on_two("pending_age_seconds", "1000x20", **DASHBOARD)
        + series("model_requests_total", "0+2x20", model="m")
        + series("model_state", "0x15 1x5", model="m", state="down")
        + series("model_state", "1x15 0x5", model="m", state="ok"),
        "",
    ),
    "a model that nobody asks": (20, series("model_state", "1x20", model="m", state="down"), ""),
    "the judge is back": (40, results(PASS=[(10, 0), (30, 5)], INFRA=[(10, 20), (30, 0)]), ""),
    "only other versions": (10, events(other_version=[(10, 5)], scored=[(10, 0)]), "NothingScored"),
    "other versions too": (10, events(other_version=[(10, 5)], scored=[(10, 1)]), ""),
    "a filter that matches nothing": (20, events(filtered=[(20, 5)]), "NothingScored"),
    "none in the sample": (10, events(not_sampled=[(10, 5)], filtered=[(10, 5)], scored=[(10, 0)]), ""),
    "no dashboard": (10, events(RESOURCE, no_dashboard=[(10, 5)]), "NothingScored"),
    "a dashboard at last": (10, events(RESOURCE, no_dashboard=[(10, 5)]) + results(), ""),
    "traffic stops": (55, events(scored=[(20, 5), (40, 0)]), "TrafficStopped"),
    "a trickle pauses": (55, events(scored=[(20, 0.1), (40, 0)]), ""),
    "another night": (DAY + 100, events(scored=[(20, 5), (DAY - 20, 0), (20, 5), (90, 0)]), ""),
    "a draft is live": (3, series("draft_events_total", "0 0 1 1", **RESOURCE), "DraftHasTraffic"),
    "a draft was live": (40, series("draft_events_total", "0 1x40", **RESOURCE), ""),
    "the budget is spent": (1, budget(50.2), "BudgetSpent"),
    "two processes report one sum": (1, budget(30), ""),
    "an invalid event": (3, events(NOWHERE, invalid=[(1, 1), (9, 0)]), "DeadLetters"),
    "a mistyped resource": (3, events(NOWHERE, unknown_resource=[(9, 1)]), "UnknownResource"),
    "both, long ago": (
        40,
        events(NOWHERE, invalid=[(1, 1), (40, 0)], unknown_resource=[(1, 1), (40, 0)]),
        "",
    ),
    "lag grows": (20, series("consumer_lag", "0+500x20", stage="sample", partition="0"), "LagGrowing"),
    "a backlog drains": (20, series("consumer_lag", "90000-500x20", stage="sample", partition="0"), ""),
    "the store is away": (10, series("store_errors_total", "0+5x10"), "StoreFailing"),
    "one store error": (6, series("store_errors_total", "0 1x10"), ""),
    "the last worker is gone": (8, NEEDED + series("stage_up", "1 1 stale", stage="judge"), "WorkerDown"),
    "a worker is stuck": (8, NEEDED + series("stage_up", "1 0x9", stage="judge"), "WorkerDown"),
    "a rebalance": (3, NEEDED + series("stage_up", "1 0 0 0 1", stage="judge"), ""),
    "scrapes fail": (5, series("up", "0x9", job="evalstream"), "ProcessDown"),
    "a crash loop": (9, series("process_start_time_seconds", "0+60x9", job="evalstream"), "ProcessDown"),
    "another job is down": (5, series("up", "0x9", job="node"), ""),
}
SERVER = series("server_info", "1x2000", url="https://evals.example")
FIRING = 'count(ALERTS{alertstate="firing"}) by (alertname) ^ 0'


def promtool(folder, test):
    order = ["evalstream-day", "evalstream-records", "evalstream-agents", "evalstream-pipeline"]
    document = {"rule_files": RULES, "group_eval_order": order, "tests": [{"interval": "1m"} | test]}
    (folder / "test.json").write_text(json.dumps(document))
    run("promtool", "test", "rules", folder / "test.json")


@pytest.mark.parametrize("story", STORIES)
def test_only_the_right_alerts_fire(story, tmp_path):
    minute, inputs, alerts = STORIES[story]
    firing = [{"labels": f'{{alertname="Evalstream{alert}"}}', "value": 1} for alert in alerts.split()]
    check = {"expr": FIRING, "eval_time": f"{minute}m", "exp_samples": firing}
    promtool(tmp_path, {"input_series": SERVER + inputs, "promql_expr_test": [check]})


def test_every_alert_has_a_story_a_runbook_and_a_row_in_the_manual():
    assert {alert for _, _, alerts in STORIES.values() for alert in alerts.split()} == ALERTS.keys()
    manual = (ROOT / "docs/alerts.md").read_text()
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook_url"].endswith(f"/runbooks/{name}")
        assert re.search(r"^1\. ", runbook(name), re.MULTILINE)
        assert f"[`Evalstream{name}`]" in manual


URLS, KEY = Urls("https://evals.example"), tuple(RESOURCE.values())


@pytest.mark.parametrize(
    ("alert", "minute", "inputs", "labels", "url", "summary"),
    [
        ("FailureRateHigh", 3, SERVER + steady(10, 10), DASHBOARD | {"check": "polite"},
         URLS.dashboard(KEY, "live #1", failed_check="polite"),
         "a&b shop: polite failed in 50% of the last 15 minutes' conversations on live #1"),
        ("NothingScored", 10, SERVER + events(unpublished=[(10, 5)]), DASHBOARD, URLS.dashboard(KEY, "live #1"),
         "a&b shop: conversations arrive, and live #1 scores none"),
        ("NothingScored", 10, SERVER + events(RESOURCE, no_dashboard=[(10, 5)]), RESOURCE, URLS.resource(KEY),
         "a&b shop: conversations arrive, and there is no dashboard to score them"),
        ("ProcessDown", 20, series("server_info", "1 stale", url=URLS.base), {}, f"{URLS.base}/",
         "Prometheus finds no evalstream server; read its log, and Prometheus's list of targets"),
    ],
)  # fmt: skip
def test_an_alert_links_to_its_page(tmp_path, alert, minute, inputs, labels, url, summary):
    annotations = {"summary": summary, "url": url, "runbook_url": f"{URLS.base}/runbooks/{alert}"}
    expected = {"exp_labels": labels | {"severity": "critical"}, "exp_annotations": annotations}
    check = {"alertname": f"Evalstream{alert}", "eval_time": f"{minute}m", "exp_alerts": [expected]}
    promtool(tmp_path, {"input_series": inputs, "alert_rule_test": [check]})
