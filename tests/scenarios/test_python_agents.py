import subprocess
import sys

import psutil
import pytest

import evalstream
from evalstream.errors import BadInput
from tests.scenarios.benches import calls, case, reasons
from tests.support.app import until

FAULTY = """
import os, signal, sys, time

@evalstream.tool
def look(): ...

def reply(messages):
    match messages[-1]["content"]:
        case "raises": raise KeyError("4111 1111 1111 1111")
        case "exits": sys.exit(0)
        case "dies": os._exit(7)
        case "killed": os.kill(os.getpid(), signal.SIGKILL)
        case "spins":
            while True: pass
        case "loops":
            while True:
                try: look()
                except BaseException: pass
        case "floods": return "x" * 5_000_000
        case "nothing": return None
        case "garbage": return [3]
    time.sleep(0.1)
    return "ok \\ud800"
"""


def children():
    return [child for child in psutil.Process().children() if "evalstream.scenarios.child" in child.cmdline()]


def test_a_fault_in_the_agent_ends_its_run_alone(bench):
    expected = {
        "raises": "raised KeyError: '[REDACTED:card]' (bot.py:10)",
        "exits": "raised SystemExit: 0",
        "dies": "exited with code 7",
        "killed": "ended by a signal",
        "spins": "within 2 s",
        "loops": "over 50 tool calls",
        "floods": "over 4 MB",
        "nothing": "returned NoneType",
        "garbage": "messages[0]: must be a message",
    }
    cases = [case(name) for name in expected] + [case("fine", runs=5)]
    tools = [{"tool_id": "look", "read_only": True}]
    summary = bench(FAULTY, cases, tools=tools, agent={"python": "bot:reply", "timeout": 2}).run()
    assert (summary["status"], summary["completed_runs"], summary["failed_runs"]) == ("completed", 5, 9)
    assert summary["pass_rate"] == summary["summary_score"] == 1
    for name, cause in expected.items():
        assert cause in reasons(summary)[name]
    assert not children()


CONCURRENT = """
import asyncio, queue, threading, time
from concurrent.futures import ThreadPoolExecutor

pool, inbox = ThreadPoolExecutor(2), queue.Queue()

@evalstream.tool
def note(text): raise AssertionError

@evalstream.tool("note")
async def note_later(text): raise AssertionError

def serve():
    while True:
        note(inbox.get())
        inbox.task_done()
threading.Thread(target=serve, daemon=True).start()

def threaded(messages, context):
    time.sleep(0.05)
    pool.submit(note, context.eval_run_id).result()
    inbox.put(context.eval_run_id)
    inbox.join()
    threading.Timer(0.05, note, [context["eval_run_id"]]).start()  # Nobody waits for this one.
    return "ok"

async def tasked(messages, *, context):
    async def late():
        await asyncio.sleep(0.05)
        await note_later(context.eval_run_id)
    await asyncio.gather(late(), asyncio.to_thread(note, text=context.eval_run_id))
    asyncio.ensure_future(late())
    return "ok"
"""


@pytest.mark.parametrize("function", ["threaded", "tasked"])
def test_concurrent_runs_never_see_each_others_calls(bench, function):
    cases = [case("a", runs=10, tools={"note": {"output": 1}})]
    bot = bench(CONCURRENT, cases, agent={"python": f"bot:{function}"})
    summary = bot.run(concurrency=4)
    for run in bot.runs_of(summary):
        parts = bot.call("get_eval_run", eval_run_id=run["eval_run_id"])["transcript"]
        assert [p["text"] for p in parts if p["kind"] == "call"] == [f'{{"text":"{run["eval_run_id"]}"}}'] * 3


def test_work_left_over_from_a_run_does_not_land_in_the_next(bench):
    code = """
    import threading, time
    @evalstream.tool
    def note(): ...
    def reply(messages):
        if messages[0]["content"] == "first":
            threading.Timer(1.3, note).start()
        else:
            time.sleep(0.6)
        return "ok"
    """
    cases, simulation = [case("first"), case("second", "none")], {"tool_configs": {"note": {"output": 1}}}
    assert bench(code, cases, simulation, [calls("none", "note", 0)]).run(concurrency=1)["passed"] == 2


def test_the_server_runs_the_code_as_it_is_on_disk_now(bench):
    bot = bench("def reply(messages): return 'no'", [case("a")])
    before = bot.run()
    bot.write_code("def reply(messages): return 'ok'")
    after = bot.run()
    assert (before["failed"], after["passed"]) == (1, 1)
    compared = bot.call(
        "compare_eval_batches",
        baseline_batch_id=before["eval_batch_id"],
        eval_batch_id=after["eval_batch_id"],
    )
    assert compared["counts"] == {"fixed": 1}
    bot.write_code("import missing_package")
    with pytest.raises(BadInput, match=r"cannot load bot:reply: ModuleNotFoundError.*bot\.py:2"):
        bot.start()
    assert len(bot.call("list_eval_batches")["batches"]) == 2


