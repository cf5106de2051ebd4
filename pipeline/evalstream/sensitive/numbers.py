"""Card numbers and US Social Security numbers."""

import re

from evalstream.sensitive.detector import AFTER_LABEL, HINT_AFTER_LABEL, HINT_ESCAPE, START, Detector

# A space or dash as word processors and models write them, plain or escaped in JSON text.
DASH = r"(?:[-\u2010-\u2015\u2212]|\\{1,4}u201[0-5])"
GAP = rf"(?:{DASH}|[ \xa0\u2002-\u200b\u202f\u3000]{{1,2}}| - |\\{{1,4}}u(?:00[aA]0|200[2-9]|202[fF]))"
# A hint sees a character past Latin-1 as its UTF-8 bytes, or as a question mark.
HINT_GAP = r"(?:[ ?\x80-\xff-]|\\+u[0-9a-fA-F]{4})+"

# Not the tail of an id, a decimal or a longer number, nor the head of one.
NUMBER_START = rf"{START}(?<![A-Za-z0-9]_)(?<![0-9][.-])"
_HINT_NUMBER_START = rf"(?:^|[^A-Za-z0-9.]|[^0-9]\.|(?:^|{HINT_ESCAPE})\.?)"
NUMBER_END = r"(?![A-Za-z0-9]|[_.-][0-9])"

_ISSUERS = {
    "Visa": r"4(?:\d{12}|\d{15}|\d{18})",
    "Mastercard": r"(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}",
    "American Express": r"3[47]\d{13}",
    "Discover": r"(?:6011|64[4-9]\d|65\d\d)(?:\d{12}|\d{15})",
    "Diners Club": r"3(?:0[0-5]|[689]\d)(?:\d{11}|\d{13})",
    "JCB": r"35(?:2[89]|[3-8]\d)(?:\d{12}|\d{15})",
    "UnionPay": r"62\d{14,17}",
    "Maestro": r"(?:5018|5020|5038|5893|6304|6759|676[1-3])(?:\d{12}|\d{15})",
    "Mir": r"220[0-4]\d{12}",
}
_ISSUED = "|".join(_ISSUERS.values())

_ID_LABEL = r"""(?ix)
    (?: (?:order|tracking|invoice|ticket|booking|confirmation|reference|ref|shipment|transaction|serial|imei
          |sku|barcode|timestamp|case|part|item|product)s?(?:[ _-]?(?:number|num|no|code))?
      | (?<![a-z])ids? | (?-i:[a-z]Ids?) )
    (?:[ \\"'*:=\#./\[]|\bis\b){1,10}\Z
  | \b(?:ord|inv|txn|trk|po|id|order|ref)-\Z
"""
_SENSITIVE_LABEL = r"(?i)card|visa|amex|pay|charge|credit|debit|ssn|social|tax|national|phone|call"


def is_labelled_as_id(found: re.Match[str]) -> bool:
    """One long order number in ten passes the Luhn test, so what it is called must decide."""
    before = found.string[max(0, found.start() - 40) : found.start()]
    clause = re.split(r"[\],\d]", before)[-1]
    return re.search(_ID_LABEL, clause) is not None and not re.search(_SENSITIVE_LABEL, clause)


def _digits(written: str) -> str:
    return re.sub(r"\\+u....|\D", "", written)


def _passes_luhn(digits: str) -> bool:
    doubled = digits[-2::-2].translate(str.maketrans("0123456789", "0246813579"))
    return sum(map(int, digits[::-2] + doubled)) % 10 == 0


def _is_card(found: re.Match[str]) -> bool:
    digits = _digits(found[1])
    if not (re.fullmatch(_ISSUED, digits) and _passes_luhn(digits)):
        return False
    # Thirteen-digit Visas are long retired, and that is the length of a barcode.
    if len(digits) == 13 and not re.search(
        _SENSITIVE_LABEL, found.string[max(0, found.start() - 30) : found.start()]
    ):
        return False
    return not is_labelled_as_id(found)


def _card(hint: str, layout: str) -> Detector:
    # In a lookahead, so that a number in front ("2024 4111 1111 …") does not use up the card's first groups.
    return Detector(
        "card",
        rf"{_HINT_NUMBER_START}[2-6]\d{{3}}{hint}",
        rf"(?=[2-6]\d{{3}}){NUMBER_START}(?=(\d{{4}}{layout}){NUMBER_END})",
        _is_card,
    )


def _is_ssn(found: re.Match[str]) -> bool:
    digits = _digits(found[1])
    area, group, serial = digits[:3], digits[3:5], digits[5:]
    return area not in ("000", "666") and area < "900" and group != "00" and serial != "0000"


_FOURS = rf"(?:{GAP}\d{{4}}){{3}}"
_HINT_FOURS = rf"(?:{HINT_GAP}\d{{4}}){{3}}"
_SSN_LABEL = "(?i:ssn|social[ _-]?security)"

DETECTORS = (
    _card(r"\d{9}", r"\d{9,15}"),
    _card(_HINT_FOURS, _FOURS),
    _card(rf"{HINT_GAP}\d{{6}}{HINT_GAP}\d{{4}}", rf"{GAP}\d{{6}}{GAP}\d{{4,5}}"),
    _card(rf"(?:{HINT_GAP}\d{{4}}){{2}}{HINT_GAP}\d{{3}}", rf"(?:{GAP}\d{{4}}){{2}}{GAP}\d{{3}}"),
    # Nineteen digits. Only UnionPay and Maestro print them; after other cards, three more are the CVV.
    _card(_HINT_FOURS, rf"(?<=6\d{{3}}){_FOURS}{GAP}\d{{3}}"),
    Detector(
        "ssn",
        rf"{_HINT_NUMBER_START}\d{{3}}{HINT_GAP}\d\d{HINT_GAP}\d{{4}}",
        rf"{NUMBER_START}(\d{{3}}{DASH}\d\d{DASH}\d{{4}}){NUMBER_END}",
        lambda found: _is_ssn(found) and not is_labelled_as_id(found),
    ),
    Detector(
        "ssn",
        rf"{_SSN_LABEL}{HINT_AFTER_LABEL}\d",
        rf"{_SSN_LABEL}{AFTER_LABEL}(\d{{3}}(?:{GAP}|\.)?\d\d(?:{GAP}|\.)?\d{{4}}){NUMBER_END}",
        _is_ssn,
    ),
)
