import stat

import httpx2
import pytest

from evalstream.errors import BadInput
from evalstream.server.access import Access
from evalstream.settings import Settings
from tests.support.app import App

TOKENS = {"token": "all-7f3a", "read_token": "read-7f3a", "ingest_token": "send-7f3a"}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with App(tmp_path_factory.mktemp("data"), public_url="https://evals.example", **TOKENS) as running:
        yield running


def status(app, path, token="all-7f3a", body=b"{}", **headers):
    method = "POST" if path.startswith(("/api", "/v1", "/mcp")) else "GET"
    headers["authorization"] = f"Bearer {token}".strip()
    return httpx2.request(method, app.url + path, content=body, headers=headers, verify=False).status_code


@pytest.mark.parametrize(
    ("path", "statuses"),
    [
        ("/api/list_resources", [401, 401, 403, 200, 200]),
        ("/api/create_eval_check", [401, 401, 403, 403, 400]),
        ("/api/delete_conversation", [401, 401, 403, 403, 400]),
        ("/api/run_sql", [401, 401, 403, 404, 404]),
        ("/api/apply_file", [401, 401, 403, 404, 404]),
        ("/v1/events", [401, 401, 202, 403, 202]),
        ("/metrics", [401, 401, 403, 200, 200]),
        ("/healthz", [200] * 5),
    ],
)
def test_each_token_has_its_rights(app, path, statuses):
    assert [
        status(app, path, token) for token in ("", "wrong", "send-7f3a", "read-7f3a", "all-7f3a")
    ] == statuses


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"host": "evil.example"}, 403),
        ({"host": "127.0.0.1.evil.example:80"}, 403),
        ({"origin": "https://evil.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:9", "origin": "http://localhost:9"}, 200),
        ({"host": "[::1]:9"}, 200),
        ({"host": "evals.example", "origin": "https://evals.example"}, 200),
    ],
)
def test_other_sites_are_refused(app, headers, expected):
    assert status(app, "/api/list_resources", **headers) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"", 200),
        (b"\xef\xbb\xbf{}\r\n", 200),
        (b"[]", 400),
        (b"{", 400),
        (b'{"resource_id": "\\ud800"}', 400),
        (b'{"resource_id": "\xff"}', 400),
        (b'{"resource_id": ' + b"[" * 100 + b"]" * 100 + b"}", 400),
        (b'{"resource_id": ' + b"[" * 100_000, 400),
        (b'{"resource_id": 1' + b"0" * 5000 + b"}", 400),
        (b'{"resource_id": "nobody"}', 404),
    ],
    ids=range(10),
)
def test_bodies(app, body, expected):
    assert status(app, "/api/list_resources", body=body) == expected


@pytest.mark.parametrize(
    "settings",
    [{"host": "0.0.0.0"}, {"read_token": "r"}, {"token": "same", "ingest_token": "same"}, {"token": " "}],
)
def test_settings_that_would_leave_it_open_are_refused(settings):
    with pytest.raises(BadInput, match=r"(?i)token"):
        Access.check(Settings(**settings))


def test_only_the_owner_can_use_the_socket(app):
    assert stat.S_IMODE((app.data_dir / "socket").stat().st_mode) == 0o600
