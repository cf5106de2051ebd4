"""The templates, the static files, and how values are worded in a page."""

import hashlib
import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from evalstream.model.text import counted, dollars

_HERE = Path(__file__).parent
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Controls, and the characters that hide text or show it in another order than a model read it.
_UNSEEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069]")


class StaticFile(NamedTuple):
    content: bytes
    media_type: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:12]


STATIC = {
    path.name: StaticFile(path.read_bytes(), media_type)
    for suffix, media_type in _MEDIA_TYPES.items()
    for path in (_HERE / "static").glob(f"*{suffix}")
}


def percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return "\N{EN DASH}"
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def moment(when: datetime) -> str:
    year = "" if when.year == datetime.now(UTC).year else f" {when.year}"
    return f"{when.day} {when:%b}{year}, {when:%H:%M}"


def iso(when: datetime) -> str:
    return when.isoformat().replace("+00:00", "Z")


def spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def visible(text: str) -> str:
    return _UNSEEN.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)


def prose(text: str) -> Markup:
    """One of our own sentences, in which backticks mark a command or a field."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_environment = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters |= {f.__name__: f for f in (percent, counted, moment, iso, spelled, visible, prose)}
_environment.filters["usd"] = dollars
_environment.filters["number"] = "{:,}".format
_environment.globals["static"] = {name: f"/static/{name}?v={file.digest}" for name, file in STATIC.items()}


def render(template: str, values: dict[str, Any]) -> str:
    return _environment.get_template(f"{template}.html").render(values)
