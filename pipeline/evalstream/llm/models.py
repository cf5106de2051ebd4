"""The one way to ask a model: any provider, under one policy for limits and retries."""

import asyncio
import importlib
import importlib.util
import os
import random
import time
from dataclasses import replace
from typing import Protocol, Self

from evalstream import metrics
from evalstream.llm.exchange import Admit, Answer, OnSpend, Request, Spend
from evalstream.llm.faults import KEY_VARIABLES, ModelError
from evalstream.llm.gate import Gate, Turn
from evalstream.llm.prices import PriceTable, cost, full_name
from evalstream.settings import Settings

COMMAND_PATIENCE = 100.0
"""Seconds of outage that a command sits through, which leaves it time to end within two minutes."""

OWN_FAULTS = 5
"""A request that fails this often while others are answered is itself the trouble."""

_OTHER_CREDENTIALS = {
    "anthropic": ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID"),
    "openai": ("OPENAI_BASE_URL",),  # a local server needs no key
}


class Api(Protocol):
    async def send(self, model_id: str, request: Request) -> Answer: ...
    async def close(self) -> None: ...


class Models:
    """Make one for a process and close it at the end. It costs nothing until it is asked."""

    def __init__(self, settings: Settings) -> None:
        self.prices = PriceTable(settings.prices)
        self._settings = settings
        self._gates: dict[str, Gate] = {}
        self._apis: dict[str, Api] = {}
        self._loading = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        while self._apis:
            await self._apis.popitem()[1].close()

    def unusable(self, model: str) -> ModelError | None:
        """Why a request could not even be sent: no key, no price, no SDK or a bad name."""
        try:
            self.prices.of(model)
        except ModelError as error:
            return error
        provider = full_name(model).partition("-")[0]
        key = KEY_VARIABLES[provider]
        if not any(os.environ.get(name, "").strip() for name in (key, *_OTHER_CREDENTIALS[provider])):
            return ModelError("no_key", f"{key} is not set, and {model} needs it")
        if not ((value := os.environ.get(key, "").strip()).isascii() and value.isprintable()):
            return ModelError("bad_key", f"{key} holds a line break or another character that no key has")
        if provider not in self._apis and importlib.util.find_spec(provider) is None:
            return ModelError("no_sdk", f"{model} needs an extra: pip install 'evalstream[{provider}]'")
        return None

    def problems(self) -> dict[str, ModelError]:
        """The models that were asked and are in trouble now."""
        return {model: gate.problem for model, gate in self._gates.items() if gate.problem}

    async def ask(
        self,
        request: Request,
        *,
        on_spend: OnSpend | None = None,
        patience: float = COMMAND_PATIENCE,
        since: float | None = None,
        admit: Admit | None = None,
    ) -> Answer:
        """Return the model's answer, whatever its `stop`, or raise `ModelError`.

        An outage is waited out for `patience` seconds. They count from the outage's start, so all of a
        command's requests share one wait, or else from the Unix time `since`.
        """
        request = replace(request, model=full_name(request.model))
        if request.model not in self._gates:
            self._gates[request.model] = Gate(request.model, self._settings.judge_concurrency)
        gate = self._gates[request.model]
        if error := self.unusable(request.model):
            gate.show(error)
            raise error
        api = await self._api(request.model.partition("-")[0])
        if since is not None:
            since += time.monotonic() - time.time()

        own_faults, previous_start = 0, time.monotonic()
        while True:
            turn = Turn(patience, since)
            await gate.enter(turn)
            try:
                if admit and (objection := admit()):
                    raise ModelError("not_admitted", objection)
                answer = await self._send(api, request, self._seconds_for(gate, turn), on_spend)
                gate.answered(turn)
                return answer
            except ModelError as fault:
                if not fault.is_about_request:
                    gate.failed(turn, fault)
                own_faults += fault.trouble == "down" and gate.last_good_start > previous_start
                if not fault.passes or own_faults >= OWN_FAULTS:
                    raise
                if time.monotonic() >= gate.gives_up_at(turn):
                    raise fault.given_up() from None
            finally:
                gate.leave(turn)
            previous_start = turn.started
            await asyncio.sleep(random.uniform(0.1, 0.3) * 2 ** max(0, own_faults - 1))

    def _seconds_for(self, gate: Gate, turn: Turn) -> float:
        """A retry that hangs must not outlast the patience."""
        left = gate.gives_up_at(turn) - turn.started
        return left if 0 < left < self._settings.model_timeout else self._settings.model_timeout

    async def _send(self, api: Api, request: Request, seconds: float, on_spend: OnSpend | None) -> Answer:
        provider, _, model_id = request.model.partition("-")
        spend = Spend(request.model, request.purpose, "cancelled")
        started = time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                answer = await api.send(model_id, request)
            usd = cost(self.prices.of(request.model), answer.tokens)
            spend = replace(spend, outcome=answer.stop, tokens=answer.tokens, usd=usd)
            return replace(answer, usd=usd)
        except Exception as error:
            fault = _as_fault(error, provider, seconds)
            spend = replace(spend, outcome=fault.trouble)
            raise fault from None  # The SDK's error holds the request, and so the key.
        finally:
            _count(spend, time.monotonic() - started)
            if on_spend:
                on_spend(spend)

    async def _api(self, provider: str) -> Api:
        if provider not in self._apis:
            async with self._loading:
                if provider not in self._apis:
                    # Importing an SDK takes seconds, which the event loop cannot spare.
                    self._apis[provider] = await asyncio.to_thread(_load, provider)
        return self._apis[provider]


def _load(provider: str) -> Api:
    try:
        api: Api = importlib.import_module(f"evalstream.llm.{provider}_api").connect()
    except Exception as error:
        raise ModelError("no_sdk", f"the {provider} client cannot start: {error}") from None
    return api


def _as_fault(error: Exception, provider: str, seconds: float) -> ModelError:
    if isinstance(error, ModelError):
        return error
    if isinstance(error, TimeoutError):
        return ModelError("down", f"{provider} gave no answer within {seconds:.3g} s")
    return ModelError("rejected", f"the {provider} client failed: {type(error).__name__}: {error}")


def _count(spend: Spend, seconds: float) -> None:
    metrics.MODEL_REQUESTS.labels(spend.model, spend.outcome).inc()
    metrics.MODEL_SECONDS.labels(spend.model).observe(seconds)
    metrics.MODEL_USD.labels(spend.model, spend.purpose).inc(spend.usd)
    for kind in ("input", "output", "cache_read", "cache_write"):
        metrics.MODEL_TOKENS.labels(spend.model, kind).inc(getattr(spend.tokens, kind))
