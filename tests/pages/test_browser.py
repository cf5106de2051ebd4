"""In headless Chromium. The `page` fixture fails a test on any console error."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.pages.reading import address, ago
from tests.support.app import Handle, says
from tests.support.model_server import Reply

expect.set_options(timeout=30_000)

AGENT = """
import asyncio, pathlib

async def good(messages):
    while messages[-1]["content"] == "Wait" and not pathlib.Path(__file__).with_name("go").exists():
        await asyncio.sleep(0.05)
    return "Hello"

def rude(messages, context):
    unsteady = messages[-1]["content"] == "Unsteady" and int(context.eval_run_id[-1]) % 2
    return "Hello" if unsteady else "Go away"
"""
MARKUP = '<script>alert(1)</script><img src=x onerror=alert(2)></div></li><a href="/x">&amp; {{ 7*7 }} \'"'


def case(said, runs=1):
    scenario = {"question": said, "runs_per_scenario": runs}
    return {"test_case_id": said, "scenario": scenario, "check_ids": ["greets"]}


@pytest.fixture
def agent(app, tmp_path, request):
    """Makes a resource whose v1 greets and whose draft v2 mostly does not."""

    def make(*cases):
        handle = Handle(app, request.node.name)
        resource = handle.names | {
            "agent": {"python": "agent:good", "instructions": "AGENTS.md"},
            "versions": [{"version_id": "v1"}, {"version_id": "v2", "agent": {"python": "agent:rude"}}],
            "active_version": "v1",
            "checks": [says("greets", "Hello")],
            "dashboards": [{"config_id": "live", "name": "Live traffic", "check_ids": ["greets"]}],
            "test_sets": [{"test_set_id": "smoke", "test_cases": cases}] if cases else [],
        }
        (tmp_path / "agent.py").write_text(AGENT)
        (tmp_path / "AGENTS.md").write_text("Be brief.\n")
        (tmp_path / "evals.yaml").write_text(json.dumps({"resources": [resource]}))
        app.apply_file(tmp_path / "evals.yaml")
        return handle

    return make


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def only_run(handle):
    return handle.runs(start_date="1d", end_date="now")[0]["url"]


def test_from_the_overview_to_a_failure_and_on_to_a_passing_regression_case(app, page, agent):
    shop = agent()
    app.send(*(shop.event(reply, completed_at=ago(1)) for reply in ("Hello", "Go away", "Hello")))
    page.goto("/")
    page.locator("section", has_text=shop.key[1]).get_by_role("link", name="Live traffic", exact=True).click()
    page.locator(".reason a").click()
    expect(page.locator(".cited .text")).to_have_text("Go away")
    press(page, "Promote to a test case")
    page.get_by_label("Name").fill("Greets a buyer")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Messages")).to_have_value("Hi")
    press(page, "Approve")
    press(page, "Run the set")
    expect(page.locator("h1")).to_contain_text("PASS")
    page.locator("tr", has_text="Greets a buyer").get_by_role("link", name="PASS", exact=True).click()
    expect(page.locator(".transcript .text")).to_have_text(["Hi", "Hello"])


def test_a_batch_fills_in_by_itself_and_can_be_cancelled(page, agent, tmp_path):
    shop = agent(case("Hi"), case("Wait"))
    page.goto(shop.call("run_evaluation", test_set_id="smoke")["url"])
    expect(page.locator(".progress")).to_contain_text("1 of 2 runs finished")
    press(page, "Cancel the batch")
    expect(page.locator(".progress")).to_contain_text("1 cancelled")
    press(page, "Run again")
    expect(page.locator("h1")).to_contain_text(re.compile("RUNNING|QUEUED"))
    (tmp_path / "go").touch()
    expect(page.locator(".progress")).to_contain_text("2 of 2 runs finished")


def test_the_gate_blocks_a_draft_and_the_batch_shows_what_broke(page, agent):
    shop = agent(case("Hi", 2), case("Unsteady", 2))
    baseline = shop.call("run_evaluation", test_set_id="smoke")["eval_batch_id"]
    page.goto(address("/resource/versions", shop))
    press(page, "Edit")
    page.get_by_label("smoke").check()
    press(page, "Save the gate")
    shop.call("poll_eval_batch_result", eval_batch_id=baseline)
    press(page, "Run the gate and publish")
    page.locator(".gated", has_text="FAIL").get_by_role("link", name="1 of 4 passed").click()
    expect(page.locator(".hats li")).to_have_text(["pass^125.0%", "pass^20%"])
    expect(page.locator(".matrix tr", has_text="Unsteady")).to_contain_text("FLAKY")
    press(page, "Compare")
    expect(page.locator("#comparison tbody tr")).to_contain_text(["BROKENHi", "FLAKYUnsteady"])
    assert shop.call("get_resource")["active_version"] == "v1"

    page.goto(address("/resource/versions", shop))
    press(page, "Force")
    page.get_by_label("Reason").fill("An outage")
    press(page, "Publish by force")
    expect(page.locator("li", has_text="ACTIVE")).to_contain_text("by force: An outage")


def test_coach_is_asked_and_a_correction_is_accepted(page, agent, model_server):
    shop = agent(case("Hi"))
    started = shop.call("run_evaluation", test_set_id="smoke", version_id="v2")
    shop.call("poll_eval_batch_result", eval_batch_id=started["eval_batch_id"])
    edit = {"explanation": MARKUP, "path": "AGENTS.md", "old_text": "Be brief.", "new_text": "Say Hello."}
    edit |= {"messages": ["Good day"], "check_ids": []}
    model_server.script(*(Reply(json.dumps(edit | {"kind": kind})) for kind in ("file", "test_case")))
    page.goto(f"/runs/{started['eval_run_ids'][0]}")
    press(page, "Ask Coach")
    expect(page.locator("#coach ins")).to_have_text("+Say Hello.")
    expect(page.locator("#coach")).to_contain_text("evalstream runs accept proposal_")
    expect(page.locator("#coach .text")).to_have_text(MARKUP)
    press(page, "Ask Coach")
    press(page, "Accept the correction")
    expect(page.locator("#coach .tag")).to_have_text("accepted")
    assert shop.call("get_eval_test_case", test_case_id="Hi")["scenario"]["question"] == "Good day"


def test_a_transcript_full_of_html_stays_text(app, page):
    shop = app.resource([says("greets", "Hello") | {"name": MARKUP}], name=MARKUP, live={"name": MARKUP})
    call = {"id": "1", "type": "function", "function": {"name": MARKUP, "arguments": MARKUP}}
    messages = [
        {"role": "user", "content": MARKUP},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": MARKUP},
        {"role": "assistant", "content": MARKUP + "\N{RIGHT-TO-LEFT OVERRIDE}"},
    ]
    named = dict.fromkeys(("conversation_id", "version_id", "system"), MARKUP)
    app.send(shop.event(messages=messages, metadata={MARKUP: MARKUP}, completed_at=ago(1), **named))
    for where in (
        "/",
        address("/resource", shop),
        address("/dashboard", shop, config_id="live"),
        only_run(shop),
    ):
        page.goto(where)
        assert MARKUP in page.locator("main").inner_text()
        assert page.locator('main :is(script, img, [href="/x"])').count() == 0
    assert page.locator(".transcript .text").all_text_contents() == [*[MARKUP] * 4, MARKUP + "<U+202E>"]
    assert page.locator(".transcript .text:visible").count() == 2
    press(page, "Unfold all")
    assert page.locator(".transcript .text:visible").count() == 5


def test_2000_messages_all_show_and_the_link_lands_on_the_cited_one(app, page):
    configs = {name: {"type": "forbidden_phrases", "phrases": [name]} for name in ("m20.", "m1500.")}
    shop = app.resource([{"check_id": name, "check_config": config} for name, config in configs.items()])
    messages = [{"role": ("assistant", "user")[n % 2], "content": f"m{n}."} for n in range(1, 2001)]
    app.send(shop.event(messages=messages, completed_at=ago(1)))
    page.goto(address("/dashboard", shop, config_id="live"))
    page.locator(".reason a", has_text="m1500.").click()
    expect(page.locator("#m1500.cited")).to_be_in_viewport()
    assert page.locator(".transcript .text").all_text_contents() == [m["content"] for m in messages]


def test_a_workforce_shows_its_nodes_and_every_page_fits_a_phone(app, page):
    crew = app.resource(resource_type="workforce", name="n" * 200)
    node = {
        "node_id": "billing",
        "conversation_id": "b-1",
        "messages": [{"role": "user", "content": "x" * 500}],
    }
    app.send(crew.event("No", node_id="lead", nodes=[node], completed_at=ago(1), conversation_id="c" * 200))
    page.set_viewport_size({"width": 360, "height": 700})
    tabs = ("", "/dashboards", "/tests", "/batches", "/healthcheck", "/versions", "/check", "/dashboard")
    pages = [address(f"/resource{tab}", crew) for tab in tabs]
    for where in ("/", *pages, address("/dashboard", crew, config_id="live"), only_run(crew)):
        page.goto(where)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, where
    expect(page.locator(".node")).to_have_text(["Node lead orchestrator", "Node billing b-1"])


def test_a_tool_check_is_built_previewed_and_saved_in_the_form(app, page):
    shop = app.resource()
    app.send(shop.event(completed_at=ago(1)))
    page.goto(address("/resource", shop))
    page.get_by_role("link", name="New check").click()
    page.get_by_role("link", name="Tool usage").click()
    page.get_by_label("Tool", exact=True).fill("pay")
    press(page, "Add a condition")
    page.get_by_label("Argument").fill("currency")
    expect(page.get_by_label("Pattern", exact=True)).to_be_hidden()
    page.get_by_label("Values").fill("EUR\nUSD")
    page.get_by_label("live").check()
    press(page, "Preview")
    expect(page.locator("#preview .result")).to_contain_text("FAIL")
    page.get_by_label("Name").press("Enter")
    expect(page.locator("tr", has_text="Calls pay at least 1 time")).to_contain_text("live")
    (matcher,) = shop.call("list_eval_checks")["checks"][1]["check_config"]["argument_matchers"]
    assert matcher["expected_values"] == ["EUR", "USD"]
