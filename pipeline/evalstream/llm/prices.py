"""Model names, the built-in price table, and what a request costs."""

import re
from collections.abc import Mapping

from evalstream.llm.exchange import Tokens
from evalstream.llm.faults import ModelError
from evalstream.model.price import Price


def _claude(input: float, output: float, context: int = 1_000_000, **long: int) -> Price:
    cache = {"cache_read": input * 0.1, "cache_write": input * 1.25}
    return Price.model_validate({"input": input, "output": output, "context_tokens": context} | cache | long)


BUILT_IN: Mapping[str, Price] = {
    "anthropic-claude-haiku-5-5": _claude(0.10, 0.50, long_after_tokens=100_000, long_factor=5),
    "anthropic-claude-haiku-4-5": _claude(1, 5, 200_000),
    "anthropic-claude-sonnet-5-6": _claude(2, 10),
    "anthropic-claude-sonnet-5-5": _claude(2, 10),
    "anthropic-claude-sonnet-5": _claude(2, 10),
    "anthropic-claude-sonnet-4-6": _claude(3, 15),
    "anthropic-claude-opus-5-6": _claude(4, 20),
    "anthropic-claude-opus-5-5": _claude(4, 20),
    "anthropic-claude-opus-5": _claude(5, 25),
    "openai-gpt-5": Price(input=1.25, output=10, cache_read=0.125, context_tokens=272_000),
    "openai-gpt-5-mini": Price(input=0.25, output=2, cache_read=0.025, context_tokens=272_000),
    "openai-gpt-4o": Price(input=2.5, output=10, cache_read=1.25),
    "openai-gpt-4o-mini": Price(input=0.15, output=0.6, cache_read=0.075),
}

_SNAPSHOT = re.compile(r"-\d{4}-?\d\d-?\d\d$")


def full_name(model: str) -> str:
    """The one spelling of a model: `<provider>-<id>`."""
    return f"anthropic-{model}" if model.startswith("claude-") else model


class PriceTable:
    def __init__(self, extra: Mapping[str, Price]) -> None:
        self._prices = {**BUILT_IN, **{full_name(model): price for model, price in extra.items()}}

    def of(self, model: str) -> Price:
        name = full_name(model)
        if not name.startswith(("anthropic-", "openai-")):
            forms = "anthropic-<id>, claude-<id> or openai-<id>"
            raise ModelError("unknown_model", f"the model {model!r} must be named {forms}")
        if price := self._prices.get(name) or self._prices.get(_SNAPSHOT.sub("", name)):
            return price
        example = f'{{"{model}": {{"input": 0.5, "output": 2}}}}'
        raise ModelError(
            "no_price",
            f"no price is known for {model}: set EVALSTREAM_PRICES='{example}' "
            "(dollars per million tokens; 0 for a local model)",
        )


def cost(price: Price, tokens: Tokens) -> float:
    """In dollars."""
    millionths = (
        tokens.input * price.input
        + tokens.output * price.output
        + tokens.cache_read * (price.input if price.cache_read is None else price.cache_read)
        + tokens.cache_write * (price.input if price.cache_write is None else price.cache_write)
    )
    read = tokens.input + tokens.cache_read + tokens.cache_write
    is_long = price.long_after_tokens is not None and read > price.long_after_tokens
    return millionths * (price.long_factor if is_long else 1) / 1e6
