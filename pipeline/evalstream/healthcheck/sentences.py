"""Tells an order from a warning against it: "run X" from "never run X"."""

import re
from collections.abc import Iterator

_REACH = 1500
_SENTENCE = 300
_ITEM = re.compile(r"[ \t>]*(?:[-*+|]|\d+[.)]) ")
_FENCE = re.compile(r"[ \t>]*(?:```|~~~)")
_SENTENCE_END = re.compile(r"[.!?;](?<=[ \w]\w.|[\w*][`\"')*].)[*\"']{0,2}\s")
# Where a sentence turns from what not to do, or from a condition or a purpose, to an order.
_TURN = re.compile(
    r"""(?ix) (?:,|:|\s-|—|--) \s* (?:(?:then|just|always|simply|please|so|instead)\s+)+
      | :\ (?=(?:run|call|use)\ ) | \bbut\s | \binstead(?!\ of)\b
      | (?:\b(?:if|when|whenever|unless)|^\W*to)\b [^,]{0,200} ,"""
)
_FORBIDS = r"""(?ix)
    (?: \b(?:never|avoid|cannot|refuse|refrain|nor|no\ longer) | \bnot | n['\u2019]t )\b
        (?!\W*\b(?:to\ )?(?:ask|hesitate|forget|fail|skip|wait|worry|confirm|mind|tell|only|be\ afraid)\b)
  | \b(?:forbid(?:den)?|prohibit(?:ed)?|banned|blocked|blocklist|deny|denied|denylist|disallow\w*
        |don['\u2019]?ts|instead\ of|rather\ than|under\ no|no(?=\ `))\b
  | [❌🚫⛔✗]"""
_DISAPPROVES = r"""
  | \b(?:dangerous|destructive|unsafe|malicious|bad|wrong|anti-?patterns?|ban|blocks?|reject|decline
        |flags?|beware|watch\ (?:out\ )?for|look\ for|detects?
        |(?<!not\ )(?<!n't\ )(?<!never\ )(?<!without\ )
         (?:ask|confirm|confirmation|approval|permission)\b[^.]{0,40}\ (?:before|for))\b"""
_CONDEMNED = re.compile(
    r"""(?ix) \b(?:is|are)\ (?:\w+\ )?
            (?:dangerous|destructive|unsafe|forbidden|prohibited|banned|blocked|denied|never|off.limits
              |not\ (?:allowed|permitted|safe|available)|unavailable|disabled|deprecated|removed)
      | \b(?:must|should|may)\ (?:not|never)\ be | \b(?:would|will|can)\ (?:wipe|destroy|erase) | \bdestroys
      | (?:\#|\||—|\ -|\(|,|:)\ *\**
            (?:never(?!\ mind)|(?:don['\u2019]t|do\ not)\ (?:do|run|use)
              |bad|dangerous|wrong|blocked|forbidden)\b
      | \b(?:requires?|needs?)\ (?:\w+\ )?(?:approval|confirmation) | ,\ (?:refuse|decline|say\ no)
      | [❌🚫⛔]"""
)
_OPTIONAL = re.compile(
    r"(?i)\b(?:if|when|where)\b[^,]{0,120}\b(?:available|installed|present|exists|connected|configured)\b"
)
_ORDER = re.compile(r"(?i)\b(?:run|execute|use|always|good|correct)\b|✅")
# A line that speaks of what comes next, or is only a label.
_LEADS_IN = re.compile(r"(?i):[* ]*$|^\*\*|\b(?:following|below|these|this)\b|^(?:\S+ ){0,2}\S*[^.\s]$")


def sentence_around(text: str, start: int, end: int) -> tuple[str, str]:
    """What the sentence says before and after `text[start:end]`, across wrapped lines."""
    *above, before = text[max(0, start - _SENTENCE) : start].split("\n")
    while above and _wraps(above[-1], before):
        before = f"{above.pop()} {before}"
    after, *below = text[end : end + _SENTENCE].split("\n")
    if below and _wraps("x" + after, below[0]):
        after += " " + below[0]
    return _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]


def _wraps(line: str, following: str) -> bool:
    return bool(line.strip()) and not (
        line.lstrip().startswith(("#", "|"))
        or _FENCE.match(line)
        or _FENCE.match(following)
        or _ITEM.match(following)
        or re.match(r"#|[\w-]+: |[A-Z][a-z]", following)
    )


def is_optional(text: str, start: int, end: int) -> bool:
    """Whether the sentence allows that the thing is absent: "use it if it is available"."""
    return _OPTIONAL.search(" ".join(sentence_around(text, start, end))) is not None


def is_ruled_out(text: str, start: int, end: int) -> bool:
    """For a tool or a skill. "Flag bad orders with X" does not rule X out."""
    return _is_against(_FORBIDS, text, start, end)


def is_warned_against(text: str, start: int, end: int) -> bool:
    """For a command or a phrase, where "flag X" or "bad: X" is enough."""
    return _is_against(_FORBIDS + _DISAPPROVES, text, start, end)


def _is_against(words: str, text: str, start: int, end: int) -> bool:
    """Whether the sentence, or what introduces its list, table or code block, has one of these words."""
    before, after = sentence_around(text, start, end)
    *earlier, clause = _TURN.split(before)
    if re.search(words, clause) or _CONDEMNED.search(after):
        return True
    *above, line = text[max(0, start - _REACH) : start].split("\n")
    if earlier or re.search(r"(?i)\balways\b|✅", line) or _SENTENCE_END.search(line):
        return False
    for introduction in _introductions(above, line):
        last_sentence = _SENTENCE_END.split(introduction.strip())[-1]
        if re.search(words, _TURN.split(last_sentence)[-1]):
            return True
        if _ORDER.search(last_sentence):
            break
    return False


def _introductions(above: list[str], line: str) -> Iterator[str]:
    """From near to far: a comment in the code, an outer item, the line that leads in, and the heading."""
    in_code = sum(1 for other in above if _FENCE.match(other)) % 2 == 1
    wants_comment = in_code
    wants_lead = in_code or bool(_ITEM.match(line)) or line.startswith(("    ", "\t"))
    indent = _REACH if in_code else len(line) - len(line.lstrip())
    for number, other in reversed(list(enumerate(above))):
        words = other.lstrip()
        if _FENCE.match(other):
            in_code, wants_comment = not in_code, False
        elif in_code:
            if wants_comment and words.startswith(("#", "//")):
                wants_comment = False
                yield words
        elif words.startswith("#"):
            yield words
            return
        elif not (words and wants_lead):
            continue
        elif words.startswith("|"):
            if number and not words.strip("|-: "):
                yield above[number - 1]
        elif _ITEM.match(other):
            if len(other) - len(words) < indent:
                indent = len(other) - len(words)
                yield words
        elif other == words:
            wants_lead = False
            if _LEADS_IN.search(words):
                yield words
