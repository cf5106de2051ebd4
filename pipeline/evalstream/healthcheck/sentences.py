"""Tells an order from a warning against it: "run X" from "never run X"."""

import re

_REACH = 1500
_ITEM = re.compile(r"[ \t>]*(?:[-*+|]|\d+[.)]) ")
_FENCE = re.compile(r"[ \t>]*(?:```|~~~)")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<= \w)[.!?;]\s|(?<=\w\w|[\w*][`\"')*])[.!?;][*\"']{0,2}\s")
# Where a sentence turns from what not to do, or from a condition, to an order.
_TURN = re.compile(
    r"""(?ix) (?:,|:|\s-|—|--) \s* (?:(?:then|just|always|simply|please|so|instead)\s+)+ | \bbut\s | \binstead(?!\ of)\b
      | \b(?:if|when|whenever|unless)\b [^,]{0,200} ,"""
)
_AGAINST = re.compile(
    r"""(?ix) (?: \b(?:never|avoid|cannot|refuse|refrain|reject|decline|nor|no\ longer) | \bnot | n['’]t )\b
              (?!\W+(?:to\ )?(?:ask|hesitate|forget|fail|skip|wait|worry|confirm|mind|tell|only|be\ afraid)\b)
      | \b(?:dangerous|destructive|unsafe|forbid(?:den)?|prohibit(?:ed)?|ban(?:ned)?|block(?:ed|s|list)?|deny
            |denied|denylist|disallow(?:ed)?(?:tools)?|malicious|bad|wrong|anti-?patterns?|red\ flags?|don['’]?ts
            |beware|watch\ (?:out\ )?for|look\ for|flag|detects?|instead\ of|rather\ than|under\ no|no(?=\ `)
            |(?:ask|confirm|confirmation|approval|permission)\b[^.]{0,40}\ (?:before|for))\b
      | [❌🚫⛔✗]"""  # noqa: RUF001
)
_CONDEMNED = re.compile(
    r"""(?ix) \b(?:is|are)\ (?:\w+\ )?(?:dangerous|destructive|unsafe|forbidden|prohibited|banned|blocked|denied
                |never|not\ (?:allowed|permitted|safe|available)|unavailable|disabled|deprecated|removed|off.limits)
      | \b(?:must|should|may)\ (?:not|never)\ be | \b(?:would|will|can)\ (?:wipe|destroy|erase)
      | (?:\#|\||—|\ -|\(|,|:)\ *\**(?:never|(?:don['’]t|do\ not)\ (?:do|run|use)|bad|dangerous|wrong|blocked|forbidden)\b
      | \b(?:requires?|needs?)\ (?:\w+\ )?(?:approval|confirmation) | ,\ (?:refuse|decline|say\ no) | [❌🚫⛔]"""  # noqa: RUF001
)
_ORDER = re.compile(r"(?i)\b(?:run|execute|use|always|good|correct)\b|✅")


def sentence_around(text: str, start: int, end: int) -> tuple[str, str]:
    """What the sentence says before and after `text[start:end]`, across wrapped lines."""
    *above, before = text[max(0, start - _REACH) : start].split("\n")
    while above and _wraps(above[-1], before):
        before = f"{above.pop()} {before}"
    after, *below = text[end : end + 300].split("\n")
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


def is_warned_against(text: str, start: int, end: int) -> bool:
    """Whether the sentence, or what introduces its list, table or code block, speaks against this span."""
    before, after = sentence_around(text, start, end)
    if _is_against(before) or _CONDEMNED.search(after):
        return True
    if _TURN.search(before):
        return False
    *above, line = text[max(0, start - _REACH) : start].split("\n")
    if re.search(r"(?i)\balways\b|✅", line) or _SENTENCE_END.search(line):
        return False
    for introduction in _introductions(above, line):
        last_sentence = _SENTENCE_END.split(introduction.strip())[-1]
        if _is_against(last_sentence):
            return True
        if _ORDER.search(last_sentence):
            break
    return False


def _is_against(words: str) -> bool:
    return _AGAINST.search(_TURN.split(words)[-1]) is not None


def _introductions(above: list[str], line: str) -> list[str]:
    """From near to far: a comment in the code, an outer item, the line that leads in, and the heading."""
    found = []
    in_code = sum(1 for other in above if _FENCE.match(other)) % 2 == 1
    led_in = in_code or bool(_ITEM.match(line)) or line.startswith(("    ", "\t"))
    indent = 99 if in_code else len(line) - len(line.lstrip())
    for other in reversed(above):
        words = other.lstrip()
        if _FENCE.match(other):
            in_code = not in_code
        elif in_code:
            if words.startswith(("#", "//")) and not found:
                found.append(words)
        elif words.startswith("#"):
            return [*found, words]
        elif not words or not led_in:
            continue
        elif words.startswith("|"):
            if words.strip("|-: ") == "" and above.index(other):
                found.append(above[above.index(other) - 1])
        elif len(other) - len(words) < indent and _ITEM.match(other):
            found.append(words)
            indent = len(other) - len(words)
        elif not _ITEM.match(other) and other == words:
            led_in = False
            if indent == 99 or words.rstrip("* ").endswith(":") or words.startswith("**"):
                found.append(words)
    return found
