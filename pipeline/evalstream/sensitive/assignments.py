"""Secrets that are known by the name that they are given: `password=…`, `"api_key": "…"`."""

import re

from evalstream.sensitive.detector import Detector
from evalstream.sensitive.placeholders import is_placeholder

_PASSWORD = "pass(?:word|wd|phrase|code)|pwd|[_-]pass"
_KEY = "secret|token|(?:api|access|secret|private|account|signing|encryption|master|subscription)[ _-]?key"
_NAME = f"(?i:{_PASSWORD}|{_KEY})"
_NAMED = f"(?P<name>{_NAME})"

# These tokens and passes open nothing, and a judge needs them to follow the conversation.
_HARMLESS = r"""(?ix)
    (?:page|next|prev|continuation|pagination|cursor|sync|resume|idempotency|request|cancel|cancellation
      |progress)[ _-]?token$
  | (?<!db)(?<!user)(?<!admin)(?<!smtp)(?<!mail)(?<!redis)(?<!sql)(?<!root)(?<!auth)[_-]pass$
"""
_ACCESS_TOKEN = r"(?i)(?:access|auth|api|refresh|session|bearer|bot)[ _-]?token$"
_ABOUT_A_PASSWORD = r"(?i)\b(?:pass(?:word|phrase|code)|required|must|invalid|incorrect|characters|enter)\b"
_CODE = r"[A-Za-z_]\w*(?:\.[A-Za-z_]+)*[(\[].*|[A-Za-z_]+(?:\.[A-Za-z_]+)+|[a-z]+(?:_[a-z]+)+"

_BLANK = r"(?:[ \t]|\\{1,4}t){0,40}"
_SPACE = r"(?:\s|\\{1,4}[nrt]){0,80}+"
# After a key in JSON, the value may be on the next line, or first in a list as HTTP headers are.
_TO_JSON_VALUE = rf"""(?<=":){_SPACE}(?:\[{_SPACE})?(?=\\{{0,7}}")"""
_ASSIGN = (
    rf"""(?:\\{{0,7}}+["']\]?)?\*{{0,2}}{_BLANK}(?P<sign>:=|=>|[:=])"""
    rf"(?:{_TO_JSON_VALUE}|(?:\*\* )?{_BLANK})"
)
_SAID = r"(?: for [\w.@-]{1,40})? (?P<sign>is|was|to):? {1,4}+"
# A plain word is never taken, so "use your password to log in" costs nothing.
_HINT_SAID = r"(?: for [\w.@-]+)? (?:is|was|to):? +[a-z]*(?:[^a-z .,]|\.[^ ])"
_HINT_ASSIGN = r"""(?:[ \t\n\r\\"'\]*]|\\[nrt])*[:=]"""

# In JSON within JSON, `depth` is the backslashes before each quote; an escape inside has 2 * depth + 1.
# A quote that is followed by a comma or a bracket closes the string that the name stood in.
_DOUBLE_QUOTED = (
    r'(?P<depth>\\{0,7}+)"(?![\s,:)\]}])'
    r'(?P<double>(?:[^"\\\n]++|(?P=depth)\\(?P=depth)["\\]|\\++[^"\\\n]){1,200})'
)
_OTHERWISE_QUOTED = r"""(?P<mark>['`]|\*\*)(?![\s,:)\]}])(?P<single>[^\n"]{1,500}?)(?=(?P=mark))"""
_BARE = r"""(?P<bare>[^\s"'`\\,;&=][^\s"'`\\,;&]{2,4096}(?<![.)\]}?:*]))"""
_VALUE = f"(?:{_DOUBLE_QUOTED}|{_OTHERWISE_QUOTED}|{_BARE})"


def is_secret_field(name: str, value: str) -> bool:
    """Whether `value` is a secret, given that it is the whole of a field called `name`."""
    name = name[-40:]
    if not re.search(rf"{_NAME}\Z", name, re.ASCII) or re.search(_HARMLESS, name) or is_placeholder(value):
        return False
    if re.search(f"(?i:{_PASSWORD})$", name):
        return len(value) >= 3 and not (" " in value and re.search(_ABOUT_A_PASSWORD, value))
    if " " in value:
        return False
    if name.lower().endswith("token") and not re.search(_ACCESS_TOKEN, name):
        # It may as well be a word from a tokenizer, or a coin.
        return len(value) >= 16 and _is_jumbled(value)
    return len(value) >= 6


def _is_jumbled(value: str) -> bool:
    """Not a word, a hyphenated phrase, a date or a small number."""
    plain = r"[^\W\d_]+(?:[-/'’][^\W\d_]+)*[!…]?|\d{1,3}\+?(?:-\w+)*|\d{4}-\d\d-\d\d.*"  # noqa: RUF001
    return not re.fullmatch(plain, value) or len(re.findall("[a-z][A-Z]", value[:100])) >= 3


def _accept(found: re.Match[str]) -> bool:
    name = found.string[max(0, found.start() - 20) : found.end("name")]
    value = found[found.lastindex or 0]
    if not is_secret_field(name, value):
        return False
    if found.lastgroup != "bare":
        return found["mark"] != "**" or _is_jumbled(value)
    if value[0] in "[{(<" or not value.isprintable() or re.fullmatch(_CODE, value):
        return False
    # Any word will do in `PASSWORD=word`, but in a sentence the next word is only the next word.
    is_setting = found["sign"] == "=" and found.end("name") + 1 == found.start("bare")
    return is_setting or (value.isascii() and _is_jumbled(value))


DETECTORS = (
    Detector("secret", _NAME + _HINT_ASSIGN, _NAMED + _ASSIGN + _VALUE, _accept),
    Detector("secret", _NAME + _HINT_SAID, _NAMED + _SAID + _VALUE, _accept),
)
