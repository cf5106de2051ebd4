"""The installed command, with no server."""

import json
import subprocess
import sys

import psutil

from evalstream.catalog.yaml_text import dump
from evalstream.scoring import time_limit
from tests.scenarios.benches import case
from tests.support.app import command, says, until

CODE = """
import os, pathlib
def reply(messages):
    print("noise")
    if messages[0]["content"] == "spins":
        pathlib.Path(f"{os.getpid()}.pid").touch()
        while True: pass
    return "ok"
"""


def write_agent(folder):
    sets = [{"test_set_id": name, "test_cases": [case(name)]} for name in ("fine", "spins")]
    resource = {"resource_id": "bot", "agent": {"python": "bot:reply"}, "checks": [says("ok", "ok")]}
    (folder / "evals.yaml").write_text(dump({"resources": [resource | {"test_sets": sets}]}))
    (folder / "bot.py").write_text(CODE)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_signal_cancels_the_batch_and_no_process_outlives_the_command(tmp_path):
    write_agent(tmp_path)
    line = [sys.executable, "-m", "evalstream", "run", "--test-set", "spins"]
    for stop, code in (("terminate", 3), ("kill", -9)):
        with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL) as running:
            (mark,) = until(lambda: list(tmp_path.glob("*.pid")))
            agent = psutil.Process(int(mark.stem))
            getattr(running, stop)()
            assert running.wait(30) == code
        until(lambda agent=agent: is_gone(agent), 10)
        mark.unlink()
    listed = json.loads(command("batches", "--json", cwd=tmp_path).stdout)["batches"]
    assert (listed[1]["status"], listed[1]["cancelled_runs"]) == ("cancelled", 1)


def test_a_signal_does_not_wait_for_a_check_that_hangs(tmp_path):
    check = {"check_id": "ok", "check_config": {"type": "python", "function": "bot:hang"}}
    sets = [{"test_set_id": "main", "test_cases": [case("fine")]}]
    resource = {"resource_id": "bot", "agent": {"python": "bot:reply"}, "checks": [check], "test_sets": sets}
    (tmp_path / "evals.yaml").write_text(dump({"resources": [resource]}))
    (tmp_path / "bot.py").write_text(
        CODE + "import time\ndef hang(_): pathlib.Path('hung').touch(); time.sleep(999)"
    )
    with subprocess.Popen([sys.executable, "-m", "evalstream", "run"], cwd=tmp_path) as running:
        until((tmp_path / "hung").exists)
        running.terminate()
        assert running.wait(time_limit.SECONDS / 2) == 3


def test_json_is_not_mixed_with_what_the_agent_prints_and_an_edited_file_counts(tmp_path):
    write_agent(tmp_path)
    # Long enough for the command to let go of the data folder, and have to take it again.
    (tmp_path / "bot.py").write_text(CODE + "import time; time.sleep(1.3)")
    done = command("run", "--test-set", "fine", "--json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["pass_rate"], "noise" in done.stderr) == (0, 1, True)
    # With no server, the data folder follows its file.
    config = tmp_path / "evals.yaml"
    config.write_text(
        config.read_text().replace("value: ok", "value: no") + "  publish_gate: {test_set_ids: [fine]}\n"
    )
    (tmp_path / "bot.py").write_text(CODE)
    assert command("publish", "v1", "--new", cwd=tmp_path).returncode == 1


def test_a_set_that_is_taken_out_of_the_file_is_said_to_be_kept(tmp_path):
    write_agent(tmp_path)
    config = tmp_path / "evals.yaml"
    command("apply", cwd=tmp_path)
    config.write_text(config.read_text().replace("spins", "other"))
    assert (
        "does not name (--prune removes it): spins"
        in command("run", "--test-set", "fine", cwd=tmp_path).stderr
    )
