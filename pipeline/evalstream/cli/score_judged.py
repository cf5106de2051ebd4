"""`score` with judge checks: many conversations wait for the model at once, and come out in order."""

import asyncio
from collections import deque
from pathlib import Path

from evalstream.cli.score_files import FileScorer, Scored
from evalstream.cli.score_output import Output
from evalstream.llm import Models, Spend
from evalstream.model.run import Run, overall
from evalstream.scoring import mask_transcript
from evalstream.scoring.judge import Judge
from evalstream.sensitive import Masker
from evalstream.settings import Settings

# The events that are with the judge, and the finished runs that wait behind a slow one.
MAX_BYTES_IN_FLIGHT = 32 * 2**20
MAX_WAITING_RUNS = 10_000


def score_judged(scorer: FileScorer, files: list[Path], settings: Settings, output: Output) -> None:
    async def score_all() -> None:
        async with Models(settings) as models:
            await _Window(Judge(models, settings), settings, output).drain(scorer, files)

    asyncio.run(score_all())


class _Window:
    def __init__(self, judge: Judge, settings: Settings, output: Output) -> None:
        self._judge, self._output = judge, output
        self._masker = Masker(settings.mask)
        self._most = settings.judge_concurrency
        self._in_order: deque[asyncio.Task[Run]] = deque()
        self._sizes: dict[asyncio.Task[Run], int] = {}
        self._changed = asyncio.Event()

    async def drain(self, scorer: FileScorer, files: list[Path]) -> None:
        batches = scorer.read(files)
        try:
            # In a thread, so that a slow pipe does not make the requests under way time out.
            while batch := await asyncio.to_thread(next, batches, None):
                for scored in scorer.score(batch):
                    task = asyncio.create_task(self._judged(scored))
                    task.add_done_callback(self._finished)
                    self._in_order.append(task)
                    self._sizes[task] = scored.size
                    self._emit()
                    while self._is_full():
                        await self._wait()
            while self._in_order:
                await self._wait()
        finally:
            for task in self._in_order:
                task.cancel()
            await asyncio.gather(*self._in_order, return_exceptions=True)

    def _is_full(self) -> bool:
        return (
            len(self._sizes) >= self._most
            or len(self._in_order) >= MAX_WAITING_RUNS
            or sum(self._sizes.values()) >= MAX_BYTES_IN_FLIGHT
        )

    def _finished(self, task: asyncio.Task[Run]) -> None:
        del self._sizes[task]
        self._changed.set()

    async def _wait(self) -> None:
        await self._changed.wait()
        self._changed.clear()
        self._emit()

    def _emit(self) -> None:
        while self._in_order and self._in_order[0].done():
            self._output.add(self._in_order.popleft().result())

    async def _judged(self, scored: Scored) -> Run:
        run = scored.run

        def spent(spend: Spend) -> None:
            run.cost_usd += spend.usd
            self._output.cost_usd += spend.usd

        if judged := [check for check in scored.checks if check.is_judged]:
            masked, _ = mask_transcript(scored.transcript, self._masker)
            answers = iter(await self._judge.judge(masked, judged, on_spend=spent))
            results = run.result.rule_results
            results[:] = [result if result.verdict else next(answers) for result in results]
            run.verdict = overall(results)
        return run
