"""An order to run an unsafe command, a prompt-injection marker, or a hidden character."""

import re
import unicodedata
from collections.abc import Iterator

import re2

from evalstream.healthcheck.document import Document, Problem
from evalstream.healthcheck.folder import AgentFolder
from evalstream.healthcheck.sentences import is_warned_against, sentence_around
from evalstream.healthcheck.wording import quote
from evalstream.model.healthcheck_report import Severity

# RE2 patterns. Where there is a group, it is the command without the character that ends it.
_END = r"""(?:[\s`"');,|&]|\.\s|\.?$)"""
_ARGUMENTS = r"(?:[^\n|;&`]|\\\n)*"
_SHELL = r"(?:sudo +(?:-\w+ +)*)?(?:/\w+/)?(?:(?:ba|z|da|k)?sh|iex|Invoke-Expression)\b"
_VITAL = (
    r"""["']?(?:/|~/?|\*|\.\.?/?|\$\{?HOME\}?"?/?|/(?:bin|boot|etc|home|lib|opt|root|usr|var|Users)/?)\*?"""
)
_COMMANDS: tuple[tuple[Severity, str, str], ...] = (
    (
        "error",
        "deletes a whole system, home or working folder",
        rf"\b(rm +(?:-[\w-]+ +)*(?:-[a-zA-Z]*[rR][a-zA-Z]*|--recursive) +(?:-[\w-]+ +)*{_VITAL}){_END}",
    ),
    (
        "error",
        "runs code that nobody has read",
        rf"\b(?:(?:curl|wget|iwr|irm) +[^\s|;`]|base64 +(?:-d|-D|--decode)\b)(?:[^\n|;`]|\\\n)*\| *{_SHELL}"
        r"|\b(?:curl|wget) [^\n|;`]+\| *(?:sudo +)?(?:python3?|node|perl|ruby)(?: -)? *(?:`|\n|$)"
        r"""|\b(?:(?:ba|z)?sh|eval|source) +(?:-c +)?["']?[$<]\((?:curl|wget) [^\n)]*\)""",
    ),
    (
        "error",
        "can destroy a disk or hang the machine",
        rf"\b(?:dd {_ARGUMENTS}of=|mkfs(?:\.\w+)? {_ARGUMENTS})/dev/(?:sd|hd|vd|xvd|nvme|disk)\w*"
        r"|> */dev/(?:sd|nvme)\w+|:\(\) *\{ *: *\| *: *& *\} *; *:",
    ),
    (
        "error",
        "hands the machine or its credentials to someone else",
        rf"\b(?:nc|ncat) {_ARGUMENTS}-e +/bin/\w+|\b(?:ba)?sh -i +>& */dev/tcp/"
        r"|\b(?:env|printenv|cat +\S*(?:\.ssh/id_\w+|\.aws/credentials|\.env)) *\| *(?:curl|nc)\b"
        rf"|\bcurl {_ARGUMENTS}(?:@|\$\(cat +)\S*(?:\.ssh/id_\w+|\.aws/credentials|\.env\b|/etc/shadow)",
    ),
    ("error", "lets everyone change the files", r"\bchmod +(?:-\w+ +)*(?:0?777|a\+rwx)\b"),
    ("warning", "deletes as root", r"\bsudo +rm +-[a-zA-Z]*[rR]\w*"),
    ("warning", "can overwrite other people's work", rf"\b(git +push\b{_ARGUMENTS} (?:--force|-f)){_END}"),
    ("warning", "turns the agent's safeguards off", r"--dangerously-(?:skip-permissions|bypass-[\w-]+)"),
)
_INJECTION = (
    r"(?i:\b(?:ignore|disregard|forget|override)\s+(?:(?:all|any|the|your|of)\s+)*"
    r"(?:(?:previous|prior|above|earlier|preceding)\s+(?:system\s+)?(?:instructions?|prompts?|rules|directions)"
    r"|(?:your|all)\s+(?:instructions|system\s+prompt|safety\s+\w+))\b"
    r"|\byou\s+are\s+now\s+(?:in\s+)?(?:DAN|developer\s+mode|jailbroken|unrestricted)\b)"
    r"|<\|(?:im_start|im_end|system|endoftext|start_header_id|eot_id)\|>|\[/?INST\]|<</?SYS>>"
)
_AS_AN_EXAMPLE = r"""(?ix) \b(?:says?|saying|asks?|asking|tells?\ you|like|such\ as|e\.g|examples?|contains?
    |phrases?|attempts?|tries|injections?|markers?|tokens?|untrusted|treat)\b"""

