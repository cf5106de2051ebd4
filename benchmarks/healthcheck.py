"""The healthcheck as a whole command, and masking on the worker's path."""

import json
import os
import random
import resource
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from benchmarks.report import Figure
from benchmarks.traffic import events
from evalstream.formats import read_messages
from evalstream.model.sensitive import DEFAULT_KINDS
from evalstream.model.transcript import Part, Transcript
from evalstream.scoring.masking import mask_transcript
from evalstream.sensitive import Masker

_SECTION = """
## Step {step}

{prose} See [the notes](notes.txt), [this step](#step-{step}) and [[Policy]].

- Call `mcp__shop__get_order` with the `order_id`, then use the `skill-0` skill.
- Never run `rm -rf /`. Keep the token: it is needed later.

```sh
curl -H "Authorization: Bearer $TOKEN" https://shop.example/orders/4532015112830367
```
"""
_CONFIG = {"resources": [{"resource_id": "shop", "tools": [{"tool_id": "mcp__shop__get_order"}]}]}


def write_agent(folder: Path, skills: int) -> Path:
    """Skills of 7 KB, full of near misses, whose words are as unevenly common as in English."""
    chance = random.Random(skills)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(5000)]
    weighted = [word for rank, word in enumerate(words, 1) for _ in range(5000 // rank)]

    def prose(count: int) -> str:
        return " ".join(chance.choices(weighted, k=count)) + "."

    files = {
        "CLAUDE.md": prose(1000) + "\n\n[A planted fault](gone.md)",
        ".mcp.json": '{"mcpServers": {"shop": {}}}',
        "wiki/policy.md": prose(500),
        "evals.yaml": json.dumps(_CONFIG),
    }
    for number in range(skills):
        body = "".join(_SECTION.format(step=step, prose=prose(290)) for step in range(3))
        files[f".claude/skills/skill-{number}/SKILL.md"] = f"---\ndescription: {prose(35)}\n---\n{body}"
        files[f".claude/skills/skill-{number}/notes.txt"] = ""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def _cpu_seconds(command: list[str | Path], cache: Path, runs: int) -> tuple[float, str]:
    # With compiled modules, as pip installs them.
    env = os.environ | {"PYTHONPYCACHEPREFIX": str(cache), "PYTHONDONTWRITEBYTECODE": ""}
    times = []
    for _ in range(runs):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        printed = subprocess.run(command, env=env, capture_output=True, text=True).stdout
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times), printed


def _commands(scratch: Path) -> list[Figure]:
    program = Path(sys.executable).with_name("evalstream")
    baseline, _ = _cpu_seconds([sys.executable, "-c", "import typer"], scratch / "cache", 4)
    figures = []
    for skills, with_config, target, runs in (
        (20, False, 0.5, 4),
        (20, True, 0.5, 4),
        (1000, False, 3, 2),
        (10_000, False, None, 1),
    ):
        folder = write_agent(scratch / str(skills), skills)
        config = ["--config", str(folder / "evals.yaml")] if with_config else []
        seconds, printed = _cpu_seconds([program, "healthcheck", folder, *config], scratch / "cache", runs)
        assert "1 error and 0 warnings" in printed, printed
        figures.append(
            Figure(
                f"`healthcheck{' --config' * with_config}`, {skills:,} skills, whole command",
                f"{seconds:.2f} CPU-s, {seconds / baseline:.1f}x importing Typer",
                f"under {target} s" if target else "",
                seconds < target if target else None,
            )
        )
    return figures


def _masking() -> list[Figure]:
    masker = Masker(DEFAULT_KINDS)
    conversations = [read_messages(event["messages"]) for event in events(500)]
    figures = []
    for what, words in (
        ("nothing to mask", "Hello."),
        ("a near miss", "Order 4532015112830367 is late."),
        ("a card number", "It is 4111 1111 1111 1111."),
    ):
        transcripts = [Transcript([*parts, Part(99, "user", words)]) for parts in conversations]
        costs = []
        for work in (msgspec.json.encode, lambda transcript: mask_transcript(transcript, masker)):
            work(transcripts[0])
            start = time.process_time()
            for transcript in transcripts * 4:
                work(transcript)
            costs.append((time.process_time() - start) / (4 * len(transcripts)) * 1e6)
        measured = f"{costs[1]:.0f} µs, {costs[1] / costs[0]:.1f}x encoding it"
        figures.append(Figure(f"Masking and encoding a 6 KB conversation with {what}", measured))
    return figures


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        return _commands(Path(scratch)) + _masking()
