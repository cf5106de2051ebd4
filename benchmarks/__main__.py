"""`python -m benchmarks [NAME ...]` runs the modules of this folder that define `measure()`."""

import importlib
import sys
from pathlib import Path

from benchmarks.report import HEADER, row

available = sorted(
    p.stem for p in Path(__file__).parent.glob("[a-z]*.py") if "\ndef measure(" in p.read_text()
)
print(HEADER)
for name in sys.argv[1:] or available:
    for figure in importlib.import_module(f"benchmarks.{name}").measure():
        print(row(figure), flush=True)
