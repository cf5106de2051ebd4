"""Reads a page's HTML as a person would see it."""

import html
import re
from html.parser import HTMLParser
from urllib.parse import urlencode

from evalstream.model.time import HOUR, now, to_datetime


def address(path, handle, **query):
    return f"{path}?{urlencode(handle.names | query)}"


def ago(hours):
    return to_datetime(now() - int(hours * HOUR)).isoformat()


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def links(response, label):
    """Where the links lead whose text fits the pattern."""
    found = re.findall(r'<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>', response.text, re.DOTALL)
    return [
        response.url.join(html.unescape(href)) for href, text in found if re.fullmatch(label, text.strip())
    ]


class _Form(HTMLParser):
    def __init__(self):
        super().__init__()
        self.sent, self._name, self._typing, self._forms = {}, None, False, 0

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self._forms += tag == "form" and attrs.get("class") == "card"
        if self._forms != 1:
            return
        if tag in ("select", "textarea"):
            self._name, self._typing = attrs["name"], tag == "textarea"
        elif tag == "option" and self._name and ("selected" in attrs or self._name not in self.sent):
            self.sent[self._name] = attrs["value"]
        elif tag == "input" and (attrs["type"] != "checkbox" or "checked" in attrs):
            self.sent.setdefault(attrs["name"], []).append(attrs.get("value", "on"))

    def handle_data(self, data):
        if self._typing:
            self.sent[self._name] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self._name, self._typing = (
            (None, False) if tag in ("select", "textarea") else (self._name, self._typing)
        )
        self._forms += tag == "form" and self._forms == 1


def submit(web, page, **typed):
    """Sends the page's main form as it stands, but for what is typed. Only its own fields can be typed in."""
    form = _Form()
    form.feed(page.text)
    assert all(f'name="{name}"' in page.text for name in typed)
    return web.post(page.url, data=form.sent | typed)
