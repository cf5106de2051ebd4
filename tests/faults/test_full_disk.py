"""The embedded engine on a disk that fills while it writes and merges."""

import subprocess
import sys
import time

import pytest

from benchmarks.campaign_faults import small_disk, squeezed

# It prints how many rows it finds, and then the count after each insert that the store acknowledges.
WRITER = """
import os, sys
from evalstream.settings import Settings
from evalstream.store.database import Database
from evalstream.store.migrate import DURABLE

db = Database(Settings(data_dir=sys.argv[1]))
db.create()
db.command(f"CREATE TABLE IF NOT EXISTS t (n UInt64, text String) ENGINE = MergeTree ORDER BY n SETTINGS {DURABLE}")
((count,),) = db.query("SELECT uniqExact(n) FROM t WHERE length(text) = 2000")
while True:
    print(count, flush=True)
    db.insert("t", "n text", [(count + n, os.urandom(1000).hex()) for n in range(100)])
    count += 100
"""


def test_no_acknowledged_row_is_lost_when_the_disk_fills_at_a_stroke(tmp_path):
    with small_disk(tmp_path / "disk", 1000) as disk:
        if not disk:
            pytest.skip("only root may mount a small file system")
        acknowledged, command = 0, [sys.executable, "-c", WRITER, disk]
        for turn in range(3):
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            ) as writer:
                assert int(writer.stdout.readline()) >= acknowledged
                time.sleep(0.1 + 0.02 * turn)
                with squeezed(disk, left=40_000):
                    writer.wait(60)
                acknowledged = int(writer.stdout.read().split()[-1])
                assert f"disk of {disk}" in writer.stderr.read()
