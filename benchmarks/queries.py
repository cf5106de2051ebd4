"""Dashboards on ten million runs, beside a scan of the deduplicated rows; and the investigation."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import stored_runs
from benchmarks.report import Figure
from benchmarks.traffic import CHECKS, RESOURCE_ID
from evalstream.model.time import Window, to_datetime
from evalstream.operations import OPERATIONS
from evalstream.runtime import Runtime
from evalstream.settings import Settings
from evalstream.store.counts import within

RUNS = 10_000_000
CHECK = next(iter(CHECKS))


def timed(work: Callable[[], Any], times: int = 9) -> tuple[float, Any]:
    """The median, in seconds."""
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), answer


class Store:
    def __init__(self, folder: Path, window: Window) -> None:
        self.runtime, self.window = Runtime(Settings(data_dir=folder)), window
        self.uid = self.runtime.catalog.get(("agent", RESOURCE_ID)).dashboard_uid("production")
        self.rows = f"current_runs WHERE dashboard_uid = {self.uid} AND {within([window])}"

    def ask(self, name: str, **more: Any) -> Any:
        start, end = map(to_datetime, self.window)
        asked = {"resource_id": RESOURCE_ID, "config_id": "production", "start_date": start, "end_date": end}
        op = OPERATIONS[name]
        op.answer.dump_json(answer := asyncio.run(op.run(self.runtime, asked | more)))
        return answer

    def timeseries(self) -> list[tuple[int, int]]:
        points = self.ask("get_performance_dashboard_timeseries", check_id=CHECK).points
        return [(point.passed, point.failed) for point in points if point.runs]

    def scanned_timeseries(self) -> list[tuple[int, int]]:
        rows = self.runtime.db.query(
            f"""WITH verdicts[indexOf(check_ids, '{CHECK}')] AS verdict
            SELECT countIf(verdict = 'PASS'), countIf(verdict = 'FAIL') FROM {self.rows}
            GROUP BY toDate(completed_at) AS day ORDER BY day"""
        )
        return list(map(tuple, rows))

    def page(self) -> list[str]:
        return [
            run.conversation_id for run in self.ask("list_performance_dashboard_runs", failed_only=True).runs
        ]

    def scanned_page(self) -> list[str]:
        rows = self.runtime.db.query(
            f"""SELECT conversation_id, * FROM {self.rows} AND has(verdicts, 'FAIL')
            ORDER BY completed_at DESC, conversation_hash DESC LIMIT 50 SETTINGS optimize_read_in_order = 0"""
        )
        return [row[0] for row in rows]

    def exact(self) -> bool:
        return (self.timeseries(), self.page()) == (self.scanned_timeseries(), self.scanned_page())

    def disturb(self) -> None:
        """A redelivery that would change verdicts if it won, late events, and a rescore, all over the month."""
        db, some = self.runtime.db, f"(SELECT number * 997 + {{}} AS number FROM numbers({RUNS // 997}))"
        stored_runs.insert(db, self.uid, self.window, RUNS, some.format(0), 0.5, rank=2**47 - 1)
        stored_runs.insert(
            db, self.uid, Window(self.window.start + 1, self.window.end), RUNS, some.format(1), 0.5
        )
        stored_runs.insert(db, self.uid, self.window, RUNS, some.format(2), 0.5, rank=2**48 + 2**47)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder), stored_runs.fill(Path(folder), RUNS))
        store.disturb()
        exact = store.exact()
        stored_runs.settle(store.runtime.db)
        exact = exact and store.exact()
        figures = [
            Figure(
                "Exact after redelivery, late events and rescoring", "yes" if exact else "no", "yes", exact
            )
        ]
        for what, quick, slow in (
            ("31-day timeseries", store.timeseries, store.scanned_timeseries),
            ("Failed-only page", store.page, store.scanned_page),
        ):
            ours, scan = timed(quick, 21)[0], timed(slow, 3)[0]
            measured = f"{ours * 1000:.0f} ms; the scan {scan * 1000:.0f} ms ({scan / ours:.0f}x)"
            figures.append(
                Figure(f"{what}, {RUNS:,} runs of five checks", measured, "20x", scan / ours >= 20)
            )
        figures.append(_investigation(store))
        store.runtime.db.close()
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder), stored_runs.fill(Path(folder), 1_040_000))
        figures.append(_investigation(store, 2.0))
        store.runtime.db.close()
    return figures


def _investigation(store: Store, limit: float | None = None) -> Figure:
    seconds, found = timed(lambda: store.ask("investigate_failures"), 3)
    totals = found.dashboards[0].totals
    what = f"Investigating {totals.failed:,} failed runs of {totals.runs:,}"
    return Figure(
        what, f"{seconds:.2f} s", f"{limit:g} s" if limit else "", seconds < limit if limit else None
    )
