"""Grafana's agent quality panels over a month of ten million runs, beside a scan of the analysts' view."""

import json
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import stored_runs
from benchmarks.queries import RUNS, timed
from benchmarks.report import Figure
from evalstream.model.time import SECOND
from evalstream.settings import Settings
from evalstream.store.database import Database
from tests.grafana.rendering import Viewer, targets

SCAN = "SELECT check_id, verdict, count() FROM check_results GROUP BY ALL"


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        window = stored_runs.fill(Path(folder), RUNS)
        db = Database(Settings(data_dir=Path(folder)))
        db.create()

        def ask(query: str) -> list[dict[str, object]]:
            return [json.loads(line) for line in db.read_only(query, "JSONEachRow").splitlines()]

        viewer = Viewer("quality", ask, window.start // SECOND, window.end // SECOND, step=12 * 3600)
        viewer.choose(resource="agent/shop", dashboard="production", check="All checks")
        took = {
            title: timed(partial(viewer.rows, title), 5)[0]
            for title, _ in targets(viewer.dashboard, "rawSql")
        }
        scan, _ = timed(partial(ask, SCAN), 3)
        db.close()
    by_check, slowest = took["By check"], max(took, key=took.__getitem__)
    return [
        Figure(
            f"Grafana's table by check, on {RUNS:,} runs",
            f"{by_check * 1000:.0f} ms, {scan / by_check:.0f} times as fast as a scan",
        ),
        Figure(f"Its slowest panel, {slowest}", f"{took[slowest] * 1000:.0f} ms"),
    ]
