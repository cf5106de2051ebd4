import re
import subprocess
import sys

import pytest

from evalstream.server.pages import session, site
from tests.pages.reading import address, words
from tests.support.app import App

TOKENS = {
    "token": "full-token-for-tests",
    "read_token": "read-token-for-tests",
    "ingest_token": "ingest-for-tests",
}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with App(tmp_path_factory.mktemp("data"), **TOKENS) as running:
        yield running


def sign_in(web, token="token", back="/"):
    return web.post("/sign-in", data={"token": TOKENS.get(token, token), "back": back})


def delete_check(web, shop, **options):
    return web.post(address("/do/delete_eval_check", shop), data={"check_id": "greets"}, **options)


def test_every_page_asks_for_the_token_and_shows_nothing(app, web):
    shop = app.resource(name="A private name")
    for path in (*site.PAGES, *site.FORMS):
        answer = web.get(address(re.sub(r"{.*}", "x", path), shop))
        assert (answer.status_code, "Sign in" in words(answer), "private" in answer.text) == (
            401,
            True,
            False,
        )
    assert delete_check(web, shop).status_code == 401
    assert shop.call("list_eval_checks")["checks"]


@pytest.mark.parametrize("token", ["wrong", "", "ingest_token", "ünïcode"])
def test_other_tokens_do_not_sign_in(web, token):
    assert "cannot open the pages" in words(sign_in(web, token))
    assert not web.cookies


def test_signing_in_leads_back_and_the_cookie_holds_no_token(app, web):
    wanted = address("/resource", app.resource())
    answer = sign_in(web, back=wanted)
    assert (answer.status_code, str(answer.url)) == (200, app.url + wanted)
    cookie = answer.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKENS["token"] not in cookie
    assert web.post("/api/list_resources").status_code == 401
    assert web.post("/sign-out").status_code == 401


@pytest.mark.parametrize(
    "back", ["//elsewhere.invalid/", "https://elsewhere.invalid", "/\\elsewhere.invalid", "\r\n"]
)
def test_signing_in_never_leads_to_another_site(app, web, back):
    answer = web.post("/sign-in", data={"token": TOKENS["token"], "back": back}, follow_redirects=False)
    assert str(answer.next_request.url).startswith(f"{app.url}/")


def test_a_cookie_that_expired_or_was_changed_is_refused(web, monkeypatch):
    good = session.begin(TOKENS["token"])
    expiry, signature = good.split(".")
    monkeypatch.setattr(session, "LIFETIME", -1)
    cookies = [good, session.begin(TOKENS["token"]), f"{int(expiry) + 1}.{signature}", f"{'9' * 5000}.x", "."]
    answers = [web.get("/", headers={"Cookie": f"{session.COOKIE}={cookie}"}) for cookie in cookies]
    assert [answer.status_code for answer in answers] == [200, 401, 401, 401, 401]


def test_the_read_token_sees_no_buttons_and_changes_nothing(app, web):
    shop = app.resource()
    sign_in(web, "read_token")
    form = web.get(address("/resource/check", shop, check_id="greets"))
    assert "Read-only" in words(form) and "Delete" not in words(form) and "Preview" not in words(form)
    assert delete_check(web, shop).status_code == 403
    for action in ("save", "preview"):
        assert web.post(form.url, data={"value": "Bye", "action": action}).status_code == 403
    assert shop.call("list_eval_checks")["checks"][0]["revision"] == 1


def test_only_a_form_from_these_pages_is_taken(app, web):
    shop = app.resource()
    sign_in(web)
    for origin in ("https://elsewhere.invalid", "null"):
        assert delete_check(web, shop, headers={"Origin": origin}).status_code == 403
    origin = web.headers.pop("Origin")
    assert delete_check(web, shop).status_code == 403
    assert web.get(address("/do/delete_eval_check", shop, check_id="greets")).status_code == 404
    assert shop.call("list_eval_checks")["checks"]
    web.headers["Origin"] = origin
    assert web.post("/do/run_sql", data={"query": "SELECT 1"}).status_code == 404
    assert web.post("/sign-in", content=b"x" * (site.MAX_SIGN_IN_BYTES + 1)).status_code == 413
    assert "Deleted the check greets" in words(delete_check(web, shop))
    assert "Deleted" not in words(web.get("/"))


def test_pages_and_errors_have_the_strict_headers(web):
    answers = [
        web.get("/"),
        sign_in(web),
        web.get("/nowhere"),
        web.get("/runs/none"),
        web.get("/static/none"),
    ]
    assert [answer.status_code for answer in answers] == [401, 200, 404, 404, 404]
    for answer in answers:
        assert answer.headers["content-type"].startswith("text/html")
        policy = answer.headers["content-security-policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
        assert answer.headers["cache-control"] == "no-store"


def test_a_program_that_mistypes_an_address_gets_json(web):
    del web.headers["Origin"]
    answer = web.post("/v1/event", headers={"Accept": "*/*"})
    assert (answer.status_code, answer.json()["error"]) == (404, "Not Found: POST /v1/event")


def test_the_app_starts_without_jinja():
    code = "import sys, evalstream.server.app; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