def test_returned_and_recorded_calls_are_one_transcript(bench):
    code = """
    import json
    @evalstream.tool
    def look(n): return {"n": n}
    def reply(messages):
        if len(messages) > 1:
            return json.dumps([m["role"] for m in messages])
        look(1), look(2), look(3)
        return [
            *messages,
            {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "peek", "input": {"n": 2}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "two"}]},
            {"role": "assistant", "content": "ok"},
        ]
    """
    tools = [{"tool_id": "look", "aliases": ["peek"], "read_only": True}]
    bot = bench(code, [case("a", script=["Hi", "And?"])], tools=tools)
    assert [text for _, text in bot.transcript(bot.run())] == [
        "Hi", 'look {"n":1}', '{"n":1}', 'peek {"n":2}', "two", 'look {"n":3}', '{"n":3}', "ok", "And?",
        '["user", "assistant", "tool", "assistant", "tool", "assistant", "tool", "assistant", "user"]',
    ]  # fmt: skip


SLOW = """
import time
def reply(messages):
    time.sleep(0 if messages[0]["content"] == "quick" else 60)
    return "ok"
"""


def test_cancelling_stops_queued_and_running_runs(bench):
    bot = bench(SLOW, [case("quick"), case("slow", runs=5)])
    batch = {"eval_batch_id": bot.start(concurrency=2)}
    statuses = ["completed", "running", "running", "queued", "queued", "queued"]
    until(lambda: [run["status"] for run in bot.runs_of(batch)] == statuses)
    until(lambda: bot.call("get_eval_batch_summary", **batch)["completed_runs"])
    live = bot.call("poll_eval_batch_result", **batch, wait_seconds=0)
    assert (live["status"], live["is_terminal"], live["completed_runs"]) == ("running", False, 1)
    assert bot.call("cancel_eval_batch", **batch)["cancelled_runs"] == 5
    until(lambda: not bot.server.runtime.jobs, 10)
    ended = bot.call("get_eval_batch_summary", **batch)
    assert (ended["status"], ended["passed"], ended["cancelled_runs"]) == ("cancelled", 1, 5)
    assert [run["status"] for run in bot.runs_of(batch)] == ["completed"] + ["cancelled"] * 5
    assert not children()


def test_deleting_a_running_batch_stops_it_and_leaves_nothing(bench):
    bot = bench(SLOW, [case("slow")])
    batch = bot.start()
    bot.call("delete_eval_batch", eval_batch_id=batch)
    until(lambda: not bot.server.runtime.jobs, 10)
    for table in ("batch_rows", "scenario_run_rows"):
        assert not bot.server.runtime.db.query(f"SELECT 1 FROM {table} WHERE eval_batch_id = '{batch}'")
    assert not children()


def test_outside_a_scenario_a_tool_is_untouched_and_the_import_is_light():
    def send(): ...

    assert evalstream.tool(send) is evalstream.tool("other")(send) is send
    with pytest.raises(TypeError, match="right above the `def`"):
        evalstream.tool(object())
    code = "import sys, evalstream; evalstream.tool, evalstream.node; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"pydantic", "msgspec", "asyncio", "httpx2"} & set(loaded)


def test_a_workforce_is_told_its_version_and_the_active_versions_of_its_agents(app, bench):
    writer = app.resource(versions=[{"version_id": "w1"}, {"version_id": "w2"}], active_version="w2").key[1]
    code = "def reply(messages, context): return f'{context.version_id} {context.agent_versions}'"
    fields = {"nodes": [{"node_id": "n", "agent_id": writer}], "versions": [{"version_id": "v7"}]}
    bot = bench(code, [case("a")], resource_type="workforce", **fields)
    assert bot.transcript(bot.run(version_id="v7"))[-1][1] == f"v7 {{'{writer}': 'w2'}}"


def test_code_that_loads_only_once_at_a_time_still_runs_everything(bench):
    code = """
    import fcntl, time
    lock = open("lock", "w")
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    def reply(messages):
        time.sleep(0.1)
        return "ok"
    """
    assert bench(code, [case("a", runs=6)]).run()["passed"] == 6


def test_an_agent_may_yield_or_return_objects_and_gets_outputs_in_its_own_types(bench):
    code = """
    import dataclasses, pydantic
    class Order(pydantic.BaseModel):
        status: str
    @dataclasses.dataclass
    class Message:
        role: str
        content: str
    class Shop:
        @evalstream.tool
        def look(self, order_id, **more) -> Order: ...
    async def streams():
        yield "o"
        yield "k"
    def reply(messages):
        match messages[0]["content"]:
            case "typed": return Shop().look("A1", deep={1}).status
            case "streams": return streams()
            case "yields": return (Message("assistant", "ok") for _ in "x")
            case "state": return {"messages": [*messages, Message("assistant", "ok")]}
    """
    cases = [case(name) for name in ("typed", "streams", "yields", "state")]
    bot = bench(code, cases, {"tool_configs": {"look": {"output": {"status": "ok"}}}})
    summary = bot.run()
    assert summary["passed"] == 4
    assert bot.transcript(summary)[1] == ("call", 'look {"order_id":"A1","deep":[1]}')
