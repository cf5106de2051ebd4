"""The stages' rules, on a server in this process. tests/faults has them under kills and outages."""

import asyncio
import time

import pytest
import yaml

from evalstream.model.time import HOUR, now
from evalstream.monitor import batch, judging
from evalstream.scoring import time_limit
from evalstream.store import conversations
from tests.support.app import Handle, judged, says, until
from tests.support.model_server import DOWN, ModelServer

GREETS, THANKS = says("greets", "Hello"), judged("thanks", 'The agent says "thanks"')
SPINS = """
def check(transcript):
    while "spin" in transcript.final_reply.text:
        pass
    return True
"""


@pytest.fixture(scope="module")
def scripted():
    """One for the module, since the server keeps its client."""
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(scripted, monkeypatch):
    for name, value in scripted.env.items():
        monkeypatch.setenv(name, value)
    scripted.requests.clear()
    yield scripted
    scripted.outage = None


def finished(shop, **asked):
    return until(
        lambda: all(run["status"] == "completed" for run in shop.runs(**asked)) and shop.runs(**asked)
    )


def results(run):
    return {
        result["check_id"]: (result["verdict"], result["reason"]) for result in run["result"]["rule_results"]
    }


def test_with_no_key_judge_checks_are_infra_and_name_the_variable(app):
    shop = app.resource([GREETS, THANKS])
    app.send(shop.event())
    (run,) = finished(shop)
    assert (run["verdict"], results(run)["greets"][0]) == ("INFRA", "PASS")
    assert "ANTHROPIC_API_KEY" in results(run)["thanks"][1]


def test_runs_share_the_cost_that_the_ledger_holds(app, model):
    dashboards = [
        {"config_id": "live", "check_ids": ["thanks", "kind"]},
        {"config_id": "other", "check_ids": ["kind"]},
    ]
    shop = app.resource([THANKS, judged("kind", "The agent is kind")], dashboards=dashboards)
    app.send(shop.event("thanks"))
    (live,), (other,) = finished(shop), finished(shop, config_id="other")
    ((requests, tokens, usd),) = app.runtime.db.query(
        "SELECT count(), sum(input_tokens), sum(usd) FROM spend_rows FINAL WHERE resource_id = {id:String}",
        id=shop.key[1],
    )
    assert (requests, tokens) == (1, model.answered[0].usage["input"])
    assert usd > 0
    assert (live["cost_usd"], other["cost_usd"]) == pytest.approx((0.75 * usd, 0.25 * usd))


def test_past_the_daily_budget_judge_checks_are_infra_and_the_others_go_on(app, model):
    shop = app.resource([GREETS, THANKS], daily_budget_usd=1e-9)
    app.send(shop.event("Hello, thanks", completed_at="2026-12-01"))
    finished(shop)
    app.runtime.ledger.refresh()
    app.send(shop.event("Hello, thanks"))
    late, early = finished(shop)
    assert (early["verdict"], late["verdict"], results(late)["greets"][0]) == ("PASS", "INFRA", "PASS")
    assert "daily budget" in results(late)["thanks"][1]
    assert len(model.requests) == 1


def test_in_an_outage_a_run_waits_six_hours_and_is_then_infra(app, model, monkeypatch):
    shop, model.outage = app.resource([THANKS]), DOWN
    monkeypatch.setattr("evalstream.llm.gate._GRACE", 0.2)
    for hours in (5.9, 6.1):
        monkeypatch.setattr(batch, "now", lambda hours=hours: now() - int(hours * HOUR))
        app.send(shop.event("thanks", conversation_id=f"waited {hours}"))
    until(lambda: shop.totals() == {"pending": 1, "infra": 1})
    model.outage = None
    verdicts = {run["conversation_id"]: run["verdict"] for run in finished(shop)}
    assert verdicts == {"waited 5.9": "PASS", "waited 6.1": "INFRA"}


def test_a_run_whose_judge_request_was_lost_is_swept_up(app, model, monkeypatch):
    shop, stage = app.resource([THANKS]), app.runtime.judging
    pending = stage._pending
    # Only the sweep, which asks for old runs, is let to see any.
    monkeypatch.setattr(stage, "_pending", lambda after, by: pending(after, by if by < now() else 0))
    monkeypatch.setattr(judging, "_SWEEP_SECONDS", 0.05)
    for hours in (1, 7):
        monkeypatch.setattr(batch, "now", lambda hours=hours: now() - hours * HOUR)
        app.send(shop.event("thanks"))
    sweeping = asyncio.run_coroutine_threadsafe(stage.sweep(), app.loop)
    until(lambda: shop.totals() == {"pending": 1, "passed": 1})
    sweeping.cancel()
    monkeypatch.setattr(stage, "_pending", pending)
    app.loop.call_soon_threadsafe(stage.wake)
    finished(shop)


