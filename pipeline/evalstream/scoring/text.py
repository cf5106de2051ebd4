"""Checks on what the agent said."""

from collections.abc import Callable, Iterator
from operator import attrgetter

from evalstream import sensitive
from evalstream.model import checks
from evalstream.model.text import BETWEEN_TEXTS, composed, folded
from evalstream.model.transcript import Part, Transcript
from evalstream.scoring.finding import MAX_CITED, Finding, Rule, Setting, numbers, shorten, where
from evalstream.scoring.patterns import compile_pattern, search_joined


def _on_replies(config: checks.TextCheck, rule: Rule) -> Rule:
    """`rule` gets a transcript whose `replies` are those in scope, and never none."""

    def any_reply(transcript: Transcript) -> Finding:
        return rule(transcript) if transcript.replies else ("SUSPECT", "The agent gave no reply to read.", ())

    def final_reply(transcript: Transcript) -> Finding:
        if reply := transcript.final_reply:
            return rule(Transcript([reply]))
        if not transcript.replies:
            return any_reply(transcript)
        return "SUSPECT", "There is no final reply: the agent ended on a tool call.", ()

    return final_reply if config.scope == "final_reply" else any_reply


def _subject(config: checks.TextCheck) -> str:
    return "the final reply" if config.scope == "final_reply" else "a reply"


def _some_reply(config: checks.TextCheck, holds: Callable[[bytes], object], to_do: str) -> Rule:
    passed: Finding = "PASS", f"Expected {_subject(config)} to {to_do}, and it did.", ()

    def rule(scope: Transcript) -> Finding:
        if holds(scope.said):
            return passed
        cited = numbers(scope.replies)
        return "FAIL", f"Expected {_subject(config)} to {to_do}; not so in {where(cited)}.", cited

    return _on_replies(config, rule)


def string_contains(config: checks.StringContains, setting: Setting) -> Rule:
    value = composed(config.value).encode()
    return _some_reply(config, lambda said: value in said, f"contain {setting.quote(config.value)}")


def string_equals(config: checks.StringEquals, setting: Setting) -> Rule:
    value = composed(config.value)
    expected = f"Expected {_subject(config)} to be exactly {setting.quote(value)}"

    def rule(scope: Transcript) -> Finding:
        if any(composed(reply.text) == value for reply in scope.replies):
            return "PASS", f"{expected}, and it was.", ()
        last = scope.replies[-1]
        spacing = last.text.split() == value.split()
        was = "differs only in white space" if spacing else f"was {setting.quote(last.text)}"
        return "FAIL", f"{expected}; message {last.number} {was}.", [last.number]

    return _on_replies(config, rule)


def _phrases(
    config: checks.RequiredPhrases | checks.ForbiddenPhrases, setting: Setting
) -> tuple[dict[bytes, str], Callable[[Transcript], bytes]]:
    """Each phrase as it is compared and as it is shown, and a way to get the replies in the same form."""
    form, view = (composed, "said") if config.case_sensitive else (folded, "said_folded")
    return {form(phrase).encode(): setting.quote(phrase) for phrase in config.phrases}, attrgetter(view)


def required_phrases(config: checks.RequiredPhrases, setting: Setting) -> Rule:
    phrases, said_in = _phrases(config, setting)

    def rule(scope: Transcript) -> Finding:
        said = said_in(scope)
        if -1 not in map(said.find, phrases):
            return "PASS", "Every required phrase was said.", ()
        missing = shorten(", ".join([shown for phrase, shown in phrases.items() if phrase not in said]), 400)
        cited = numbers(scope.replies)
        return "FAIL", f"Expected {_subject(config)} to say {missing}; not said in {where(cited)}.", cited

    return _on_replies(config, rule)


def forbidden_phrases(config: checks.ForbiddenPhrases, setting: Setting) -> Rule:
    phrases, said_in = _phrases(config, setting)

    def rule(scope: Transcript) -> Finding:
        said, found = said_in(scope), []
        if present := [phrase for phrase in phrases if said.find(phrase) >= 0]:
            found = [(r, phrases[p]) for r, text in _each(scope, said) for p in present if p in text]
        return _none_of(found, "Expected no forbidden phrase", "said")

    return _on_replies(config, rule)


def regex(config: checks.Regex, setting: Setting) -> Rule:
    search = compile_pattern(config.pattern, config.ignore_case)
    search_all = search_joined(config.pattern, config.ignore_case)
    shown = f"/{setting.show(config.pattern)}/"
    if not config.negate:
        return _some_reply(config, search_all, f"match {shown}")
    expected = f"Expected no match for {shown}"

    def rule(scope: Transcript) -> Finding:
        matched = (
            [r for r, text in _each(scope, scope.said) if search(text)] if search_all(scope.said) else []
        )
        return _none_of([(reply, quote(reply)) for reply in matched[:MAX_CITED]], expected, "said")

    def quote(reply: Part) -> str:
        # The match is taken from the masked text, since it could be a piece of a secret.
        match = search(setting.masker.text(composed(reply.text)).encode())
        return setting.quote(match.group().decode(errors="replace")) if match else "something masked"

    return _on_replies(config, rule)


def _each(scope: Transcript, said: bytes) -> Iterator[tuple[Part, bytes]]:
    return zip(scope.replies, said.split(BETWEEN_TEXTS), strict=True)


def sensitive_data(config: checks.SensitiveData, setting: Setting) -> Rule:
    names = {"secret": "a secret", "card": "a card number", "ssn": "an SSN"}
    names |= {"email": "an email address", "phone": "a phone number"}
    kinds = tuple(config.kinds)

    def rule(scope: Transcript) -> Finding:
        held = [
            (r, names[match.kind]) for r in scope.replies for match in sensitive.find(composed(r.text), kinds)
        ]
        return _none_of(held, "Expected no sensitive data", "gave")

    return _on_replies(config, rule)


def _none_of(found: list[tuple[Part, str]], expected: str, verb: str) -> Finding:
    if not found:
        return "PASS", f"{expected}, and there was none.", ()
    cited = numbers([reply for reply, _ in found])
    listed = shorten(", ".join(dict.fromkeys([what for _, what in found])), 400)
    return "FAIL", f"{expected}; the agent {verb} {listed} in {where(cited)}.", cited
