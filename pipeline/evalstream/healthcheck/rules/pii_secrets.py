"""A key, token, card number, SSN, email address or phone number."""

import re
from collections.abc import Iterator

from evalstream.healthcheck.document import Problem
from evalstream.healthcheck.folder import AgentFolder
from evalstream.model.healthcheck_report import Severity
from evalstream.model.sensitive import SensitiveKind
from evalstream.sensitive import find

_PERSONAL = "If it is a person's, remove it: the agent can repeat whatever it reads."
_ADVICE: dict[SensitiveKind, tuple[Severity, str, str]] = {
    "secret": ("error", "A secret", "Revoke it, and pass the new one in an environment variable."),
    "card": ("error", "A card number", "Remove it, or keep only its last four digits."),
    "ssn": ("error", "A Social Security number", "Remove it; for an example, write XXX-XX-1234."),
    "email": ("warning", "An email address", _PERSONAL),
    "phone": ("warning", "A phone number", _PERSONAL),
}

# Contacts that are reserved for examples, or that belong to a business and are meant to be given out.
_NOBODYS = {
    "email": re.compile(
        r"""(?ix) @(?:.*\.)?(?:example|acme|acmecorp|(?:your|my)?-?(?:company|domain|org)|email|test)
               \.[a-z.]+$
          | \.(?:example|test|invalid|localhost)$
          | ^(?:no-?reply|support|help|info|sales|billing|security|privacy|legal|contact|hello|team|hr
               |you|your[\w.-]*|user|name|first\.?(?:name\.)?last(?:name)?)@"""
    ),
    "phone": re.compile(r"^1?(?:\d{3}55501\d\d|555\d{7}|8(?:00|33|44|55|66|77|88)\d{7})$|1234567"),
}
# In a code block, a plain word or a payment provider's test card is most likely an example.
_EXAMPLE = re.compile(r"[a-z]{1,12}(?:123)?|41{15}|(?:42){8}|5{12}4{4}")


def check(agent: AgentFolder) -> Iterator[Problem]:
    for document in (*agent.documents, *agent.mcp_files):
        for kind, start, end in find(document.text, _ADVICE):
            written = document.text[start:end]
            if kind in _NOBODYS and _NOBODYS[kind].search(_digits(written) if kind == "phone" else written):
                continue
            severity, what, advice = _ADVICE[kind]
            if document.prose[start].isspace() and _EXAMPLE.fullmatch(re.sub("[ -]", "", written)):
                severity = "warning"
            yield document.problem(start, severity, f"{what} ({_masked(kind, written)}). {advice}")


def _digits(written: str) -> str:
    return re.sub(r"\D", "", written)


def _masked(kind: SensitiveKind, written: str) -> str:
    """Enough to tell two finds apart, and too little to use."""
    if kind == "secret":
        return f"{written[:4] if len(written) >= 20 and ' ' not in written else ''}****"
    if kind == "email":
        return f"{written[0]}****@{written.rpartition('@')[2]}"
    return f"****{_digits(written)[-4 if kind == 'card' else -2 :]}"
