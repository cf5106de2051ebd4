import pytest

from evalstream.llm import Tokens, cost
from evalstream.llm.prices import PriceTable
from evalstream.settings import load_settings

HAIKU = PriceTable({}).of("claude-haiku-5-5")


def test_each_kind_of_token_has_its_price():
    tokens = Tokens(input=10_000, output=1000, cache_read=20_000, cache_write=40_000)
    assert cost(HAIKU, tokens) == pytest.approx(0.001 + 0.0005 + 0.0002 + 0.005)


def test_a_long_request_costs_more_and_cached_tokens_count_towards_its_length():
    assert cost(HAIKU, Tokens(input=100_000)) == pytest.approx(0.01)
    assert cost(HAIKU, Tokens(input=100_000, cache_read=10_000)) == pytest.approx(5 * 0.0101)


def test_a_dated_snapshot_costs_what_its_model_does():
    table = PriceTable({})
    assert table.of("anthropic-claude-haiku-4-5-20251001") == table.of("claude-haiku-4-5")
    assert table.of("openai-gpt-4o-2024-08-06") == table.of("openai-gpt-4o")


def test_settings_extend_and_override_the_table(monkeypatch):
    prices = '{"openai-local": {"input": 0, "output": 0}, "claude-haiku-5-5": {"input": 2, "output": 3}}'
    monkeypatch.setenv("EVALSTREAM_PRICES", prices)
    table = PriceTable(load_settings().prices)
    assert cost(table.of("openai-local"), Tokens(5000, 5000)) == 0
    assert cost(table.of("anthropic-claude-haiku-5-5"), Tokens(cache_read=1_000_000)) == 2
