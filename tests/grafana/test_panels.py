"""Every SQL panel, expanded as Grafana would and run by the real engine, against the API's numbers."""

import json
import time
from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstream.store import counts
from tests.grafana.filling import asker, fill_shop
from tests.grafana.rendering import Viewer, load, targets
from tests.support.app import Handle, judged, says, until

START, END, HOUR, DAY = 1796083200, 1798761600, 3600, 86400  # December 2026
NAMES = {"PASS": "passed", "FAIL": "failed", "SUSPECT": "suspect", "INFRA": "infra", "PENDING": "pending"}
NAMES |= {"Runs": "runs", "Pass rate": "score", "Low": "low", "High": "high"}


@pytest.fixture(autouse=True, scope="module")
def quick_rollup():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(counts._GRACE, True, 1000)
        yield


def quality(app, resource, dashboard="live", check="All checks", since=START, until=END, step=DAY):
    viewer = Viewer("quality", asker(app), since, until, step)
    return viewer.choose(resource=f"agent/{resource}", dashboard=dashboard, check=check)


def roll_up(app):
    time.sleep(0.01)
    counts.roll_up(app.runtime.db)


def same(row, answer):
    shown = {NAMES[name]: value for name, value in row.items() if name in NAMES}
    assert shown
    assert shown == pytest.approx({name: answer[name] for name in shown})


def same_points(rows, answer):
    points = {p["time"][:19].replace("T", " "): p for p in answer["points"] if p["runs"]}
    assert [row["time"] for row in rows] == list(points)
    for row in rows:
        same(row, points[row["time"]])


def test_the_panels_equal_the_api_on_the_airline_data(app, shared_data):
    app.apply_file(shared_data / "airline.evals.yaml")
    events = (shared_data / "airline.events.jsonl").read_bytes().splitlines()
    failing = json.loads((shared_data / "airline.expected.json").read_text())["failed_by_check"]
    airline = Handle(app, "airline")
    app.send(*events)
    roll_up(app)
    for check, again in (("All checks", []), ("no_handoff", events[::2]), ("All checks", events)):
        if again:
            app.send(*again)
        viewer, whole = quality(app, "airline", "Production", check), check == "All checks"
        answer = airline.timeseries(config_id="production", interval="day", check_id=None if whole else check)
        failed = 132 if whole else len(failing[check])
        assert (answer["totals"]["runs"], answer["totals"]["failed"]) == (200, failed)
        for title in ("Pass rate", "Runs", "By version"):
            (row,) = viewer.rows(title)
            same(row, answer["totals"])
        for title in ("Pass rate and its interval", "Verdicts"):
            same_points(viewer.rows(title), answer)
        scores = [point["score"] for point in answer["points"] if point["runs"]]
        assert [row["rate"] for row in viewer.rows("Pass rate by version")] == pytest.approx(scores)
        listed = airline.runs(config_id="production", failed_only=True, check_ids=[] if whole else [check])
        assert [row["Run"] for row in viewer.rows("Newest failed runs")] == [
            r["eval_run_id"] for r in listed
        ][:100]
        reasons = Counter()
        for row in viewer.rows("Top reasons"):
            reasons[row["Check"]] += row["Failures"]
        assert reasons == {
            name: len(ids) for name, ids in failing.items() if ids and (whole or name == check)
        }
    assert {row["Check"]: row["FAIL"] for row in viewer.rows("By check")} == {
        k: len(v) for k, v in failing.items()
    }
    answer = airline.timeseries(config_id="production", interval="day", check_id="no_apology")
    rates = [row["rate"] for row in viewer.rows("Pass rate by check") if row["check"] == "no_apology"]
    assert rates == pytest.approx([point["score"] for point in answer["points"] if point["runs"]])
    assert viewer.rows("What became of events") == [{"Outcome": "scored", "Events": 500}]


def test_a_broken_judge_does_not_move_the_pass_rate(app):
    shop = app.resource([says("greets", "Hello"), judged("calm", "Calm.")])
    app.send(shop.event(), shop.event("Go away"))
    until(lambda: shop.totals() == {"failed": 1, "infra": 1})
    viewer = quality(app, shop.key[1])
    assert viewer.rows("Pass rate") == [{"Pass rate": None, "Low": None, "High": None}]
    same(viewer.rows("Runs")[0], shop.timeseries()["totals"])


def test_any_id_stays_text(app):
    odd = "it's \\' $__toTime ${x} {a,b} %41 é"
    shop = Handle(app, odd)
    shop.apply(checks=[says(odd, "Hello")], dashboards=[{"config_id": odd, "check_ids": [odd]}])
    app.send(shop.event("Go away"))
    viewer = quality(app, odd, odd, odd)
    assert viewer.rows("Runs")[0]["FAIL"] == 1
    assert viewer.rows("Top reasons")[0]["Check"] == odd