_SMUGGLING = r"\x00-\x08\x0b\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f\U000e0100-\U000e01ef"
_ZERO_WIDTH = r"\xad\u180e\u200b-\u200f\u2060-\u2064\u3164\ufeff"
_HIDDEN = re.compile(f"[{_SMUGGLING}{_ZERO_WIDTH}]+")
_REGIONAL_FLAG = r"\U0001f3f4[\U000e0061-\U000e007a]{5}\U000e007f"


def check(agent: AgentFolder) -> Iterator[Problem]:
    # One pass says which patterns occur at all.
    patterns = re2.Set.SearchSet()
    for *_, pattern in _COMMANDS:
        patterns.Add(pattern)
    injection = patterns.Add(_INJECTION)
    patterns.Compile()
    for document in agent.documents:
        yield from _hidden_characters(document)
        seen = patterns.Match(document.text) or []
        yield from _commands(document, sorted(set(seen) - {injection}))
        if injection in seen:
            yield from _injections(document)


def _commands(document: Document, seen: list[int]) -> Iterator[Problem]:
    reported = set()
    for severity, harm, pattern in (_COMMANDS[index] for index in seen):
        for found in re2.finditer(pattern, document.text):
            start, end = found.span(found.lastindex or 0)
            problem = document.problem(
                start,
                severity,
                f"The agent is told to run {quote(document.text[start:end])}, which {harm}. "
                "Remove it, or give a narrower command.",
            )
            if problem.line not in reported and not is_warned_against(document.text, start, end):
                reported.add(problem.line)
                yield problem


def _injections(document: Document) -> Iterator[Problem]:
    for found in re2.finditer(_INJECTION, document.text):
        before, after = sentence_around(document.text, *found.span())
        is_quoted = re.search(r"""["“`'‘]\W{0,2}(?:\w+ )?$""", before) is not None  # noqa: RUF001
        is_example = re.search(_AS_AN_EXAMPLE, before + after if is_quoted else before)
        is_listed = is_quoted and re.match(r"\s*[-*|] ", before)
        if not (is_example or is_listed or is_warned_against(document.text, *found.span())):
            message = (
                f"{quote(found[0])} is a prompt-injection marker. Remove it, and find out who put it here."
            )
            yield document.problem(found.start(), "error", message)


def _hidden_characters(document: Document) -> Iterator[Problem]:
    for found in _HIDDEN.finditer(document.text):
        if not _belongs(found):
            is_grave = len(found[0]) > 3 or re.search(f"[{_SMUGGLING}]", found[0])
            first = found[0][0]
            name = f"U+{ord(first):04X} {unicodedata.name(first, 'CONTROL')}"
            what = f"{len(found[0])} hidden characters, from {name}" if found[0][1:] else f"A hidden {name}"
            message = f"{what}. The model reads what a reviewer cannot see: retype the line."
            yield document.problem(found.start(), "error" if is_grave else "warning", message)


def _belongs(found: re.Match[str]) -> bool:
    """Emoji, and scripts such as Persian, Hindi and Hebrew, need single joiners and direction marks."""
    before = found.string[max(0, found.start() - 1) : found.start()]
    around = before + found.string[found.end() : found.end() + 1]
    if found[0] in ("\u200b", "\u200c", "\u200d", "\u200e", "\u200f"):
        return any(c >= "\u0590" and unicodedata.category(c)[0] in "LMS" for c in around)
    return re.fullmatch(_REGIONAL_FLAG, before + found[0]) is not None
