"""The runbooks that alerts link to. They hold nothing of a user's, so they need no token."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from evalstream.errors import NotFound, unknown


def runbook(alert: str) -> str:
    sections = Path(__file__).with_suffix(".md").read_text(encoding="utf-8").split("\n## ")[1:]
    by_alert = {section.partition("\n")[0]: section for section in sections}
    if alert not in by_alert:
        raise NotFound(unknown("alert", alert, by_alert))
    return by_alert[alert]


def runbook_page(request: Request) -> Response:
    return PlainTextResponse(runbook(request.path_params["alert"]))
