"""Editing a large catalog through the server, and how soon commands answer."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.queries import timed
from benchmarks.report import Figure
from tests.support.app import Process

RESOURCES, CHECKS = 1000, 10


def resource(number: int) -> dict[str, Any]:
    checks = [
        {"check_id": f"c{n}", "check_config": {"type": "regex", "pattern": f"a{number}b{n}+"}}
        for n in range(CHECKS)
    ]
    dashboard = {"config_id": "live", "check_ids": [check["check_id"] for check in checks]}
    return {"resource_id": f"agent-{number}", "checks": checks, "dashboards": [dashboard]}


def measure() -> list[Figure]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Process(Path(folder, "log"), "serve", "--data-dir", folder) as server,
    ):
        config, numbers = {"resources": [resource(number) for number in range(RESOURCES)]}, count()
        applied = timed(lambda: server.call("apply_config", config=config), 1)[0]

        def edit() -> None:
            number = next(numbers)
            server.call(
                "update_eval_check", resource_id=f"agent-{number}", check_id="c1", name=f"Name {number}"
            )

        edited = timed(edit, 101)[0]
        size = f"{RESOURCES:,} resources and {RESOURCES * CHECKS:,} checks"
        figures = [
            Figure(f"An edit over HTTP, with {size}", f"{edited * 1000:.0f} ms", "100 ms", edited < 0.1),
            Figure(f"Applying {size} for the first time", f"{applied:.1f} s"),
        ]
        # With compiled modules, as pip installs them.
        env = os.environ | {"PYTHONPYCACHEPREFIX": f"{folder}/cache", "PYTHONDONTWRITEBYTECODE": ""}
        env["EVALSTREAM_DATA_DIR"] = folder
        for words, limit in (
            ("--help", 0.5),
            ("checks create --help", 0.5),
            ("checks list -r agent-1", None),
        ):
            line = [sys.executable, "-m", "evalstream", *words.split()]
            seconds = timed(partial(subprocess.run, line, env=env, check=True, capture_output=True), 7)[0]
            target, met = (f"{limit} s", seconds < limit) if limit else ("", None)
            figures.append(Figure(f"`evalstream {words}`", f"{seconds:.2f} s", target, met))
    return figures
