"""The outside programs that the deployment is tested with."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:{ROOT / '.cache/programs/bin'}")
    if not found:
        missing = pytest.fail if os.environ.get("EVALSTREAM_TEST_REQUIRE_ALL") == "1" else pytest.skip
        missing(f"{name} is not installed: run .ci/programs")
    return found


def run(name, *arguments, **options):
    """The program's output. It must succeed."""
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
