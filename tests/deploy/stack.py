"""docker-compose.yml without Docker: its services as local processes, with the commands and variables that it gives.

Only addresses and paths are changed, to loopback ports and a temporary folder, and waits are made shorter.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import yaml

from tests.deploy.programs import ROOT, program, run
from tests.support.app import until
from tests.support.clickhouse_http import free_port


def checkout(folder):
    """The files that Compose reads, with a new .env."""
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    for name in ("docker-compose.yml", ".env.example"):
        shutil.copy(ROOT / name, folder)
    subprocess.run([folder / "deploy/make-env"], check=True, capture_output=True)
    return dict(line.split("=") for line in (folder / ".env").read_text().splitlines() if line[:1].isupper())


def resolved(folder, **variables):
    """The file as Compose reads it."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)} | variables
    return json.loads(
        run("docker-compose", "--profile", "demo", "config", "--format", "json", cwd=folder, env=env)
    )


@contextmanager
def webhook():
    """Its address, and the list of what is posted to it."""
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    with serving(Hook) as url:
        yield url, posted


@contextmanager
def serving(handler):
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Processes(ExitStack):
    """They are killed on leaving."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.running = {}

    def start(self, name, command, env=None):
        with (self.folder / f"{name}.log").open("w") as log:
            self.running[name] = process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)

    def until(self, condition):
        def checked():
            for name, process in self.running.items():
                assert process.poll() is None, (self.folder / f"{name}.log").read_text()
            return condition()

        return until(checked, 120)


class Prometheus:
    def __init__(self, processes, config, arguments):
        """`config` is the path of a shipped file's copy, whose addresses are local already."""
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        config.write_text(config.read_text().replace("15s", "500ms"))
        listen = f"--web.listen-address=127.0.0.1:{port}"
        processes.start("prometheus", [program("prometheus"), *arguments, listen])

    def get(self, path, **query):
        """None until it is ready."""
        try:
            answer = httpx2.get(f"{self.url}/api/v1/{path}", params=query, verify=False)
        except httpx2.TransportError:
            return None
        assert answer.status_code in (200, 503), answer.text
        return answer.json()["data"] if answer.is_success else None

    def query(self, expression):
        return (self.get("query", query=expression) or {}).get("result")


class Stack:
    def __init__(self, processes, kafka, clickhouse, **variables):
        self.processes, self.folder = processes, processes.folder
        self.secrets = checkout(self.folder)
        self.ports = {
            name: free_port() for name in ("server", "sample-worker", "judge-worker", "alertmanager")
        }
        self.url = f"http://127.0.0.1:{self.ports['server']}"
        self.compose = resolved(self.folder, EVALSTREAM_PUBLIC_URL=self.url, **variables)
        self._moved = {
            "kafka:19092": kafka.address,
            "clickhouse:8123": f"127.0.0.1:{clickhouse.port}",
            "0.0.0.0": "127.0.0.1",
            "server:8321": f"127.0.0.1:{self.ports['server']}",
            "alertmanager:9093": f"127.0.0.1:{self.ports['alertmanager']}",
            "/run/secrets/": f"{self.folder}/",
        }

    def local(self, text, service):
        """With the addresses and the service's mounts moved."""
        mounts = {
            v["target"]: v["source"] if v["type"] == "bind" else f"{self.folder}/{v['source']}"
            for v in self.compose["services"][service].get("volumes", ())
        }
        for old, new in (self._moved | {f"={old}": f"={new}" for old, new in mounts.items()}).items():
            text = text.replace(old, new)
        return str(self.ports[service]) if text == "8321" else text

    def command(self, service):
        return [self.local(word, service) for word in self.compose["services"][service]["command"]]

    def evalstream(self, service):
        """Its command and its variables."""
        given = self.compose["services"][service]["environment"]
        env = {name: self.local(value, service) for name, value in given.items() if value is not None}
        return [sys.executable, "-m", "evalstream", *self.command(service)], env

    def healthy(self, service):
        """By its own health check."""
        _, _, *arguments = self.compose["services"][service]["healthcheck"]["test"]
        arguments = [word.replace("8321", str(self.ports[service])) for word in arguments]
        return subprocess.run([sys.executable, *arguments], capture_output=True, env={}).returncode == 0

    def start_prometheus(self):
        (self.folder / "read_token").write_text(
            self.secrets[self.compose["secrets"]["read_token"]["environment"]]
        )
        path = self.folder / "deploy/prometheus/compose.yml"
        config = yaml.safe_load(self.local(path.read_text(), "prometheus"))
        # What Docker's DNS would answer.
        (discovery,) = config["scrape_configs"][0].pop("dns_sd_configs")
        config["scrape_configs"][0]["static_configs"] = [
            {"targets": [f"127.0.0.1:{self.ports[name]}"], "labels": {"__meta_dns_name": name}}
            for name in discovery["names"]
        ]
        path.write_text(yaml.safe_dump(config))
        return Prometheus(self.processes, path, self.command("prometheus"))

    def start_alertmanager(self):
        (self.folder / "slack_webhook_url").write_text(
            self.compose["configs"]["slack_webhook_url"]["content"]
        )
        path = self.folder / "deploy/alertmanager/alertmanager.yml"
        path.write_text(
            self.local(path.read_text(), "alertmanager").replace("group_wait: 30s", "group_wait: 0s")
        )
        listen = f"--web.listen-address=127.0.0.1:{self.ports['alertmanager']}"
        command = [program("prometheus-alertmanager"), *self.command("alertmanager"), listen]
        self.processes.start("alertmanager", command)
