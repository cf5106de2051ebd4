"""The timeseries, the runs and the investigation."""

from pathlib import Path

import pytest

from evalstream.demo import traffic
from evalstream.model.time import now, read_time, to_datetime
from evalstream.stats.grouping import group_alike
from tests.support.app import DECEMBER, Handle, judged, says, until


def test_a_timeseries_has_every_bucket_and_an_exclusive_end(app):
    shop = app.resource()
    moments = ("2026-12-01T00:00:00", "2026-12-01T23:59:59.999999", "2026-12-03T01:00:00+02:00", "2026-12-04")
    app.send(*(shop.event("Hello" if n else "Bye", completed_at=moment) for n, moment in enumerate(moments)))
    series = shop.timeseries(end_date="2026-12-04", interval="day")
    assert [(p["time"], p["runs"], p["score"]) for p in series["points"]] == [
        ("2026-12-01T00:00:00Z", 2, 0.5), ("2026-12-02T00:00:00Z", 1, 1.0), ("2026-12-03T00:00:00Z", 0, None),
    ]  # fmt: skip
    assert [round(series["totals"][name], 3) for name in ("score", "low", "high")] == [0.667, 0.208, 0.939]
    assert series["url"].startswith(f"{app.url}/dashboard?")
    ends = ("2026-12-01T02:00", "2026-12-03", "2027-01-01")
    assert [len(shop.timeseries(end_date=end)["points"]) for end in ends] == [120, 48, 31]
    assert len(shop.timeseries(start_date="31d", end_date="now")["points"]) == 32


def test_a_broken_judge_does_not_read_as_a_rate_of_zero(app):
    shop = app.resource([says("greets", "Hello"), judged("kind", "Is kind.")])
    app.send(shop.event("Hello"), shop.event("Bye"))
    until(lambda: shop.totals() == {"failed": 1, "infra": 1} and shop.totals(check_id="kind") == {"infra": 2})
    assert shop.timeseries()["totals"]["score"] is None
    assert shop.timeseries(check_id="greets")["totals"]["score"] == 0.5
    (dashboard,) = shop.call("investigate_failures", **DECEMBER)["dashboards"]
    assert "ANTHROPIC_API_KEY" in dashboard["infra_reasons"][0]["reason"]
    assert any("rescore" in step for step in dashboard["next_steps"])


def test_a_run_has_the_shape_of_the_manual(app):
    shop = app.resource()
    app.send(shop.event("Bye", conversation_id=81, version_id="v7", metadata={"deep": {"a": [1]}}))
    (run,) = shop.runs(failed_only=True)
    fields = {
        "conversation_id": "81",
        "status": "completed",
        "verdict": "FAIL",
        "version_id": "v7",
        "config_id": "live",
    }
    assert run.items() >= (fields | {"completed_at": "2026-12-15T12:30:00Z"}).items()
    (result,) = run["result"]["rule_results"]
    assert (result["check_id"], result["passed"], result["cited_messages"]) == ("greets", False, [2])
    detail = app.call("get_eval_run", eval_run_id=run["eval_run_id"])
    assert detail.items() >= (run | {"metadata": {"deep": {"a": [1]}}}).items()
    assert [(part["kind"], part["text"]) for part in detail["transcript"]] == [
        ("user", "Hi"),
        ("reply", "Bye"),
    ]


def test_paging_misses_none_of_the_runs_that_share_a_moment(app):
    shop = app.resource()
    app.send(
        *(shop.event("Bye" if n % 3 else "Hello", completed_at=f"2026-12-{10 + n % 2}") for n in range(30))
    )
    failed = shop.runs(failed_only=True, page_size=4)
    assert len({run["eval_run_id"] for run in failed}) == len(failed) == 20
    assert [run["completed_at"] for run in failed] == sorted(
        (run["completed_at"] for run in failed), reverse=True
    )


