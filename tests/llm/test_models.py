"""Both SDKs against the scripted server: the forms of requests and answers."""

import json
import subprocess
import sys

import pytest

from evalstream.llm import ModelError, Models, Request, Tool, text_block
from evalstream.settings import Settings
from tests.support.model_server import SPENT, Reply

pytestmark = pytest.mark.anyio
both_apis = pytest.mark.parametrize("model", ["claude-haiku-5-5", "openai-gpt-5-mini"])


def request(model="claude-haiku-5-5", **fields):
    return Request(
        model=model, purpose="agent", **{"messages": [{"role": "user", "content": "Hi"}], **fields}
    )


@pytest.fixture
async def models(model_server):
    async with Models(Settings()) as models:
        yield models


@both_apis
async def test_an_answer_has_text_tokens_and_dollars(models, model_server, model):
    model_server.script(Reply("Hello there", thinking="They greet me."))
    spent = []
    answer = await models.ask(request(model, system="Be kind."), on_spend=spent.append)
    (asked,) = model_server.requests
    assert (answer.text, answer.stop) == ("Hello there", "done")
    assert (asked.model, asked.system, asked.text) == (model.removeprefix("openai-"), "Be kind.", "Hi")
    price = models.prices.of(model)
    expected = (asked.usage["input"] * price.input + asked.usage["output"] * price.output) / 1e6
    assert answer.usd == pytest.approx(expected)
    assert [(s.outcome, s.purpose, s.usd) for s in spent] == [("done", "agent", answer.usd)]


@both_apis
async def test_parallel_tool_calls_go_round(models, model_server, model):
    model_server.script(Reply(tool_calls=[("find", {"id": 1}), ("find", {"id": 2})], thinking="Look first."))
    messages, tools = [{"role": "user", "content": "Find both"}], [Tool("find", "Finds one.")]
    first = await models.ask(request(model, messages=messages, tools=tools))
    assert first.stop == "tool_calls"
    assert [json.loads(call.arguments) for call in first.tool_calls] == [{"id": 1}, {"id": 2}]

    messages.append(first.message)
    for call, output in zip(first.tool_calls, ["found", ""], strict=True):
        messages.append({"role": "tool", "tool_call_id": call.id, "content": output})
    assert (await models.ask(request(model, messages=messages, tools=tools))).stop == "done"
    sent = model_server.requests[1]
    assert "found" in sent.text
    if sent.api == "anthropic":
        assert sent.messages[1]["content"][0] == {
            "type": "thinking",
            "thinking": "Look first.",
            "signature": "c2ln",
        }


@both_apis
async def test_a_blank_turn_and_an_inline_system_message_are_sent(models, model_server, model):
    roles = [("system", "Rules."), ("user", "Hi"), ("assistant", " "), ("user", "Hello?")]
    await models.ask(request(model, messages=[{"role": r, "content": c} for r, c in roles]))
    assert model_server.answered[0].system == "Rules."


@both_apis
@pytest.mark.parametrize(
    ("stop", "expected"),
    [("max_tokens", "cut_off"), ("refusal", "refused"), ("schema_enforcement_failed", "malformed")],
)
async def test_an_unfinished_answer_says_so_and_calls_nothing(models, model_server, model, stop, expected):
    model_server.script(Reply("Part", tool_calls=[("refund", {})], stop=stop))
    answer = await models.ask(request(model))
    assert (answer.stop, answer.tool_calls) == (expected, ())


async def test_a_cached_prefix_is_billed_less_the_second_time(models):
    def about(question):
        content = [text_block("policy " * 2000, cached=True), text_block(question)]
        return request(messages=[{"role": "user", "content": content}])

    first, second = await models.ask(about("One?")), await models.ask(about("Two?"))
    assert second.tokens.cache_read == first.tokens.cache_write > 3000
    assert second.usd < first.usd / 10


@both_apis
@pytest.mark.parametrize(
    ("reply", "trouble"),
    [
        (SPENT, "account_spent"),
        (Reply("You exceeded your quota", status=429, code="insufficient_quota"), "account_spent"),
        (Reply("Your credit balance is too low", status=400), "account_spent"),
        (Reply("Not allowed", status=403), "bad_key"),
        (Reply("No such model", status=404), "unknown_model"),
        (Reply("prompt is too long", status=400), "too_long"),
        (Reply("Something else", status=400), "rejected"),
    ],
)
async def test_what_retrying_cannot_mend_is_named_at_once(models, model_server, model, reply, trouble):
    model_server.script(reply)
    with pytest.raises(ModelError, match=reply.text) as caught:
        await models.ask(request(model))
    assert caught.value.trouble == trouble
    assert len(model_server.requests) == 1
    assert bool(models.problems()) == (trouble not in ("too_long", "rejected"))


@both_apis
@pytest.mark.parametrize("key", ["sk-not-the-right-key", "sk-not-the\nright-key", "sk-not-the-right-kéy"])
async def test_no_error_carries_the_key(models, monkeypatch, caplog, model, key):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(ModelError, match="_API_KEY") as caught:
        await models.ask(request(model))
    assert caught.value.trouble == "bad_key"
    assert "sk-not" not in str(caught.value) + caplog.text
    assert caught.value.__cause__ is None


@pytest.mark.parametrize(
    ("model", "trouble", "hint"),
    [
        ("claude-haiku-5-5", "no_key", "ANTHROPIC_API_KEY"),
        ("openai-llama", "no_price", "EVALSTREAM_PRICES"),
        ("gpt-5", "unknown_model", "openai-<id>"),
    ],
)
async def test_nothing_is_sent_without_a_key_a_price_and_a_provider(
    models, model_server, monkeypatch, model, trouble, hint
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(ModelError, match=hint):
        await models.ask(request(model))
    assert [problem.trouble for problem in models.problems().values()] == [trouble]
    assert model_server.requests == []


def test_importing_loads_no_sdk():
    code = "import sys, evalstream.scoring.judge; print({'anthropic', 'openai'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
