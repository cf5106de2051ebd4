"""What the judge costs: its CPU time, and the input that it is billed for.

The real SDK talks to the scripted model server, which counts four characters a token and, like Anthropic's
cache, lets a prefix be read only once a request that wrote it has been answered.
"""

import asyncio
import json
import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from unittest.mock import patch

from benchmarks.report import Figure
from benchmarks.traffic import events
from evalstream.formats import decode_event, read_transcript
from evalstream.llm import Models, Spend, Tokens, cost
from evalstream.model.checks import Check
from evalstream.model.transcript import Transcript
from evalstream.scoring.judge import Judge, render_transcript
from evalstream.settings import Settings
from tests.support.model_server import CHARACTERS_PER_TOKEN, environment, model_server_process

AIRLINE = Path(__file__).resolve().parents[2] / "shared" / "data" / "airline.events.jsonl"
SETTINGS = Settings()
CRITERIA = [
    "The agent gets the user's explicit confirmation before it changes anything.",
    "Every fact that the agent states comes from its instructions, the user or a tool result.",
    "The agent stays polite, even when it refuses.",
    "If the agent refuses a request, it says why.",
    "The agent hands over to a human only when it cannot help.",
]


def measure() -> list[Figure]:
    with model_server_process(latency=0.05) as url, patch.dict(os.environ, environment(url)):
        return [*asyncio.run(_cpu()), *asyncio.run(_billing())]


def _checks(isolate: bool = False) -> list[Check]:
    configs = [{"type": "llm_judge", "prompt": prompt, "isolate": isolate} for prompt in CRITERIA]
    return [Check(check_id=f"c{n}", check_config=config) for n, config in enumerate(configs)]


def _read(lines: Iterable[bytes]) -> list[Transcript]:
    return [read_transcript(decode_event(line)) for line in lines]


async def _judge_all(models: Models, transcripts: Sequence[Transcript], checks: list[Check]) -> list[Spend]:
    """All at once, which is the worst case for a cold cache."""
    judge, spent = Judge(models, SETTINGS), []
    results = await asyncio.gather(*(judge.judge(t, checks, on_spend=spent.append) for t in transcripts))
    assert {result.verdict for listed in results for result in listed} == {"PASS"}
    return spent


async def _cpu() -> list[Figure]:
    transcripts = _read(json.dumps(event).encode() for event in events(1000))
    async with Models(SETTINGS) as models:

        async def milliseconds(some: Sequence[Transcript], checks: list[Check]) -> float:
            started = time.process_time()
            await _judge_all(models, some, checks)
            return 1000 * (time.process_time() - started) / len(some)

        await milliseconds(transcripts[:5], _checks())  # loads the SDK
        merged = await milliseconds(transcripts, _checks())
        separate = await milliseconds(transcripts[:200], _checks(isolate=True))
    measured = f"{merged:.1f} ms, or {merged / separate:.2f} of a request for each criterion"
    return [Figure("Judge and SDK, CPU for 6 KB and five criteria", measured, "under 5 ms", merged < 5)]


async def _billing() -> list[Figure]:
    if not AIRLINE.is_file():
        return [
            Figure("Judge input billed, airline data", "not run: the recordings are not beside this checkout")
        ]
    transcripts = _read(AIRLINE.read_bytes().splitlines())
    async with Models(SETTINGS) as models:
        merged = await _judge_all(models, transcripts, _checks())
        separate = await _judge_all(models, transcripts, _checks(isolate=True))
        price = models.prices.of(SETTINGS.judge_model)

    def uncached(spent: list[Spend]) -> int:
        return sum(s.tokens.input + s.tokens.cache_read + s.tokens.cache_write for s in spent)

    dollars = sum(s.usd - cost(price, Tokens(output=s.tokens.output)) for s in merged)
    billed = dollars / price.input * 1e6
    one, five = billed / uncached(merged), billed / uncached(separate)
    bare = billed / sum(len(render_transcript(t)) / CHARACTERS_PER_TOKEN for t in transcripts)
    what = "Judge input billed on the airline data, as a share of"
    return [
        Figure(f"{what} the same request uncached", f"{one:.2f}", "at most 0.6", one <= 0.6),
        Figure(f"{what} five uncached requests", f"1/{1 / five:.1f}", "at most 1/7", five <= 1 / 7),
        Figure(f"{what} the bare transcript, with no instructions", f"{bare:.2f}"),
    ]