@pytest.mark.parametrize(("size", "count", "most"), [(10, 700, 512), (300_000, 24, 16)])
def test_with_the_judge_down_only_so_many_conversations_are_in_memory(
    app, model, monkeypatch, size, count, most
):
    shop, loaded, load = app.resource([THANKS]), set(), conversations.load
    monkeypatch.setattr(conversations, "load", lambda *asked: loaded.update(found := load(*asked)) or found)
    model.outage = DOWN
    app.send(*(shop.event("thanks " + "." * size) for _ in range(count)))
    until(lambda: len(loaded) >= most)
    time.sleep(0.5)
    assert len(loaded) == most
    model.outage = None
    until(lambda: shop.totals() == {"passed": count})


def test_a_conversation_that_cannot_be_judged_is_infra_and_its_neighbours_are_judged(app, model, monkeypatch):
    def sort_out(job, usual=judging._sort_out):
        return 1 / 0 if job.runs[0].conversation_id == "fault" else usual(job)

    def mask(transcript, masker, usual=batch.mask_transcript):
        return (
            (transcript, b'{"parts": 7}')
            if transcript.final_reply.text == "garbled"
            else usual(transcript, masker)
        )

    monkeypatch.setattr(judging, "_sort_out", sort_out)
    monkeypatch.setattr(batch, "mask_transcript", mask)
    shop = app.resource([THANKS])
    app.send(shop.event("thanks", conversation_id="fault"), shop.event("garbled"), shop.event("thanks"))
    reasons = [results(run)["thanks"][1] for run in finished(shop)]
    assert shop.totals() == {"passed": 1, "infra": 2}
    assert any("ZeroDivisionError" in reason for reason in reasons)


def test_an_event_that_the_store_refuses_or_that_breaks_our_code_is_a_dead_letter(app, monkeypatch):
    def read(event, usual=batch.read_transcript):
        return 1 / 0 if event.conversation_id == "fault" else usual(event)

    monkeypatch.setattr(batch, "read_transcript", read)
    app.runtime.db.command("ALTER TABLE run_rows ADD CONSTRAINT picky CHECK conversation_id != 'refused'")
    shop = app.resource()
    events = [shop.event(conversation_id=name) for name in ("a", "b", "fault", "c", "d", "refused", "e")]
    errors = {error["index"]: error["cause"] for error in app.send(*events)["errors"]}
    assert errors.keys() == {2, 5}
    assert "ZeroDivisionError" in errors[2]
    assert "picky" in errors[5]
    assert shop.totals() == {"passed": 5}
    assert app.call("list_dead_letters")["total"] == 2


def test_a_python_check_that_never_returns_is_infra_and_then_rests(app, monkeypatch, tmp_path):
    monkeypatch.setattr(time_limit, "SECONDS", 0.3)
    (tmp_path / "spins.py").write_text(SPINS)
    check = {"check_id": "own", "check_config": {"type": "python", "function": "spins:check"}}
    resource = {
        "resource_id": "spins",
        "checks": [check],
        "dashboards": [{"config_id": "live", "check_ids": ["own"]}],
    }
    (tmp_path / "evals.yaml").write_text(yaml.safe_dump({"resources": [resource]}))
    app.apply_file(tmp_path / "evals.yaml")
    shop = Handle(app, "spins")
    app.send(shop.event("spin"), shop.event())
    assert shop.totals() == {"passed": 1, "infra": 1}
    app.send(*(shop.event("spin") for _ in range(50)))
    assert sum("did not return" in results(run)["own"][1] for run in shop.runs()) == time_limit.OVERRUNS
    assert shop.totals() == {"passed": 1, "infra": 51}


def test_of_two_events_with_one_key_the_run_and_the_transcript_are_the_firsts(app):
    shop = app.resource()
    app.send(shop.event("Hello", conversation_id="c"), shop.event("Go away", conversation_id="c"))
    (run,) = shop.runs()
    whole = str(shop.call("get_eval_run", eval_run_id=run["eval_run_id"]))
    assert (run["verdict"], "Go away" in whole) == ("PASS", False)
