"""The one scorer, for the stream, files and scenarios."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalstream.errors import BadInput
from evalstream.model.checks import Check
from evalstream.model.resource import Resource
from evalstream.model.run import RuleResult, passed
from evalstream.model.transcript import Transcript
from evalstream.scoring import python, text, tools
from evalstream.scoring.finding import Rule, Setting
from evalstream.scoring.masking import reads_masked
from evalstream.sensitive import Masker

RULES: dict[str, Callable[[Any, Setting], Rule]] = {
    "string_contains": text.string_contains,
    "string_equals": text.string_equals,
    "required_phrases": text.required_phrases,
    "forbidden_phrases": text.forbidden_phrases,
    "regex": text.regex,
    "sensitive_data": text.sensitive_data,
    "tool_usage": tools.tool_usage,
    "tool_order": tools.tool_order,
    "python": python.python,
}

_MASKED = "Masking changed what this check reads, so the stored conversation cannot settle it."


class Scorer:
    """Applies one resource's deterministic checks. A judge check comes back pending, for the `Judge`."""

    def __init__(self, resource: Resource, masker: Masker, source_dir: Path | str | None = None) -> None:
        self._setting = Setting(resource, masker, Path(source_dir) if source_dir else None)
        self._compiled: dict[int, tuple[Check, Callable[[Transcript], RuleResult]]] = {}
        self._mask = lru_cache(maxsize=512)(masker.text)

    def score(self, transcript: Transcript, to_apply: Iterable[Check]) -> list[RuleResult]:
        """Score a transcript as it was sent, before masking."""
        compiled = self._compiled
        return [(compiled.get(id(check)) or self._compile(check))[1](transcript) for check in to_apply]

    def score_many(
        self, transcripts: Sequence[Transcript], to_apply: Sequence[Check]
    ) -> list[list[RuleResult]]:
        """`score` for each. A few dozen at a time, check by check, stay in the processor's caches."""
        rules = [(self._compiled.get(id(check)) or self._compile(check))[1] for check in to_apply]
        by_check = [list(map(rule, transcripts)) for rule in rules]
        return list(map(list, zip(*by_check, strict=True))) or [[] for _ in transcripts]

    def score_stored(
        self, transcript: Transcript, check: Check, first: RuleResult | None = None
    ) -> RuleResult:
        """Score a masked transcript. Masking never flips a verdict: `first` stays, or this is SUSPECT."""
        if not reads_masked(check.check_config, transcript, self._setting.resource):
            return self.score(transcript, [check])[0]
        if first and first.revision == check.revision and first.verdict != "INFRA":
            return first
        return RuleResult.of(check, "SUSPECT", _MASKED)

    def _compile(self, check: Check) -> tuple[Check, Callable[[Transcript], RuleResult]]:
        # Keyed by identity, which is quick; holding the check keeps its id from being reused.
        self._compiled[id(check)] = check, self._guarded(check)
        return self._compiled[id(check)]

    def _guarded(self, check: Check) -> Callable[[Transcript], RuleResult]:
        """The boundary where a broken check becomes INFRA, which is never the agent's fault."""
        if check.is_judged:
            return lambda _: RuleResult.of(check, None, "Waiting for the judge.")

        def broke(cause: str) -> RuleResult:
            return RuleResult.of(check, "INFRA", f"The check broke: {self._setting.show(cause, 400)}")

        try:
            rule = RULES[check.check_config.type](check.check_config, self._setting)
        except BadInput as error:
            unusable = broke(str(error))
            return lambda _: unusable
        check_id, title, revision, mask = check.check_id, check.title, check.revision, self._mask

        def apply(transcript: Transcript) -> RuleResult:
            try:
                verdict, reason, cited = rule(transcript)
            except (Exception, SystemExit) as error:
                return broke(f"{type(error).__name__}: {error}")
            return RuleResult(check_id, title, verdict, passed(verdict), mask(reason), cited, revision)

        return apply
