"""Each public operation, once. HTTP, MCP, the command line and the Python client are made from these."""

from evalstream.operations import (
    checks,
    dashboards,
    dead_letters,
    local,
    overview,
    reports,
    resources,
    runs,
    test_cases,
    test_sets,
)
from evalstream.operations.definition import OPERATIONS, Operation

PUBLIC = {name: op for name, op in OPERATIONS.items() if op.effect != "local"}

__all__ = [
    "OPERATIONS",
    "PUBLIC",
    "Operation",
    "checks",
    "dashboards",
    "dead_letters",
    "local",
    "overview",
    "reports",
    "resources",
    "runs",
    "test_cases",
    "test_sets",
]