def test_an_empty_store_and_an_empty_choice_are_no_error(app):
    for name in ("quality", "batches"):
        viewer = Viewer(name, asker(app), START, END)
        viewer.values |= dict.fromkeys(("resource", "dashboard", "check", "batch"), "")
        for title, _ in targets(viewer.dashboard, "rawSql"):
            assert not any(value for row in viewer.rows(title) for value in row.values()), title


def test_only_the_newest_hours_are_read_for_the_failed_runs(app):
    shop = app.resource()
    app.send(*(shop.event("Go away", completed_at=START + n * 1000) for n in range(250)))
    newest = [run["eval_run_id"] for run in shop.runs()][:100]
    assert [row["Run"] for row in quality(app, shop.key[1]).rows("Newest failed runs")] == newest


seconds = st.sampled_from([0, 1, HOUR - 1, HOUR, 90 * 60, 2 * HOUR, DAY - 1, DAY + 7])
sendings = st.lists(st.lists(st.tuples(seconds, st.booleans()), max_size=6), min_size=1, max_size=4)


@settings(max_examples=10)
@given(sendings, seconds, seconds, st.sampled_from(["minute", "hour", "day"]))
def test_counts_are_exact_wherever_the_rollup_stands(app, sendings, start, length, interval):
    shop = app.resource()
    for number, sending in enumerate(sendings):
        if number % 2:
            roll_up(app)
        events = [shop.event("Hello" if good else "No", completed_at=START + at) for at, good in sending]
        if events:
            app.send(*events)
    since, end = START + start // 2, START + start + length + 1
    step = {"minute": 60, "hour": HOUR, "day": DAY}[interval]
    end = min(end, since + DAY) if interval == "minute" else end
    start_date, end_date = (datetime.fromtimestamp(moment, UTC).isoformat() for moment in (since, end))
    answer = shop.timeseries(start_date=start_date, end_date=end_date, interval=interval)
    rows = quality(app, shop.key[1], since=since, until=end, step=step).rows("Verdicts")
    assert [(row["PASS"], row["FAIL"]) for row in rows] == [
        (point["passed"], point["failed"]) for point in answer["points"] if point["runs"]
    ]


@pytest.fixture(scope="module")
def batch(app, tmp_path_factory):
    return fill_shop(app, tmp_path_factory.mktemp("shop"))


def today(app, name):
    return Viewer(name, asker(app), int(time.time()) - DAY, int(time.time()) + 5)


def test_the_batch_panels_equal_the_summary(app, batch):
    viewer = today(app, "batches").choose(resource="agent/shop")
    (label,) = viewer.options("batch")
    viewer.choose(batch=label)
    assert (batch["passed"], batch["failed"]) == (3, 3)
    for title in ("Batches", "Chosen batch: pass rate", "Chosen batch: runs", "By check"):
        (row,) = viewer.rows(title)
        same(row, batch | {"score": batch["pass_rate"], "runs": batch["total_runs"]})
    assert [(row["test_set"], row["pass_rate"]) for row in viewer.rows("Pass rate of completed batches")] == [
        ("smoke", 0.5)
    ]
    cases = [(row["Case"], row["FAIL"], row["Flaky"]) for row in viewer.rows("By case")]
    assert cases == [("never", 2, ""), ("sometimes", 1, "yes"), ("hello", 0, "")]
    failed = app.call("list_eval_runs", eval_batch_id=batch["eval_batch_id"], failed_only=True)["runs"]
    assert {row["Run"] for row in viewer.rows("Results that did not pass")} == {
        r["eval_run_id"] for r in failed
    }


@pytest.mark.usefixtures("batch")
def test_the_ledger_panels_equal_the_runs_costs(app):
    runs = Handle(app, "shop").runs(config_id="production", start_date="1d", end_date="now")
    cost, viewer = sum(run["cost_usd"] for run in runs), today(app, "pipeline")
    (row,) = viewer.rows("Ledger: by resource and model")
    assert (row["Resource"], row["Requests"], row["Dollars"]) == ("shop", 5, pytest.approx(cost))
    assert sum(row["dollars"] for row in viewer.rows("Ledger: spend of all resources")) == pytest.approx(cost)


@pytest.mark.usefixtures("batch")
def test_versions_are_told_apart_and_links_lead_to_the_runs(app):
    viewer = today(app, "quality").choose(resource="agent/shop", dashboard="production", check="All checks")
    assert [(row["Version"], row["Pass rate"]) for row in viewer.rows("By version")] == [("v2", 0), ("v1", 1)]
    run_id = viewer.rows("Newest failed runs")[0]["Run"]
    (link,) = load("quality")["panels"][-1]["fieldConfig"]["overrides"][0]["properties"][0]["value"]
    url = link["url"].replace("${pages:raw}", app.url).replace("${__value.raw}", run_id)
    assert url == app.call("get_eval_run", eval_run_id=run_id)["url"]
