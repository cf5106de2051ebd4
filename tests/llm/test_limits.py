"""The policy for retries, limits and outages."""

import asyncio
import time

import pytest
from prometheus_client import REGISTRY

from evalstream.llm import ModelError, Models, Request, gate
from evalstream.settings import Settings
from tests.support.model_server import DOWN, HANG, OVERLOADED, RATE_LIMITED, SPENT, Reply

pytestmark = pytest.mark.anyio
MODEL = "anthropic-claude-haiku-5-5"


def ask(models, text="Hi", model=MODEL, **options):
    request = Request(model=model, purpose="judge", messages=[{"role": "user", "content": text}])
    return asyncio.ensure_future(models.ask(request, **options))


def gauge(name, **labels):
    return REGISTRY.get_sample_value(f"evalstream_model_{name}", {"model": MODEL, **labels})


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


@pytest.fixture
async def models(model_server):
    async with Models(Settings(judge_concurrency=16)) as models:
        yield models


@pytest.mark.parametrize("model", [MODEL, "openai-gpt-5-mini"])
async def test_passing_faults_are_retried_and_each_request_is_reported(models, model_server, model):
    model_server.script(RATE_LIMITED, OVERLOADED, Reply(drop=True), Reply(raw="<h1>Welcome</h1>"))
    spent = []
    assert (await ask(models, model=model, on_spend=spent.append)).text == "OK"
    assert [s.outcome for s in spent] == ["rate_limited", "rate_limited", "down", "down", "done"]
    assert models.problems() == {}


@pytest.mark.parametrize("header", [86400, "inf"])
async def test_retry_after_is_obeyed_up_to_a_cap(models, model_server, monkeypatch, header):
    monkeypatch.setattr(gate, "MAX_RETRY_AFTER", 0.6)
    model_server.script(Reply(status=429, retry_after=header))
    times = []
    await ask(models, on_spend=lambda _: times.append(time.monotonic()))
    assert times[1] - times[0] >= 0.6


async def test_concurrency_falls_to_what_the_provider_allows_and_recovers(models, model_server):
    model_server.latency, model_server.capacity = 0.03, 4
    await asyncio.gather(*(ask(models) for _ in range(60)))
    assert gauge("concurrency") < 12
    assert len(model_server.requests) < 120
    model_server.capacity = None
    await asyncio.gather(*(ask(models) for _ in range(120)))
    assert gauge("concurrency") == 16
    assert model_server.peak_in_flight <= 16


async def test_an_outage_gets_one_probe_at_a_time_and_then_all_are_answered(models, model_server):
    model_server.outage = DOWN
    waiting = [ask(models) for _ in range(200)]
    await until(lambda: models.problems() and gauge("in_flight") == 0)
    first_wave = len(model_server.requests)
    await until(lambda: len(model_server.requests) >= first_wave + 2)
    assert len(model_server.requests) < 40
    assert (gauge("state", state="down"), gauge("state", state="ok")) == (1, 0)
    model_server.outage = None
    assert {answer.text for answer in await asyncio.gather(*waiting)} == {"OK"}
    assert gauge("state", state="ok") == 1


@pytest.mark.parametrize("outage", [DOWN, Reply(status=429, retry_after=3600)])
async def test_a_command_waits_once_for_all_its_requests(models, model_server, outage):
    model_server.outage = outage
    for _ in range(1000):  # A wait for each would outlast the test's time limit.
        with pytest.raises(ModelError, match="gave up waiting"):
            await ask(models, patience=0.5)
    assert len(model_server.requests) < 50


async def test_a_model_that_was_given_up_on_is_tried_again(models, model_server):
    model_server.outage = DOWN
    with pytest.raises(ModelError):
        await ask(models, patience=0.5)
    model_server.outage = None
    async with asyncio.timeout(60):
        while models.problems():
            await asyncio.gather(ask(models, patience=0.5), asyncio.sleep(0.05), return_exceptions=True)
    assert (await ask(models, patience=0.5)).text == "OK"


async def test_patience_can_count_from_when_the_work_arrived(models, model_server):
    model_server.outage = DOWN
    with pytest.raises(ModelError):
        await ask(models, patience=0.3, since=time.time() - 10)
    fresh = ask(models, patience=0.3, since=time.time() + 600)
    probes = len(model_server.requests)
    await until(lambda: len(model_server.requests) > probes + 1)
    model_server.outage = None
    assert (await fresh).text == "OK"


async def test_old_work_survives_a_hiccup(models, model_server):
    model_server.script(RATE_LIMITED)
    assert (await ask(models, patience=3600, since=time.time() - 7200)).text == "OK"


async def test_a_hung_request_meets_its_deadline(model_server):
    model_server.outage = HANG
    async with Models(Settings(model_timeout=0.2)) as models:
        with pytest.raises(ModelError, match="no answer within"):
            await ask(models, patience=0.5)


async def test_a_request_that_fails_among_answered_ones_is_not_waited_on(models, model_server, monkeypatch):
    monkeypatch.setattr("evalstream.llm.models.OWN_FAULTS", 2)
    model_server.respond = lambda asked: DOWN if asked.text == "poison" else None
    poison = ask(models, "poison", patience=3600)
    while not poison.done():
        await ask(models)
    assert poison.exception().trouble == "down"


async def test_answers_to_requests_from_before_an_outage_put_no_blame_on_later_ones(
    models, model_server, monkeypatch
):
    monkeypatch.setattr("evalstream.llm.models.OWN_FAULTS", 2)
    model_server.respond = lambda asked: Reply("OK", delay=float(asked.text)) if asked.text != "Hi" else DOWN
    slow = [ask(models, str(1 + number / 10)) for number in range(15)]
    await until(lambda: len(model_server.requests) == 15)
    later = ask(models, patience=3600)
    await asyncio.gather(*slow)
    model_server.respond = lambda asked: None
    assert (await later).text == "OK"


async def test_a_spent_account_is_not_hammered(models, model_server):
    model_server.outage = SPENT
    errors = await asyncio.gather(*(ask(models, patience=3600) for _ in range(200)), return_exceptions=True)
    assert {error.trouble for error in errors} == {"account_spent"}
    assert len(model_server.requests) < 40
    assert gauge("state", state="account_spent") == 1


async def test_cancelling_frees_the_places(models, model_server):
    model_server.outage = HANG
    spent = []
    waiting = [ask(models, on_spend=spent.append) for _ in range(40)]
    await until(lambda: model_server.in_flight == 16)
    for task in waiting:
        task.cancel()
    await asyncio.gather(*waiting, return_exceptions=True)
    assert gauge("in_flight") == 0
    assert [s.outcome for s in spent] == ["cancelled"] * 16
    model_server.outage = None
    assert (await ask(models)).text == "OK"
