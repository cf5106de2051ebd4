import logging
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from anthropic.types import TextBlock

import evalstream
from evalstream.client import sender
from evalstream.errors import BadInput, NotFound, Overloaded, RetryLater
from evalstream.settings import Settings
from tests.support.app import DECEMBER, says
from tests.support.clickhouse_http import free_port


def test_the_client_answers_with_types_and_raises_the_servers_errors(app):
    shop = app.resource()
    app.send(shop.event("Bye"))
    with evalstream.Client(app.url) as client:
        check = client.create_eval_check(**shop.names, **says("new", "x"))
        assert (check.check_config.value, check.attached_to) == ("x", [])
        asked = shop.names | DECEMBER | {"config_id": "live", "start_date": datetime(2026, 12, 1, tzinfo=UTC)}
        (run,) = client.list_performance_dashboard_runs(**asked).runs
        assert (run.completed_at.day, run.result.rule_results[0].passed) == (15, False)
        assert client.get_performance_dashboard_timeseries(**asked).points[14].score == 0
        assert client.investigate_failures(**asked).dashboards[0].checks[0].totals.failed == 1
        with pytest.raises(NotFound, match="the nearest is 'live'"):
            client.delete_performance_dashboard(**shop.names, config_id="lve")
        with pytest.raises(AttributeError, match="list_eval_checks"):
            client.list_checks()


def test_one_line_sends_an_sdks_messages_before_the_program_ends(app):
    shop = app.resource()
    program = f"""import evalstream, sys
evalstream.send({shop.key[1]!r}, [{{"role": "assistant", "content": "Hello"}}], version_id="v7")
assert not {{"chdb", "starlette", "evalstream.runtime"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"EVALSTREAM_URL": app.url}, check=True)
    assert [(run["verdict"], run["version_id"]) for run in shop.runs(start_date="1h", end_date="now")] == [
        ("PASS", "v7")
    ]


def test_each_conversation_learns_its_own_fate(app, caplog):
    shop, sending = app.resource(), sender.Sender(Settings(url=app.url))
    blocks = [{"role": "assistant", "content": [TextBlock(type="text", text="Hello")]}]
    events = [shop.event(messages=blocks), shop.event(completed_at="soon"), shop.event("Hello \ud83d")]
    good, bad, cut = map(sending.put, events)
    assert sending.flush(60) and (good.result(), cut.result()) == (None, None)
    assert isinstance(bad.exception(), BadInput) and "completed_at" in caplog.text
    assert shop.totals() == {"passed": 2}


def test_a_server_that_is_away_never_blocks_or_breaks_the_application(monkeypatch, caplog):
    monkeypatch.setattr(sender, "PATIENCE", 0.5)
    monkeypatch.setattr(sender, "MAX_QUEUED_BYTES", 100)
    sending = sender.Sender(Settings(url=f"http://user:hunter2@127.0.0.1:{free_port()}"))
    first, second = sending.put({"a": "x" * 60}), sending.put({"a": "x" * 60})
    assert isinstance(second.exception(0), Overloaded) and isinstance(first.exception(60), RetryLater)
    assert [record.levelno for record in caplog.records] == [
        logging.ERROR
    ] * 2 and "hunter2" not in caplog.text


def test_flush_waits_for_all_threads_that_sent_first_at_once(app):
    shop = app.resource()
    program = f"""import os, threading, time
from evalstream.client import sender
load, ready, sent = sender.load_settings, threading.Barrier(8), []
sender.load_settings = lambda: time.sleep(0.1) or load()
def send():
    ready.wait()
    sent.append(sender.send({shop.key[1]!r}, [{{"role": "assistant", "content": "Hello"}}]))
def slow(self, *given, deliver=sender.Sender._deliver):
    time.sleep(0 if self is sender._sender(os.getpid()) else 1)
    deliver(self, *given)
sender.Sender._deliver = slow
threads = [threading.Thread(target=send) for _ in range(8)]
for thread in threads: thread.start()
for thread in threads: thread.join()
os._exit(not (sender.flush() and all(future.done() for future in sent)))"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"EVALSTREAM_URL": app.url}, check=True)
    assert shop.totals(start_date="1h", end_date="now") == {"passed": 8}
