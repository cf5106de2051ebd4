"""Why a model gave no answer, and what each HTTP refusal means."""

import math
import os
import re
from collections.abc import Mapping
from typing import Literal

from evalstream.errors import EvalstreamError

Trouble = Literal[
    "rate_limited", "down",  # these pass, and are waited out
    "no_key", "bad_key", "account_spent", "unknown_model", "no_price", "no_sdk",  # a person must act
    "too_long", "rejected", "not_admitted",  # about this request alone
]  # fmt: skip
ABOUT_REQUEST = frozenset({"too_long", "rejected", "not_admitted"})

KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}

# Several of these causes have no stable code, so the words of the whole body are searched.
_SPENT = re.compile(
    r"spend_limit|usage_limit|billing_(error|required|hard_limit)|insufficient_quota|"
    r"credit.balance|API usage limits"
)
_TOO_LONG = re.compile(r"too long|too large|context.(length|size|window)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]+@")


class ModelError(EvalstreamError):
    """Report INFRA with this message: whatever retrying could do has been done."""

    def __init__(self, trouble: Trouble, message: str, retry_after: float = 0) -> None:
        super().__init__(_without_keys(message)[:600])
        self.trouble = trouble
        self.retry_after = retry_after
        self.status = 503 if self.passes else 400

    @property
    def passes(self) -> bool:
        return self.trouble in ("rate_limited", "down")

    @property
    def is_about_request(self) -> bool:
        return self.trouble in ABOUT_REQUEST

    def given_up(self) -> "ModelError":
        return ModelError(self.trouble, self.message + ("; gave up waiting" if self.passes else ""))


def refusal(provider: str, status: int, body: object, headers: Mapping[str, str]) -> ModelError:
    """Read an HTTP error of either API."""
    whole = str(body)
    said = f"HTTP {status}: {_message(body)}"
    if status == 401:  # Providers echo part of the key here, so their words are left out.
        return ModelError(
            "bad_key", f"{provider} refused the key (HTTP 401): check {KEY_VARIABLES[provider]}"
        )
    if status == 402 or (status in (400, 403, 429) and _SPENT.search(whole)):
        return ModelError(
            "account_spent", f"the {provider} account is out of credit or at its limit ({said})"
        )
    if status == 403:
        return ModelError("bad_key", f"{provider} denies access to {KEY_VARIABLES[provider]} ({said})")
    if status == 404:
        hint = f"check the model's name and {provider.upper()}_BASE_URL"
        return ModelError("unknown_model", f"{provider} does not know the model: {hint} ({said})")
    if status == 413 or (status in (400, 422, 429) and _TOO_LONG.search(whole)):
        return ModelError("too_long", f"the request is too long for the model ({said})")
    if status in (429, 529):
        return ModelError("rate_limited", f"{provider} is limiting requests ({said})", _retry_after(headers))
    if status >= 500 or status in (408, 409):
        return ModelError("down", f"{provider} is failing ({said})", _retry_after(headers))
    return ModelError("rejected", f"{provider} rejected the request ({said})")


def unreachable(provider: str, error: Exception) -> ModelError:
    return ModelError("down", f"{provider} cannot be reached ({error.__cause__ or error})")


def garbled(provider: str) -> ModelError:
    hint = f"check {provider.upper()}_BASE_URL"
    return ModelError("down", f"the server's answer is not in the form of {provider}'s API: {hint}")


def _message(body: object) -> str:
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        return _message(inner)
    return " ".join(str(body).split())


def _retry_after(headers: Mapping[str, str]) -> float:
    try:
        seconds = float(headers.get("retry-after", 0))
    except ValueError:
        return 0
    return 0 if math.isnan(seconds) else seconds


def _without_keys(text: str) -> str:
    for variable in (*KEY_VARIABLES.values(), "ANTHROPIC_AUTH_TOKEN"):
        # Shorter values are the placeholders that local servers take, and are parts of ordinary words.
        if len(key := os.environ.get(variable, "").strip()) >= 8:
            text = text.replace(key, "[REDACTED:secret]")
    return _URL_PASSWORD.sub("", text)
