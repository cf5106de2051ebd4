"""Groups a conversation's criteria into requests, and turns whatever comes back into results."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import cast

from evalstream.llm import (
    BYTES_PER_TOKEN,
    COMMAND_PATIENCE,
    Admit,
    Answer,
    ModelError,
    Models,
    OnSpend,
    Request,
    Spend,
    Tokens,
    byte_size,
    cost,
    full_name,
)
from evalstream.model.checks import Check, LlmJudge
from evalstream.model.run import RuleResult, Verdict
from evalstream.model.transcript import Transcript
from evalstream.scoring.finding import MAX_CITED, shorten
from evalstream.scoring.judge.answer import SCHEMA, Unusable, read_answer
from evalstream.scoring.judge.cache import PromptCache
from evalstream.scoring.judge.prompt import MAX_CLOSING_BYTES, system_prompt, user_turn
from evalstream.scoring.judge.render import Rendered, Section, sections_of
from evalstream.scoring.judge.truncate import MIN_ROOM, truncate
from evalstream.sensitive import Masker
from evalstream.settings import Settings

MAX_REASON = 600
HALVINGS = 3
"""Sizes are only estimated, so a request that the provider finds too long is halved this often."""

_FRAME_BYTES = MAX_CLOSING_BYTES + len(str(SCHEMA))
_ANSWER_TOKENS = 128  # for each criterion
_USUAL_THINKING_TOKENS = 500
_MOST_THINKING_TOKENS = 8192

OnResults = Callable[[list[RuleResult]], None]


@dataclass(frozen=True, slots=True)
class _Job:
    """One conversation, and where its requests and results go."""

    sections: list[Section]
    whole: Rendered
    ask: Callable[[Request, list[Check]], Awaitable[Answer]]
    report: OnResults


class Judge:
    """Make one for a process: it remembers which prompts the provider has cached."""

    def __init__(self, models: Models, settings: Settings) -> None:
        self._models = models
        self._settings = settings
        self._masker = Masker(settings.mask)
        self._cache = PromptCache()
        # A secret in a criterion is of no use to the judge: the transcript holds only its marker.
        self._criterion = lru_cache(maxsize=1024)(self._masker.text)

    async def judge(
        self,
        transcript: Transcript,
        checks: Sequence[Check],
        *,
        on_spend: OnSpend | None = None,
        patience: float = COMMAND_PATIENCE,
        since: float | None = None,
        on_results: OnResults | None = None,
        admit: Admit | None = None,
    ) -> list[RuleResult]:
        """Judge a masked transcript. Every check gets a verdict: a model's fault is INFRA.

        `on_results` gets each result once, as soon as it is final. The other options are `Models.ask`'s.
        """
        results: dict[str, RuleResult] = {}

        def report(final: list[RuleResult]) -> None:
            results.update((result.check_id, result) for result in final)
            if on_results and final:
                on_results(final)

        async def ask(request: Request, group: list[Check]) -> Answer:
            def spent(spend: Spend) -> None:
                if on_spend:
                    on_spend(replace(spend, check_ids=tuple(check.check_id for check in group)))

            return await self._models.ask(
                request, on_spend=spent, patience=patience, since=since, admit=admit
            )

        if _is_silent(transcript):
            report(self._all(checks, "SUSPECT", "There is no reply or tool call to judge."))
        else:
            sections = sections_of(transcript)
            job = _Job(sections, Rendered.of(sections), ask, report)
            async with asyncio.TaskGroup() as tasks:
                for model, group in self._groups(checks):
                    tasks.create_task(self._judge_group(job, model, group))
        return [results[check.check_id] for check in checks]

    def estimate(self, transcript: Transcript, checks: Sequence[Check]) -> float:
        """Roughly what `judge` would cost in dollars, with nothing cached and no second try."""
        size, usd = Rendered.of(sections_of(transcript)).size, 0.0
        for model, group in self._groups(checks):
            with suppress(ModelError):
                fixed = byte_size(self._system(group)) + _FRAME_BYTES
                read = (fixed + min(size, self._room(model, group))) // BYTES_PER_TOKEN
                written = _USUAL_THINKING_TOKENS + _ANSWER_TOKENS * len(group)
                usd += cost(self._models.prices.of(model), Tokens(read, written))
        return usd

    def _groups(self, checks: Sequence[Check]) -> list[tuple[str, list[Check]]]:
        groups: dict[tuple[str, str | None], list[Check]] = {}
        for check in checks:
            model = full_name(_config(check).model or self._settings.judge_model)
            groups.setdefault((model, check.check_id if _config(check).isolate else None), []).append(check)
        return [(model, group) for (model, _), group in groups.items()]

    async def _judge_group(self, job: _Job, model: str, group: list[Check]) -> None:
        """The boundary where a model's fault becomes INFRA, which is never the agent's."""
        try:
            room = self._room(model, group)
            for halvings_left in reversed(range(HALVINGS + 1)):
                shown = job.whole
                if shown.size > room:
                    group = self._without_strict(job, model, group)
                    if not group:
                        return
                    shown = truncate(job.sections, room)
                try:
                    results = await self._ask_twice(job, model, group, shown)
                    break
                except ModelError as error:
                    room = shown.size // 2
                    if error.trouble != "too_long" or not halvings_left or room < MIN_ROOM:
                        raise
        except ModelError as error:
            cause = error.message if error.trouble == "not_admitted" else f"The judge gave no answer: {error}"
            results = self._all(group, "INFRA", cause)
        except Unusable as flaw:
            results = self._all(group, "INFRA", f"{model} was asked twice, and its last answer {flaw}.")
        job.report(results)

    def _without_strict(self, job: _Job, model: str, group: list[Check]) -> list[Check]:
        """Settle the checks that allow no truncation, and return the others."""
        strict = [check for check in group if _config(check).truncation_strategy == "error"]
        size = f"about {job.whole.size // BYTES_PER_TOKEN:,} tokens"
        cause = f"The transcript ({size}) is too long for {model}, and truncation_strategy is `error`."
        job.report(self._all(strict, "INFRA", cause))
        return [check for check in group if _config(check).truncation_strategy != "error"]

    async def _ask_twice(
        self, job: _Job, model: str, group: list[Check], shown: Rendered
    ) -> list[RuleResult]:
        system, most = self._system(group), self._answer_tokens(model, group)

        async def attempt(cached: bool, flaw: str = "") -> list[tuple[Verdict, str, list[int]]]:
            turn = user_turn(shown, len(group), cached=cached, flaw=flaw)
            request = Request(
                model=model, purpose="judge", system=system, messages=[turn], schema=SCHEMA, max_tokens=most
            )
            return read_answer(await job.ask(request, group), len(group), shown.conversation)

        async with self._cache.turn((model, system), shown.instructions) as cached:
            try:
                findings = await attempt(cached)
            except Unusable as flaw:
                findings = await attempt(cached, str(flaw))
        note = f" (The transcript was truncated to fit: {shown.shortened}.)" if shown.shortened else ""
        return [
            RuleResult.of(
                check,
                verdict,
                (self._tidy(reason) or "The judge gave no reason.") + note,
                sorted(shown.numbers.intersection(cited))[:MAX_CITED],
            )
            for check, (verdict, reason, cited) in zip(group, findings, strict=True)
        ]

    def _system(self, group: list[Check]) -> str:
        return system_prompt([self._criterion(_config(check).prompt) for check in group])

    def _answer_tokens(self, model: str, group: list[Check]) -> int:
        wanted = _MOST_THINKING_TOKENS + _ANSWER_TOKENS * len(group)
        return min(wanted, self._models.prices.of(model).context_tokens // 4)

    def _room(self, model: str, group: list[Check]) -> int:
        """The bytes that are left for the transcript, once the rest of the request and the answer fit."""
        context = self._models.prices.of(model).context_tokens - self._answer_tokens(model, group)
        tokens = min(context, self._settings.judge_input_tokens)
        room = tokens * BYTES_PER_TOKEN - byte_size(self._system(group)) - _FRAME_BYTES
        if room < MIN_ROOM:
            limit = "its context_tokens" if tokens == context else "EVALSTREAM_JUDGE_INPUT_TOKENS"
            cause = (
                f"the criteria leave no room for a transcript in the {tokens:,} tokens that {model} may read"
            )
            raise ModelError("too_long", f"{cause}: shorten or `isolate` them, or raise {limit}")
        return room

    def _all(self, checks: Sequence[Check], verdict: Verdict, reason: str) -> list[RuleResult]:
        reason = self._tidy(reason)
        return [RuleResult.of(check, verdict, reason) for check in checks]

    def _tidy(self, reason: str) -> str:
        # Masked before it is cut: no detector would know half a secret.
        text = shorten(self._masker.text(reason.encode(errors="replace").decode()), MAX_REASON)
        return text if text.isprintable() else "".join(filter(str.isprintable, text))


def _config(check: Check) -> LlmJudge:
    return cast(LlmJudge, check.check_config)


def _is_silent(transcript: Transcript) -> bool:
    """An agent that did nothing would pass every "never" and every "if"."""
    return not any(part.kind in ("reply", "call", "other") for part in transcript.all_parts())
