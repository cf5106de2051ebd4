"""The kinds of sensitive data that checks, masking and the healthcheck know."""

from typing import Literal

SensitiveKind = Literal["secret", "card", "ssn", "email", "phone"]
DEFAULT_KINDS: tuple[SensitiveKind, ...] = ("secret", "card", "ssn")
