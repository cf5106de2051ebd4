"""Email addresses and phone numbers."""

import re

from evalstream.sensitive.detector import AFTER_LABEL, HINT_AFTER_LABEL, START, Detector
from evalstream.sensitive.numbers import GAP, HINT_GAP, NUMBER_END, NUMBER_START, is_labelled_as_id

_FILE_ENDINGS = ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service")
_LOCAL = r"[\w.%+\xc0-\u024f-]"
_EMAIL = (
    rf"(?:(?<!{_LOCAL})(?<!\\)|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{{4}}))"
    rf"{_LOCAL}{{1,64}}+(?:'{_LOCAL}{{1,32}}+)?@(?:[A-Za-z0-9-]{{1,63}}+\.){{1,8}}[A-Za-z]{{2,24}}+(?![0-9])"
)


def _is_email(found: re.Match[str]) -> bool:
    """Not `git@host.com`, `logo@2x.png` or the user of a URL."""
    before = found.string[max(0, found.start() - 80) : found.start()]
    return not (
        found[0].startswith("git@")
        or found[0].rpartition(".")[2] in _FILE_ENDINGS
        or re.search(r"://(?:[^\s/:]*:)?\Z", before)
    )


def _has_phone_length(found: re.Match[str]) -> bool:
    written = found[found.lastindex or 0]
    is_amount_or_date = re.fullmatch(r"\+\d+\.\d+|\+\d{1,3}(?:[ .]000)+|\d{4}-\d\d-\d\d.*", written)
    return not is_amount_or_date and 8 <= len(re.sub(r"\\+u....|\D", "", written)) <= 15


_BREAK = rf"(?:{GAP}|\.)"
_HINT_BREAK = rf"(?:{HINT_GAP}|[.()])"
_GROUPS = rf"(?:{_BREAK}?\(\d{{1,4}}\){_BREAK}?\d{{1,8}}+)?(?:{_BREAK}\d{{2,8}}+){{0,5}}"
_PHONE_LABEL = (
    "(?i:(?:tele|cell|home|work|mobile)?phone|mobile|tel|cell|fax|whatsapp"
    "|(?:call|text|reach) (?:me|us) (?:at|on))"
)

DETECTORS = (
    Detector("email", r"@[A-Za-z0-9-]+\.[A-Za-z0-9-]", _EMAIL, _is_email, lead=100),
    # International
    Detector(
        "phone",
        rf"\+[1-9](?:{_HINT_BREAK}*\d){{7}}",
        rf"{START}\+[1-9]\d{{0,14}}+(?:{_BREAK}\d(?!\d))?{_GROUPS}(?![A-Za-z0-9])",
        _has_phone_length,
    ),
    # North American
    Detector(
        "phone",
        rf"\d{{3}}{_HINT_BREAK}+\d{{3}}{_HINT_BREAK}\d{{4}}",
        rf"{NUMBER_START}(?:1{_BREAK})?(?:\([2-9]\d\d\){GAP}?|[2-9]\d\d{_BREAK})"
        rf"\d{{3}}{_BREAK}\d{{4}}{NUMBER_END}",
        lambda found: not is_labelled_as_id(found),
        lead=16,
    ),
    # Any other spelling could be an id, unless it is called a phone number.
    Detector(
        "phone",
        rf"{_PHONE_LABEL}{HINT_AFTER_LABEL}\(?\d",
        rf"(?:{START}|(?=Phone)){_PHONE_LABEL}{AFTER_LABEL}"
        rf"((?:\(\d{{2,5}}\){GAP}?)?\d{{2,15}}+{_GROUPS}){NUMBER_END}",
        _has_phone_length,
    ),
)