def test_the_investigation_of_the_demo_names_the_check_the_reason_and_the_version(app):
    app.call(
        "apply_config",
        config=Path(traffic.__file__).with_name("evals.yaml").read_text().partition("    agent:")[0],
    )
    app.send(*traffic.month(read_time("2027-01-01")))
    found = Handle(app, "shop").call("investigate_failures", end_date="2027-01-01")
    worst, promises, *others = found["dashboards"][0]["checks"]
    assert (worst["check_id"], worst["trend"]) == ("looks_before_refunding", "worse")
    assert "get_order before each call of issue_refund" in worst["groups"][0]["reason"]
    assert worst["groups"][0]["failures"] == worst["totals"]["failed"]
    assert [(c["key"], c["value"]) for c in worst["concentrations"]] == [("version_id", "v2")]
    assert [(c["key"], c["value"]) for c in promises["concentrations"]] == [("channel", "email")]
    assert [(check["trend"], check["concentrations"]) for check in others] == [("steady", [])] * 2
    assert "version v2" in found["summary"]
    example = app.call("get_eval_run", eval_run_id=worst["groups"][0]["examples"][0]["eval_run_id"])
    assert example["result"]["rule_results"][0]["verdict"] == "FAIL"
    shallow = Handle(app, "shop").call("investigate_failures", end_date="2027-01-01", depth=5)
    (group,) = shallow["dashboards"][0]["checks"][0]["groups"]
    assert (group["estimated"], group["failures"]) == (True, worst["totals"]["failed"])


@pytest.mark.parametrize(
    ("setup", "event", "cause"),
    [
        ({}, None, "No events reached it"),
        ({"live": {"enabled": False}}, {}, "disabled"),
        ({"live": {"sample_rate": 0}}, {}, "not sampled (sample_rate is 0)"),
        ({"live": {"filter": {"channel": "web"}}}, {}, "(the filter wants channel in ['web'])"),
        ({"versions": [{"version_id": "v1"}]}, {}, "evalstream publish v1"),
        ({"versions": [{"version_id": "a"}, {"version_id": "b"}], "active_version": "a"}, {"version_id": "b"},
         "another version than the active one, a"),
        ({}, {"resource_type": "workforce"}, "(workforce)"),
        ({}, {"resource_id": "shpo"}, "unknown resource 'shpo'"),
        ({}, {"completed_at": "2026-10-01"}, "outside this window, at 2026-10-01"),
        ({}, {"messages": None}, "1 event was invalid"),
    ],
)  # fmt: skip
def test_an_empty_dashboard_says_why(app, setup, event, cause):
    shop = app.resource(**setup)
    if event is not None:
        app.send(shop.event(completed_at=to_datetime(now() - 1)) | event)
    found = shop.call("investigate_failures")
    assert cause in found["dashboards"][0]["why_empty"]
    assert cause in found["summary"]
    assert cause in shop.timeseries(start_date="7d", end_date="now")["why_empty"]


def test_a_tool_that_is_never_called_is_pointed_out(app):
    never = {"type": "tool_usage", "tool_id": "delete_usr", "operator": "at_most", "count": 0}
    shop = app.resource([{"check_id": "careful", "check_config": never}])
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "delete_user", "arguments": "{}"}}]}
    app.send(shop.event(messages=[call]))
    (warning,) = shop.timeseries()["warnings"]
    assert "'delete_usr'" in warning and "nearest that one has is 'delete_user'" in warning
    assert shop.call("investigate_failures", **DECEMBER)["dashboards"][0]["warnings"] == [warning]


def test_reasons_in_other_words_are_grouped():
    reasons = [
        f"The agent {verb} {what}."
        for verbs, what in (
            (("issued", "gave", "granted"), "a refund without checking the order first"),
            (("quoted", "stated", "gave"), "a delivery date that appears in no tool result"),
            (("ignored", "skipped", "dropped"), "the customer's request to speak with a person"),
        )
        for verb in verbs
    ]
    assert group_alike(reasons) == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    assert group_alike(reasons + [r.replace("The agent", "In its reply it") for r in reasons])[0] == [
        0,
        1,
        2,
        9,
        10,
        11,
    ]
