"""`evalstream grafana`, against a stand-in for the four calls of Grafana's HTTP API that it makes."""

import json
import subprocess
import sys
import zipfile
from base64 import b64encode
from http.server import BaseHTTPRequestHandler

import pytest

from tests.deploy.programs import ROOT
from tests.deploy.stack import serving
from tests.grafana.rendering import load
from tests.support.app import run_main
from tests.support.clickhouse_http import free_port

CLICKHOUSE = {"name": "Warehouse", "uid": "ch1", "type": "grafana-clickhouse-datasource"}
PROMETHEUS = {"name": "Metrics", "uid": "p1", "type": "prometheus"}
LOGINS = ("Bearer glsa_test", f"Basic {b64encode(b'admin:p@ss').decode()}")


@pytest.fixture
def grafana(monkeypatch):
    class Grafana(BaseHTTPRequestHandler):
        sources, folders, dashboards, instead = [CLICKHOUSE, PROMETHEUS], set(), {}, None

        def do_GET(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            status, answer = self.instead or self.answer(f"{self.command} {self.path}", body)
            self.send_response(status)
            self.send_header("Location", "/login")
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

        do_POST = do_GET

        def answer(self, call, body):
            if self.headers["Authorization"] not in LOGINS:
                return 401, {"message": "Invalid API key"}
            if call == "GET /sub/api/datasources":
                return 200, self.sources
            if call.removeprefix("GET /sub/api/folders/") in self.folders:
                return 200, {}
            if call == "POST /sub/api/folders":
                return (
                    (409, {}) if body["uid"] in self.folders else (200, self.folders.add(body["uid"]) or {})
                )
            if call == "POST /sub/api/dashboards/db" and body["folderUid"] in self.folders:
                uid = body["dashboard"]["uid"]
                if uid in self.dashboards and not body["overwrite"]:
                    return 412, {}
                self.dashboards[uid] = body["dashboard"]
                return 200, {"url": f"/sub/d/{uid}/slug"}
            return 404, {"message": "Not found"}

        def log_message(self, *_):
            pass

    with serving(Grafana) as origin:
        Grafana.url = f"{origin}/sub"
        monkeypatch.setenv("GRAFANA_URL", Grafana.url)
        monkeypatch.setenv("GRAFANA_TOKEN", "glsa_test")
        yield Grafana


def variables(grafana):
    listed = grafana.dashboards["evalstream-quality"]["templating"]["list"]
    return {each["name"]: each.get("current", {}).get("value", each["query"]) for each in listed}


def test_pushing_again_replaces_the_dashboards(grafana, capsys):
    code, out, err = run_main(capsys, "grafana", "push")
    assert (code, err) == (0, "")
    assert f"Agent quality: {grafana.url}/d/evalstream-quality/slug\n" in out
    assert (
        variables(grafana).items()
        >= {"clickhouse": "ch1", "prometheus": "p1", "database": "evalstream"}.items()
    )
    assert (
        run_main(capsys, "grafana", "push", "--database", "other", "--public-url", "https://e.example/")[0]
        == 0
    )
    assert len(grafana.dashboards) == 3
    assert variables(grafana).items() >= {"database": "other", "pages": "https://e.example"}.items()


def test_data_sources_are_never_guessed(grafana, capsys):
    grafana.sources = [PROMETHEUS, PROMETHEUS | {"name": "Staging", "uid": "p2"}]
    assert "--prometheus-source: choose one of 'Metrics', 'Staging'" in run_main(capsys, "grafana", "push")[2]
    assert (
        "the nearest is 'Staging'" in run_main(capsys, "grafana", "push", "--prometheus-source", "staging")[2]
    )
    assert not grafana.dashboards
    code, _, err = run_main(capsys, "grafana", "push", "--prometheus-source", "Staging")
    assert (code, variables(grafana)["prometheus"]) == (0, "p2")
    assert "no ClickHouse data source" in err


def test_a_login_in_the_url_is_used_and_never_shown(grafana, capsys, monkeypatch):
    monkeypatch.delenv("GRAFANA_TOKEN")
    assert "GRAFANA_TOKEN" in run_main(capsys, "grafana", "push")[2]
    code, out, _ = run_main(capsys, "grafana", "push", grafana.url.replace("//", "//admin:p%40ss@"))
    assert (code, "admin" in out) == (0, False)
    code, _, err = run_main(capsys, "grafana", "push", f"http://admin:hidden@127.0.0.1:{free_port()}")
    assert (code, "hidden" in err) == (3, False)


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        ((401, {"message": "Expired\x1b[2J"}), 2, r"HTTP 401 Expired\x1b[2J; set GRAFANA_TOKEN"),
        ((403, {"message": "Access denied"}), 2, "the Editor role"),
        ((502, b"<html>Bad gateway</html>"), 3, "HTTP 502"),
        ((200, b"<html>Sign in</html>"), 2, "does not answer as Grafana"),
        ((302, b""), 2, "it redirects"),
    ],
)
def test_a_refusal_is_explained(grafana, capsys, answer, code, words):
    grafana.instead = answer
    result = run_main(capsys, "grafana", "push")
    assert result[0] == code
    assert words in result[2]


@pytest.mark.parametrize(
    "bad", [["grafana.example"], ["--database", "a;b"], ["--public-url", "javascript:1"]]
)
def test_bad_options_send_nothing(grafana, capsys, bad):
    assert run_main(capsys, "grafana", "push", *bad)[0] == 2
    assert not grafana.folders


def test_the_provisioned_files_are_up_to_date(tmp_path, capsys):
    run_main(capsys, "grafana", "export", tmp_path)
    made, kept = (
        {p.name: p.read_text() for p in f.iterdir()} for f in (tmp_path, ROOT / "grafana/dashboards")
    )
    assert made == kept, "run: evalstream grafana export grafana/dashboards"


@pytest.mark.parametrize("name", ["quality", "pipeline", "batches"])
def test_panels_fill_the_grid_without_overlap(name):
    cells = [
        (x, y)
        for place in (panel["gridPos"] for panel in load(name)["panels"])
        for x in range(place["x"], place["x"] + place["w"])
        for y in range(place["y"], place["y"] + place["h"])
    ]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]


def test_it_works_from_the_wheel_alone(grafana, tmp_path):
    subprocess.run([sys.executable, "-m", "uv", "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    script = f"""import evalstream.cli.main as cli; assert cli.__file__.startswith({str(tmp_path)!r}); cli.main()"""
    subprocess.run([sys.executable, "-c", script, "grafana", "push"], cwd=tmp_path, check=True)
    assert len(grafana.dashboards) == 3
    assert (tmp_path / "evalstream/server/runbooks.md").exists()
