"""Runs `evalstream score` and the peers' scripts as whole processes, and holds them to the same verdicts."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = ROOT / "benchmarks" / "peer_scripts"
PEERS = ROOT / ".cache" / "peers"
AIRLINE = ROOT.parent / "shared" / "data"
NO_AIRLINE = "not run: the recordings are not beside this checkout"

# The whole environment of a run, so no key, proxy or setting of the caller's reaches it.
_ENVIRONMENT = {
    "PYTHONPYCACHEPREFIX": str(ROOT / ".cache" / "peers-bytecode"),
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "LANGSMITH_TRACING": "false",
}

Command = Sequence[str | Path]


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    # For each conversation, a 1 for each check that passed and a 0 for each that failed.
    verdicts: list[str]


def install_peers() -> None:
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, PEERS], check=True)
    subprocess.run([*uv, "pip", "sync", "--python", PEERS, SCRIPTS / "requirements.txt"], check=True)


def ours(events: Path, config: Path) -> Command:
    return [Path(sys.executable).with_name("evalstream"), "score", events, "--config", config, "--json"]


def peer(name: str, *arguments: str | Path) -> Command:
    return [PEERS / "bin" / "python", SCRIPTS / f"with_{name}.py", *arguments]


def run(command: Command, folder: Path, env: Mapping[str, str] | None = None) -> Usage:
    used, printed = folder / "used", folder / "printed"
    with printed.open("wb") as output:
        done = subprocess.run(
            [sys.executable, "-S", SCRIPTS / "timed.py", used, *command],
            env={**_ENVIRONMENT, "HOME": str(folder), **(env or {})},
            cwd=folder,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        )
    with printed.open() as lines:
        verdicts = [_digits(line) for line in lines]
    # `score` exits with 1 when a conversation fails.
    assert done.returncode in (0, 1) and verdicts, done.stderr
    seconds, kilobytes = used.read_text().split()
    return Usage(float(seconds), int(kilobytes) / 1024, verdicts)


def side_by_side(
    commands: Mapping[str, Command], folder: Path, rounds: int, env: Mapping[str, str] | None = None
) -> dict[str, Usage]:
    """The quickest run of each, so not one that compiles bytecode. Taking turns shares out busy spells."""
    turns = [{name: run(command, folder, env) for name, command in commands.items()} for _ in range(rounds)]
    first = next(iter(turns[0].values()))
    differing = {name for turn in turns for name, usage in turn.items() if usage.verdicts != first.verdicts}
    assert not differing, f"other verdicts than the first run's: {differing}"
    return {name: min(turn[name] for turn in turns) for name in commands}


def _digits(line: str) -> str:
    if not line.startswith("{"):
        return line.strip()
    results = json.loads(line)["result"]["rule_results"]
    return "".join([{"PASS": "1", "FAIL": "0"}[result["verdict"]] for result in results])
