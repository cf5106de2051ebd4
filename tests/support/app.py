"""A real server for tests: `app` runs in this process, and `Process` is the installed command.

    def test_it(app):
        shop = app.resource(checks=[...], dashboards=[...])  # a new id each time, so tests share a store
        app.send(shop.event("Hello"))
        shop.call("list_eval_checks")

The embedded engine opens one folder at a time, so a module that uses `app` starts no other store in-process.
"""

import asyncio
import itertools
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import AsyncExitStack

import httpx2
import msgspec
import psutil

from evalstream.cli.main import main
from evalstream.client.connection import Connection, encode
from evalstream.folder import DataFolder
from evalstream.runtime import Runtime
from evalstream.server.access import Access
from evalstream.server.app import server_app
from evalstream.server.listening import bind, listening
from evalstream.settings import Settings
from tests.support.clickhouse_http import free_port

DECEMBER = {"start_date": "2026-12-01", "end_date": "2027-01-01"}
_numbers = itertools.count()


def until(condition, seconds=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def says(check_id, value):
    return {"check_id": check_id, "check_config": {"type": "string_contains", "value": value}}


def judged(check_id, prompt, **more):
    return {"check_id": check_id, "check_config": {"type": "llm_judge", "prompt": prompt, **more}}


class Handle:
    """One resource on a server. Queries are of its dashboard `live`, over December 2026."""

    def __init__(self, server, resource_id, resource_type="agent"):
        self.server = server
        self.key = (resource_type, resource_id)
        self.names = {"resource_type": resource_type, "resource_id": resource_id}

    def call(self, operation, /, **arguments):
        return self.server.call(operation, **self.names | arguments)

    def apply(self, prune=False, **fields):
        return self.server.call("apply_config", config={"resources": [self.names | fields]}, prune=prune)

    def event(self, reply="Hello", **fields):
        messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": reply}]
        usual = {"conversation_id": f"c{next(_numbers)}", "completed_at": "2026-12-15T12:30:00Z"}
        return self.names | usual | {"messages": messages} | fields

    def timeseries(self, **more):
        return self.call("get_performance_dashboard_timeseries", **{"config_id": "live"} | DECEMBER | more)

    def totals(self, **more):
        """The counts that are not zero."""
        totals = self.timeseries(**more)["totals"]
        return {
            name: totals[name] for name in ("passed", "failed", "suspect", "infra", "pending") if totals[name]
        }

    def runs(self, **more):
        """Every page."""
        found, asked = [], {"config_id": "live", "page_size": 500} | DECEMBER | more
        while True:
            page = self.call("list_performance_dashboard_runs", **asked)
            found += page["runs"]
            if not page["next_cursor"]:
                return found
            asked["cursor"] = page["next_cursor"]


class Server:
    def connect(self, url, token=None):
        self.url = url
        self.connection = Connection(Settings(url=url, token=token))
        self.call = self.connection.call

    def send(self, *events):
        """Each is a dict, or bytes to send as they are."""
        lines = [event if isinstance(event, bytes) else encode(event) for event in events]
        return msgspec.json.decode(self.connection.post("/v1/events?format=lines", b"\n".join(lines)))

    def resource(self, checks=None, resource_type="agent", **fields):
        """By default with the check `greets`, and with all its checks on the dashboard `live`."""
        checks = [says("greets", "Hello")] if checks is None else checks
        live = {"config_id": "live", "check_ids": [check["check_id"] for check in checks]}
        handle = Handle(self, f"shop{next(_numbers)}", resource_type)
        handle.apply(
            **{"checks": checks, "dashboards": [live | fields.pop("live", {})] if checks else []} | fields
        )
        return handle


class App(Server):
    """Serves TCP and the folder's socket, and feeds the judge. It does no upkeep: tests call that themselves."""

    def __init__(self, data_dir, **settings):
        self.data_dir = data_dir
        self._settings = Settings(data_dir=data_dir, port=free_port(), **settings)

    def __enter__(self):
        ready = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        ready.result(60)
        self.connect(self._settings.own_url, self._settings.token)
        return self

    def __exit__(self, *_):
        self.connection.close()
        self.loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def apply_file(self, path, **how):
        """As a local command does, so the file may name code."""
        with Connection(Settings(data_dir=self.data_dir)) as local:
            return local.call("apply_file", path=str(path), **how)

    async def _serve(self, ready):
        self.loop, self._stop, settings = asyncio.get_running_loop(), asyncio.Event(), self._settings
        folder = DataFolder(self.data_dir)
        async with AsyncExitStack() as stack:
            try:
                stack.enter_context(folder.hold())
                self.runtime = runtime = Runtime(settings)
                stack.push_async_callback(runtime.close)
                for local, listener in ((True, folder.listen()), (False, bind(settings))):
                    await stack.enter_async_context(
                        listening(server_app(runtime, Access(settings, local)), listener)
                    )
            except Exception as error:
                ready.set_exception(error)
                return
            feed = asyncio.create_task(runtime.judging.feed())
            ready.set_result(None)
            await self._stop.wait()
            feed.cancel()
            await asyncio.wait([feed])


class Process(Server):
    """`evalstream serve` or `evalstream worker`, on a free port. Settings go in as variables."""

    def __init__(self, log, *arguments, **settings):
        self.log = log
        self._arguments = [*map(str, arguments), "--port", str(port := free_port())]
        self._env = {f"EVALSTREAM_{name.upper()}": str(value) for name, value in settings.items()}
        self.connect(f"http://127.0.0.1:{port}", settings.get("token"))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self.connection.close()

    def start(self, wait=True):
        with self.log.open("a") as log:
            command = [sys.executable, "-m", "evalstream", *self._arguments]
            self.process = psutil.Popen(command, env=os.environ | self._env, stdout=log, stderr=log)
        if wait:
            until(self.healthy, 120)
        return self

    def healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return httpx2.get(f"{self.url}/healthz", verify=False, timeout=10).status_code == 200
        except httpx2.TransportError:
            return False

    def kill(self):
        if self.process.poll() is None:
            self.process.kill()
            self.process.wait()

    def stop(self):
        """Returns the exit code."""
        self.process.terminate()
        return self.process.wait(60)


def command(*arguments, **options):
    """Runs `evalstream` in a process of its own."""
    line = [sys.executable, "-m", "evalstream", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=200, check=False, **options)


def run_main(capsys, *arguments):
    """Runs `evalstream` in this process, which is far quicker: (exit code, stdout, stderr)."""
    try:
        main(list(map(str, arguments)))
    except SystemExit as stop:
        return (stop.code, *capsys.readouterr())
    raise AssertionError("the command did not exit")
