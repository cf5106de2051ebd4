"""Both stages in real processes. A test that takes `site` runs embedded and on Kafka."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import yaml

from evalstream.server.events import MAX_WAITING_BYTES
from tests.faults.sites import Clustered, Embedded, as_bytes, metric
from tests.support.app import Handle, command, judged, says, until
from tests.support.model_replies import default_reply
from tests.support.model_server import DOWN, HANG, RATE_LIMITED, ModelServer

pytestmark = pytest.mark.xdist_group("kafka")

# Small, so that a few conversations fill the judge stage.
CONCURRENCY = 8
GREETS, THANKS = says("greets", "Hello"), judged("thanks", 'The agent says "thanks"')
HANGS_ONCE = """
import pathlib, time

def check(transcript):
    mark = pathlib.Path(__file__).with_name("hung")
    if "hang" in transcript.final_reply.text and not mark.exists():
        mark.touch()
        time.sleep(600)
    return "Hello" in transcript.final_reply.text
"""


@pytest.fixture(scope="module")
def scripted():
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(scripted):
    scripted.requests.clear()
    yield scripted
    scripted.outage, scripted.respond = None, lambda asked: None


@pytest.fixture(scope="module")
def cluster(kafka, scripted, tmp_path_factory):
    with Clustered(
        tmp_path_factory.mktemp("site"), kafka, scripted.env, judge_concurrency=CONCURRENCY
    ) as site:
        yield site


@pytest.fixture(scope="module")
def embedded(scripted, tmp_path_factory):
    with Embedded(tmp_path_factory.mktemp("site"), scripted.env, judge_concurrency=CONCURRENCY) as site:
        yield site


@pytest.fixture(params=["embedded", "cluster"])
def site(request):
    return request.getfixturevalue(request.param)


def comes_to(shop, config_id="live", **counts):
    until(lambda: shop.totals(config_id=config_id) == counts)


def half_failing(shop, count):
    return [shop.event("Hello" if number % 2 else "Go away") for number in range(count)]


def test_the_airline_events_sent_twice_give_the_expected_failures(cluster, shared_data):
    cluster.call("apply_config", config=(shared_data / "airline.evals.yaml").read_text())
    expected, airline = (
        json.loads((shared_data / "airline.expected.json").read_text()),
        Handle(cluster, "airline"),
    )
    lines = (shared_data / "airline.events.jsonl").read_bytes().splitlines()
    cluster.deliver(lines)
    assert cluster.send(*lines)["accepted"] == 200
    until(cluster.drained)
    failed = expected["failed_runs"]
    assert airline.totals(config_id="production") == {"passed": expected["runs"] - failed, "failed": failed}
    for check_id, ids in expected["failed_by_check"].items():
        runs = airline.runs(config_id="production", failed_only=True, check_ids=[check_id])
        assert sorted(run["conversation_id"] for run in runs) == sorted(ids)


def test_bad_records_become_dead_letters_and_harm_no_neighbour(cluster, model):
    shop = cluster.resource([GREETS, THANKS])
    deep = as_bytes(shop.event(metadata="?")).replace(b'"?"', b'{"a":' * 50_000 + b"1" + b"}" * 50_000)
    bad = [b"{nope", b"null", b"\xff\xfe", b"", deep, shop.event(completed_at=1e18), shop.event(messages=[7])]
    mended = as_bytes(shop.event("Hello, thanks ?")).replace(b"?", b"\\ud800")
    wild = shop.names | {"conversation_id": "c", "completed_at": 10**40}
    cluster.kafka.send(cluster.settings["kafka_judge_topic"], [b"{nope", as_bytes(wild)] * 12)
    cluster.deliver([mended, *(each for one in bad for each in (one, shop.event("Hello, thanks")))])
    until(cluster.drained)
    assert shop.totals() == {"passed": len(bad) + 1}
    letters = cluster.call("list_dead_letters")["dead_letters"]
    assert len(letters) == len(bad)
    assert all(letter["cause"] and letter["source"].startswith("topic-") for letter in letters)


def test_an_event_of_ten_megabytes_goes_through_both_stages(cluster, model):
    cluster.kafka.need_apache_kafka()
    shop = cluster.resource([GREETS, THANKS])
    cluster.deliver([shop.event("word " * 2_000_000 + "Hello, thanks"), shop.event("Go away")])
    comes_to(shop, passed=1, failed=1)


def test_an_event_that_hangs_survives_the_kill_of_its_worker_and_a_second_worker_dying(cluster, tmp_path):
    (tmp_path / "hangs_once.py").write_text(HANGS_ONCE)
    check = {"check_id": "own", "check_config": {"type": "python", "function": "hangs_once:check"}}
    resource = {
        "resource_id": "hangs",
        "checks": [check],
        "dashboards": [{"config_id": "live", "check_ids": ["own"]}],
    }
    (tmp_path / "evals.yaml").write_text(yaml.safe_dump({"resources": [resource]}))
    cluster.apply_file(tmp_path / "evals.yaml")
    shop, second = Handle(cluster, "hangs"), cluster.add_worker("sample")
    until(second.healthy)
    cluster.deliver(half_failing(shop, 40))
    comes_to(shop, passed=20, failed=20)
    # One in each partition: the worker that meets the first of them hangs, and the other goes on.
    cluster.deliver([*(shop.event("Hello, hang") for _ in range(4)), *half_failing(shop, 40)])
    until(lambda: (tmp_path / "hung").exists() and 40 < sum(shop.totals().values()) < 84)
    second.kill()
    cluster.workers.remove(second)
    cluster.worker.kill()
    cluster.worker.start(wait=False)
    comes_to(shop, passed=44, failed=40)


def test_nothing_is_committed_or_lost_while_the_store_is_away(cluster, model):
    shop, answers = cluster.resource([GREETS, THANKS]), threading.Event()
    model.respond = lambda asked: held(asked, answers)
    cluster.deliver([shop.event("Hello, thanks")])
    until(lambda: model.requests)
    cluster.store.stop()
    answers.set()
    cluster.deliver([shop.event("Go away") for _ in range(20)])
    until(lambda: "Trying again" in cluster.worker.log.read_text() and model.answered)
    assert (cluster.lag("sample"), cluster.lag("judge"), cluster.worker.healthy()) == (20, 1, False)
    cluster.store.start()
    until(cluster.drained)
    assert (shop.totals(), len(model.requests)) == ({"passed": 1, "failed": 20}, 21)


def held(asked, until_set):
    reply = default_reply(asked)
    reply.until = until_set
    return reply


def test_two_dashboards_with_five_criteria_cost_one_request_that_outlasts_two_429s(site, model):
    checks = [judged(f"c{number}", f'The agent says "word{number}"') for number in range(5)]
    dashboards = [
        {"config_id": "live", "check_ids": ["c0", "c1", "c2"]},
        {"config_id": "other", "check_ids": ["c2", "c3", "c4"]},
    ]
    shop = site.resource(checks, dashboards=dashboards)
    model.script(RATE_LIMITED, RATE_LIMITED)
    site.deliver([shop.event("word0 word1 word2 word3")])
    comes_to(shop, passed=1)
    comes_to(shop, "other", failed=1)
    assert [(asked.status, len(asked.criteria)) for asked in model.requests] == [(429, 5), (429, 5), (200, 5)]


def test_with_the_judge_down_other_results_arrive_and_every_run_is_finished_later(site, model):
    quick = {"config_id": "quick", "check_ids": ["greets"]}
    shop = site.resource([GREETS, THANKS], dashboards=[{"config_id": "live", "check_ids": ["thanks"]}, quick])
    model.outage = DOWN
    site.deliver([shop.event("Hello, thanks") for _ in range(100)])
    until(lambda: metric(site.worker, "evalstream_model_state", state="down"))
    comes_to(shop, "quick", passed=100)
    assert shop.totals() == {"pending": 100}
    assert site.worker.healthy()
    model.outage = None
    comes_to(shop, passed=100)
    assert len(model.answered) == 100


def test_after_a_kill_and_a_redelivery_no_stored_answer_is_asked_for_again(site, model):
    slow = judged("slow", 'The agent slowly says "Hello"', isolate=True)
    shop = site.resource([THANKS, slow])
    model.respond = lambda asked: HANG if "stuck" in asked.text and "slowly" in asked.system else None
    events = [shop.event("Hello, thanks, stuck"), *(shop.event("Hello, thanks") for _ in range(9))]
    site.deliver(events)
    until(
        lambda: (
            shop.totals(check_id="thanks") == {"passed": 10} and shop.totals() == {"passed": 9, "pending": 1}
        )
    )
    site.worker.kill()
    model.respond = lambda asked: None
    model.requests.clear()
    site.worker.start()
    comes_to(shop, passed=10)
    model.outage = DOWN
    site.deliver(events)
    until(site.drained)
    assert shop.totals() == {"passed": 10}
    assert [asked.criteria for asked in model.requests] == [[slow["check_config"]["prompt"]]]


def test_past_its_room_the_server_says_429_and_takes_the_events_later(embedded):
    shop, release, piece = embedded.resource(), threading.Event(), b" " * 2**20

    def slow_body():
        yield from [piece] * (MAX_WAITING_BYTES // len(piece) + 1)
        release.wait(60)

    def post(body):
        return httpx2.post(f"{embedded.url}/v1/events", content=body, timeout=60, verify=False)

    def refusal():
        return (answer := post(as_bytes(event))).status_code == 429 and answer.headers["retry-after"]

    event = shop.event()
    with ThreadPoolExecutor() as pool:
        pool.submit(post, slow_body())
        try:
            until(refusal)
        finally:
            release.set()
    assert post(as_bytes(shop.event())).status_code == 202
    assert post(as_bytes(event)).status_code == 202
    assert shop.totals() == {"passed": 2}


def test_a_stop_stores_the_answers_that_are_on_their_way(site, model):
    shop, answers = site.resource([THANKS]), threading.Event()
    model.respond = lambda asked: held(asked, answers)
    site.deliver([shop.event("thanks") for _ in range(3)])
    until(lambda: len(model.requests) == 3)
    threading.Timer(1, answers.set).start()
    assert site.worker.stop() == 0
    assert site.drained()
    assert "Traceback" not in site.worker.log.read_text()
    model.outage = DOWN
    site.worker.start()
    assert shop.totals() == {"passed": 3}


def test_the_demo_runs_through_kafka(kafka, tmp_path, monkeypatch):
    kafka.need_apache_kafka()
    for name, value in kafka.new_settings().items():
        monkeypatch.setenv(f"EVALSTREAM_{name.upper()}", str(value))
    done = command("demo", "--once", "--port", 0, "--kafka", kafka.address, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "through Kafka" in done.stdout
    assert "v2" in done.stdout
