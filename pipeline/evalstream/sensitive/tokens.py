"""Secrets that are known by their shape, wherever they stand."""

import re

from evalstream.sensitive.detector import HINT_START, START, Detector
from evalstream.sensitive.placeholders import is_filler, is_placeholder

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"

# Each is a prefix, which is also the hint, and what follows it.
_SHAPES = {
    "Anthropic, OpenAI, OpenRouter, Langfuse": ("sk-(?:ant|proj|svcacct|admin|or|lf)-", _URLSAFE + "{16,}"),
    "OpenAI's older keys and their imitators": ("sk-", rf"(?:[a-z]{{2,8}}-)?{_ALNUM}{{20}}{_URLSAFE}*"),
    "AWS": ("(?:AKIA|ASIA|ABIA|ACCA)", f"[A-Z0-9]{{16}}(?!{_ALNUM})"),
    "Amazon Bedrock": ("ABSK", "[A-Za-z0-9+/]{60,}=*"),
    "GitHub": ("gh[pousr]_", _ALNUM + "{30,}"),
    "GitHub, fine-grained": ("github_pat_", r"\w{30,}"),
    "GitLab": ("gl(?:pat|rt|dt|ptt)-", _URLSAFE + "{20,}"),
    "Slack": ("(?:xox[abeprs]|xapp)-", "[0-9][A-Za-z0-9-]{10,}"),
    "Slack webhook": (r"hooks\.slack\.com/services/", f"T[A-Z0-9]+/B[A-Z0-9]+/{_ALNUM}{{20,}}"),
    "Discord webhook": (r"discord(?:app)?\.com/api/webhooks/", f"[0-9]+/{_URLSAFE}{{40,}}"),
    "Stripe": ("[sr]k_(?:live|test)_", _ALNUM + "{16,}"),
    "Stripe webhook": ("whsec_", "[A-Za-z0-9+/]{24,}=*"),
    "Google API key": ("AIza", _URLSAFE + "{30,}"),
    "Google OAuth": (r"(?:ya29\.|GOCSPX-)", _URLSAFE + rf"{{20,}}(?:\.{_URLSAFE}{{20,}})?"),
    "Hugging Face, Groq, xAI, Perplexity, Replicate, npm": (
        "(?:hf_|gsk_|xai-|pplx-|r8_|npm_)",
        _ALNUM + "{30,}",
    ),
    "LangSmith": ("lsv2_(?:pt|sk)_", r"\w{32,}"),
    "PyPI": ("pypi-AgE", _URLSAFE + "{40,}"),
    "SendGrid": (r"SG\.", rf"{_URLSAFE}{{20,24}}\.{_URLSAFE}{{39,}}"),
    "Shopify, DigitalOcean, Databricks": ("(?:shp(?:at|ca|pa|ss)_|do[opr]_v1_|dapi)", "[a-f0-9]{32,}"),
    "Notion, Linear, Supabase, Grafana": ("(?:ntn_|lin_api_|sbp_|sb_secret_|glsa_)", r"\w{30,}"),
    "Atlassian, Vault, Docker Hub": (r"(?:ATATT3|hvs\.|dckr_pat_)", "[A-Za-z0-9_=-]{24,}"),
    # The lookbehind keeps a long run of "eyJ-eyJ-" from being read again from each of its starts.
    "JWT": ("eyJ", rf"(?<![_-]eyJ){_URLSAFE}{{8,}}+\.{_URLSAFE}{{2,}}+\.{_URLSAFE}{{8,}}"),
}

_TO_SCHEME = r"""(?:\\[nrt]|[\t\n\r \\"':=\[])"""
_PEM_BEGIN = "-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PEM_WHOLE = r'(?:[^"-]{1,200}+|-(?!----)){1,500}-----END [A-Z0-9 ]{1,40}-----'
_PEM_CUT_SHORT = (
    r"(?:(?:\s|\\{1,8}[nr]){0,40}(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]+)){1,500}"
)


def _is_real(found: re.Match[str]) -> bool:
    return not is_filler(found[0])


def _has_key_material(found: re.Match[str]) -> bool:
    line = re.search("[A-Za-z0-9+/]{16,}", found[0])
    return line is not None and not is_filler(line[0])


def _is_credential(found: re.Match[str]) -> bool:
    """After "Bearer", prose has words and a header has digits or jumbled case."""
    return not is_placeholder(found[1]) and re.search("[0-9]|[a-z][A-Z]", found[1]) is not None


DETECTORS = (
    *(
        Detector("secret", HINT_START + prefix, f"{START}{prefix}{rest}", _is_real)
        for prefix, rest in _SHAPES.values()
    ),
    Detector(
        "secret", "PRIVATE KEY", f"{_PEM_BEGIN}(?:{_PEM_WHOLE}|{_PEM_CUT_SHORT})", _has_key_material, lead=32
    ),
    Detector(
        "secret",
        "(?i:bearer) +[A-Za-z0-9._~+/|-]{12}",
        r"(?i:bearer) ++([A-Za-z0-9._~+/|-]{11,}[A-Za-z0-9_~+/-]=*)",
        _is_credential,
    ),
    Detector(
        "secret",
        rf"(?i:authorization{_TO_SCHEME}+(?:basic|token) )",
        rf"(?i:authorization{_TO_SCHEME}++(?:basic|token)) ++([A-Za-z0-9+/_-]{{8,}}=*)",
        _is_credential,
    ),
    # A password in a URL. It may hold an "@" itself, so the last one ends it.
    Detector(
        "secret",
        r'://[^ /:@"]*:[^ /"]+@',
        r'://[^\s/:@"\\]{0,128}+:([^\s/"\\]{1,256})@(?=[\w\[])',
        lambda found: not is_placeholder(found[1]) and not re.match(r"\d+[?#,]", found[1]),
    ),
)
