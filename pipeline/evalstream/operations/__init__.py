"""Each public operation, once. HTTP, MCP, the command line and the Python client are made from these."""

from evalstream.operations import (
    batches,
    checks,
    coaching,
    dashboards,
    dead_letters,
    local,
    overview,
    promoting,
    publishing,
    recording,
    reports,
    resources,
    runs,
    test_cases,
    test_sets,
)
from evalstream.operations.definition import OPERATIONS, Operation

PUBLIC = {name: op for name, op in OPERATIONS.items() if op.listed and op.effect != "local"}

__all__ = [
    "OPERATIONS",
    "PUBLIC",
    "Operation",
    "batches",
    "checks",
    "coaching",
    "dashboards",
    "dead_letters",
    "local",
    "overview",
    "promoting",
    "publishing",
    "recording",
    "reports",
    "resources",
    "runs",
    "test_cases",
    "test_sets",
]
