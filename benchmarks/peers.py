"""`evalstream score` beside the peers, and alone on other sizes and formats.

The peers are installed under .cache/. All that is measured then runs in a network namespace that has only
loopback, which needs Linux, `unshare` and `ip`.
"""

import json
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import astuple
from itertools import chain
from pathlib import Path

from benchmarks import peer_judge, traffic
from benchmarks.peer_runs import (
    AIRLINE,
    NO_AIRLINE,
    ROOT,
    Usage,
    install_peers,
    ours,
    peer,
    run,
    side_by_side,
)
from benchmarks.report import Figure

_ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]

US = "evalstream"
PYDANTIC, PYDANTIC_MERGED = "pydantic-evals", "pydantic-evals with the five merged by hand into one evaluator"
DEEPEVAL, DEEPEVAL_CUSTOM = "deepeval's own metrics", "hand-written Python as deepeval metrics"
OPENEVALS = "openevals with agentevals"
PEERS = {
    PYDANTIC: ("pydantic_evals", "separate"),
    PYDANTIC_MERGED: ("pydantic_evals", "merged"),
    DEEPEVAL: ("deepeval", "own"),
    DEEPEVAL_CUSTOM: ("deepeval", "custom"),
    OPENEVALS: ("openevals",),
}


def measure() -> list[Figure]:
    trial = subprocess.run(["env", *_ISOLATED, "true"], capture_output=True, text=True)
    if trial.returncode:
        return [Figure("Beside the peers", f"not run: no network namespace ({trial.stderr.strip()})")]
    install_peers()
    printed = subprocess.check_output([*_ISOLATED, sys.executable, "-m", "benchmarks.peers"], cwd=ROOT)
    return [Figure(*json.loads(line)) for line in printed.splitlines()]


def _compare(folder: Path, count: int, names: list[str], rounds: int) -> dict[str, Usage]:
    events, config = traffic.write(folder, count)
    commands = {US: ours(events, config)} | {name: peer(*PEERS[name], events) for name in names}
    used = side_by_side(commands, folder, rounds)
    assert used[US].verdicts == _expected(events)
    return used


def _expected(events: Path) -> list[str]:
    with events.open("rb") as lines:
        failures = [json.loads(line)["expected_failures"] for line in lines]
    return ["".join("0" if check in failed else "1" for check in traffic.CHECKS) for failed in failures]


def _beside_peers(folder: Path) -> Iterator[Figure]:
    start = _compare(folder, 1, [DEEPEVAL, DEEPEVAL_CUSTOM], rounds=2)
    small = _compare(folder, 2_000, list(PEERS), rounds=2)
    own = small.pop(US).seconds
    fastest = min(small, key=small.__getitem__)
    ratio = small[fastest].seconds / own
    measured = f"{ratio:.1f} times {fastest} ({own:.2f} and {small[fastest].seconds:.2f} CPU-s)"
    yield Figure("`score` on 2,000 with start-up, beside the fastest peer", measured, "2 times", ratio >= 2)

    count = 20_000
    large = _compare(folder, count, [name for name in PEERS if name != OPENEVALS], rounds=2)
    rate = count / large[US].seconds
    yield Figure("`score`, five checks, 20,000 of 6 KB, whole process", f"{rate:,.0f} per CPU-s")
    for name, target in ((PYDANTIC, 10), (PYDANTIC_MERGED, 10), (DEEPEVAL, 2), (DEEPEVAL_CUSTOM, 2)):
        theirs = count / (large[name].seconds - (start[name].seconds if name in start else 0))
        what = f"The same, beside {name}" + (", in a bare loop less its start-up" if name in start else "")
        measured = f"{rate / theirs:.1f} times its {theirs:,.0f}"
        if name in start:
            measured += f"; {large[name].seconds / large[US].seconds:.1f} times its whole process"
        yield Figure(what, measured, f"{target} times", rate / theirs >= target)
    yield from _memory(folder, count)


def _memory(folder: Path, count: int) -> Iterator[Figure]:
    """On the events that are in `folder`, repeated."""
    lines, path = (folder / "events.jsonl").read_bytes().rstrip(), folder / "repeated"
    for layout, opening, between, closing in (
        ("JSON Lines", b"", b"\n", b""),
        ("an array", b"[", b",", b"]"),
    ):
        body, peaks = lines.replace(b"\n", between), []
        for times in (1, 10):
            with path.open("wb") as file:
                file.writelines([opening, body, *[between, body] * (times - 1), closing])
            usage = run(ours(path, folder / "evals.yaml"), folder)
            assert len(usage.verdicts) == count * times
            peaks.append(usage.megabytes)
        what = f"`score`, peak memory on {count:,} and on {10 * count:,}, as {layout}"
        yield Figure(what, f"{peaks[0]:.0f} and {peaks[1]:.0f} MB", "flat", peaks[1] < 1.1 * peaks[0])
    path.unlink()


def _rate(what: str, events: Path, config: Path, expected: list[str]) -> Figure:
    usage = side_by_side({US: ours(events, config)}, events.parent, rounds=2)[US]
    assert usage.verdicts == expected
    count, megabytes = len(expected), events.stat().st_size / 1e6
    measured = f"{count / usage.seconds:,.0f} ({megabytes / usage.seconds:.0f} MB) per CPU-s"
    return Figure(f"`score`, whole process, {count:,} {what}", f"{measured}, in {usage.megabytes:.0f} MB")


def _alone(folder: Path) -> Iterator[Figure]:
    inputs = [(20_000, "1 KB", "openai_chat"), (100, "1 MB", "openai_chat")]
    for count, size, format in inputs + [(10_000, "6 KB", format) for format in traffic.FORMATS]:
        events, config = traffic.write(folder, count, traffic.SIZES[size], format, seed=1)
        yield _rate(f"of {size} as {format}", events, config, _expected(events))

    if not AIRLINE.is_dir():
        yield Figure("`score` on the airline conversations", NO_AIRLINE)
        return
    recorded, repeats = (AIRLINE / "airline.events.jsonl").read_bytes(), 50
    failed = json.loads((AIRLINE / "airline.expected.json").read_bytes())["failed_by_check"].values()
    ids = [json.loads(line)["conversation_id"] for line in recorded.splitlines()]
    expected = ["".join("0" if id_ in listed else "1" for listed in failed) for id_ in ids]
    events.write_bytes(recorded * repeats)
    what = f"real of 15 KB ({len(ids)}, repeated), seven checks"
    yield _rate(what, events, AIRLINE / "airline.evals.yaml", expected * repeats)


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run `python -m benchmarks peers`"
    with tempfile.TemporaryDirectory() as scratch:
        parts = (_beside_peers, peer_judge.figures, _alone)
        for figure in chain.from_iterable(part(Path(scratch)) for part in parts):
            print(json.dumps(astuple(figure)), flush=True)
