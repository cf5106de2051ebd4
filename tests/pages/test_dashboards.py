"""The overview, and a dashboard's page."""

import re

import pytest

from evalstream.llm import Spend
from tests.pages.reading import address, ago, links, words
from tests.support.app import says

CHECKS = [says("greets", "Hello"), says("signs", "Bye")]


@pytest.fixture(scope="module")
def shop(app):
    """It passed last week on v1. On v2, 30 of 40 runs do not greet and 5 others do not sign."""
    shop = app.resource(CHECKS, live={"max_failure_rate": 0.2})
    app.send(
        *(shop.event("Hello. Bye", completed_at=ago(8 * 24 + n), version_id="v1") for n in range(40)),
        *(shop.event("Hello. Bye", completed_at=ago(48 + n), version_id="v1") for n in range(10)),
        *(
            shop.event(reply, completed_at=ago(1 + n / 4), version_id="v2", conversation_id=f"new-{n}")
            for n, reply in enumerate(["Bye"] * 30 + ["Hello"] * 5 + ["Hello. Bye"] * 5)
        ),
    )
    return shop


def dashboard(web, shop, **query):
    return web.get(address("/dashboard", shop, config_id="live", **query))


def listed(web, page):
    """The conversations on this page and those after it."""
    found = re.findall(r">(new-\d+|c\d+)</a>", page.text)
    return found + [name for older in links(page, "Older") for name in listed(web, web.get(older))]


def attention(handle):
    return " ".join(item["message"] for item in handle.call("get_overview")["attention"])


def test_the_overview_has_rate_trend_volume_and_trouble(web, shop):
    (found,) = shop.call("get_overview")["dashboards"]
    assert (found["totals"]["runs"], found["totals"]["score"], found["trend"]) == (50, 0.3, "worse")
    assert (found["last_day"]["runs"], found["previous"]["runs"]) == (40, 40)
    text = words(web.get("/"))
    assert "87.5% of runs failed in the last 24 hours; its limit is 20%." in text
    assert "fell from 100.0% to 30.0%" in text and "50 runs, 35 failed" in text


def test_the_overview_tells_of_silence_and_is_quiet_when_all_is_well(app):
    well, stopped, filtered = (
        app.resource(),
        app.resource(),
        app.resource(live={"filter": {"channel": "web"}}),
    )
    app.send(
        *(handle.event(completed_at=ago(1)) for handle in (well, filtered)),
        *(stopped.event(completed_at=ago(30)) for _ in range(100)),
    )
    assert attention(well) == ""
    assert "No runs in the last 24 hours, after 100" in attention(stopped)
    assert "No runs in 7 days. 1 event was filtered out" in attention(filtered)


def test_the_overview_shows_spend_against_the_budget(app):
    handle = app.resource(daily_budget_usd=2)
    app.runtime.ledger.recorder(handle.key, "production")(
        Spend("claude-haiku-5-5", "judge", "end_turn", usd=2.5)
    )
    assert handle.call("get_overview")["resources"][0]["spent_today_usd"] == 2.5
    assert "budget of $2 is spent" in attention(handle)


def test_the_overview_asks_no_more_of_the_store_for_more_resources(app, shop, monkeypatch):
    asked, query = [], app.runtime.db.query
    for _ in range(3):
        app.resource()
    shop.call("get_overview")
    monkeypatch.setattr(app.runtime.db, "query", lambda sql, **more: asked.append(sql) or query(sql, **more))
    shop.call("get_overview")
    for_one = len(asked)
    assert len(app.call("get_overview")["dashboards"]) > 3
    assert len(asked) == 2 * for_one


def test_a_link_with_no_dates_shows_a_week_with_versions_checks_and_reasons(web, shop):
    page = dashboard(web, shop)
    assert "Pass rate 30.0% worse by 70.0 pts 95% interval 19.1% to 43.8% Runs 50 Failed 35" in words(page)
    assert "Gathers at version v2" in words(page)
    assert re.findall(r'<text class="version"[^>]*>(\w+)', page.text) == ["v1", "v2"]
    run = web.get(links(page, ".*Hello.*")[0])
    assert "FAIL greets" in words(run)
    asked = {"eval_run_id": run.url.path.rpartition("/")[2], "back": run.url.path}
    refused = words(web.post("/do/ask_coach", data=asked))
    assert "ANTHROPIC_API_KEY" in refused and "FAIL greets" in refused


def test_filters_and_paging_are_in_the_address(web, shop):
    assert len(listed(web, dashboard(web, shop))) == 50
    failed = web.get(links(dashboard(web, shop, start_date="24h"), "Failed only")[0])
    assert listed(web, failed) == [f"new-{n}" for n in range(35)]
    one = web.get(links(failed, "signs")[0])
    assert listed(web, one) == [f"new-{n}" for n in range(30, 35)]
    assert "Pass rate 87.5%" in words(one)


def test_a_window_over_31_days_opens(web, shop):
    found = shop.call("investigate_failures", start_date="1970-01-02")["dashboards"][0]
    text = words(web.get(found["url"]))
    assert "Runs 90" in text and "The chart shows the last 31 days" in text
    assert len(listed(web, web.get(found["checks"][0]["url"]))) == 30


def test_links_are_relative_so_a_proxy_may_add_a_path(web, shop):
    page = dashboard(web, shop)
    for answer, root in ((web.get("/"), "./"), (page, "./"), (web.get(links(page, "new-0")[0]), "./../")):
        targets = re.findall(r' (?:href|src|action)="([^"#][^"]*)"', answer.text)
        assert len(targets) > 5 and all(target.startswith(root) for target in targets)


def test_an_empty_dashboard_says_why(app, web):
    handle = app.resource(live={"sample_rate": 0})
    app.send(handle.event(completed_at=ago(1)))
    assert "1 event was not sampled (sample_rate is 0)." in words(dashboard(web, handle))


@pytest.mark.parametrize(
    ("query", "status", "said"),
    [
        ({"start_date": "<b>soon"}, 400, "start_date: '<b>soon' is not an ISO 8601 date"),
        ({"end_date": "later"}, 400, "end_date: 'later' is not an ISO 8601 date"),
        ({"start_date": "1h", "end_date": "2h"}, 400, "must be after start_date"),
        ({"check_id": "greet"}, 404, "the nearest is 'greets'"),
        ({"cursor": "nonsense"}, 400, "cursor: is not a"),
        ({"resource_id": ""}, 400, "resource_id: is required"),
    ],
)
def test_a_bad_address_is_a_page_that_names_the_cause(web, shop, query, status, said):
    page = dashboard(web, shop, **query)
    assert page.status_code == status and said in words(page)
