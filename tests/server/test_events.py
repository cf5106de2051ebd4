import gzip
import json

import httpx2
import pytest

from evalstream.server import events
from tests.support.app import Handle, says


def post(app, body, **headers):
    return httpx2.post(f"{app.url}/v1/events", content=body, headers=headers, verify=False)


SHAPES = {
    "lines": lambda items: "\n".join(map(json.dumps, items)).encode(),
    "as saved on Windows": lambda items: b"\xef\xbb\xbf" + "\r\n\r\n".join(map(json.dumps, items)).encode(),
    "array": lambda items: json.dumps(items).encode(),
    "indented array": lambda items: json.dumps(items, indent=2).encode(),
    "gzip": lambda items: gzip.compress(json.dumps(items).encode()),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_bad_event_is_named_and_its_neighbours_are_scored(app, shape):
    shop = app.resource()
    response = post(app, SHAPES[shape]([shop.event(), shop.event(messages=7), shop.event("Bye \ud83d")]))
    receipt = response.json()
    assert (response.status_code, receipt["accepted"], receipt["rejected"]) == (202, 2, 1)
    assert (receipt["errors"][0]["index"], receipt["errors"][0]["cause"]) == (
        1,
        "messages: must be a list of messages",
    )
    assert shop.totals() == {"passed": 1, "failed": 1}


def test_one_event_of_ten_megabytes_reads_back_whole(app):
    shop, text = app.resource(), 'Hello "\\ {[ \0 \u2028 \U0001f600 ' * 300_000
    assert post(app, json.dumps(shop.event(text), indent=1).encode()).json()["accepted"] == 1
    assert (
        app.call("get_eval_run", eval_run_id=shop.runs()[0]["eval_run_id"])["transcript"][1]["text"] == text
    )


def test_ids_are_text_and_never_sql(app):
    odd = "a'b\\c\"{x:String} %s /?#\u00e9"
    shop = Handle(app, odd)
    shop.apply(checks=[says(odd, "Hello")], dashboards=[{"config_id": odd, "check_ids": [odd]}])
    app.send(shop.event("Bye", conversation_id=f"{odd}\n\t", version_id=odd, metadata={odd: odd}))
    (run,) = shop.runs(config_id=odd, failed_only=True, check_ids=[odd])
    assert app.call("get_eval_run", eval_run_id=run["eval_run_id"])["metadata"] == {odd: odd}
    assert shop.totals(config_id=odd, check_id=odd) == {"failed": 1}
    assert shop.call("investigate_failures", start_date="2026-12-01")["dashboards"][0]["checks"][0]["groups"]
    assert shop.call("delete_conversation", conversation_id=f"{odd}\n\t")["runs"] == 1


def test_an_unknown_resource_is_accepted_with_a_warning(app):
    receipt = app.send(app.resource().event(resource_id="nobody"))
    assert (receipt["accepted"], "unknown agent 'nobody'" in receipt["warnings"][0]) == (1, True)


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"", {}, 400, "empty"),
        (b"\x1f\x8bnot gzip", {}, 400, "gzip"),
        (b"{}", {"content-encoding": "br"}, 400, "use gzip"),
        ("{}".encode("utf-16"), {}, 400, "UTF-8"),
        (gzip.compress(b" " * 2**21), {}, 413, "over the limit"),
        (b"{}\n" * 11, {}, 413, "events"),
    ],
    ids=range(6),
)
def test_a_body_that_cannot_be_read_is_refused(app, monkeypatch, body, headers, status, cause):
    monkeypatch.setattr(events, "MAX_BODY_BYTES", 2**20)
    monkeypatch.setattr(events, "MAX_EVENTS", 10)
    response = post(app, body, **headers)
    assert (response.status_code, cause in response.json()["error"]) == (status, True)
