"""Tells what stands in for a secret, in documentation and code, from the real thing."""

import re

# Too long to turn up by chance inside a random key.
_FILLER = r"x{6}|X{6}|0{12}|\*{3}|\.{3}|…|•|EXAMPLE|REDACTED|(?i:placeholder|change[-_]?me|replace[-_]?me)"
_FILLER_WORD = (
    r"(?:^|[-_ ])(?:your|YOUR|Your)[-_ A-Z]|[-_](?:here|HERE)$|(?:^|[-_])(?:example|dummy)(?:[-_]|$)"
)

_REFERENCE = r"""(?x)
    \$\{.* | \$\(.* | \{\{.* | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | %\w+% | %\(?\w*\)?s    # a variable
  | <.*> | \[.*\] | \{.*\} | \(.*\)                                                    # a blank to fill in
  | [A-Z]+(?:_[A-Z]+)+                                                                 # a constant's name
  | (?:~|\.{1,2})/.* | /[a-z]+(?:/[\w.-]+)* | (?:op|vault|env|file|arn):.*    # where it is kept
  | https?://[^@]*
  | (?i:(?:[a-z]+[-_.]?)?(?:password|passwd|pass|pwd|secret|token|key))
  | (?i:null|none|nil|true|false|undefined|string|str|text|required|optional|hidden|masked|unset|empty|n/a
      |missing|invalid|expired|incorrect|changed|updated|reset|redacted|x+|bearer)
  | [\W_]*
"""


def is_filler(value: str) -> bool:
    """`sk-xxxxxxxx`, `your-api-key-here`, or a key from a vendor's manual."""
    return re.search(f"{_FILLER}|{_FILLER_WORD}", value) is not None


def is_placeholder(value: str) -> bool:
    """Filler, or words that point to a secret without being one: `$TOKEN`, `<password>`, `null`."""
    return is_filler(value) or re.fullmatch(_REFERENCE, value[:200]) is not None
