"""What the static healthcheck reports. Not pydantic, whose import takes longer than a typical check."""

from dataclasses import dataclass
from typing import Literal

Rule = Literal["mcp-coverage", "cross-refs", "skill-overlap", "persona-hygiene", "pii-secrets"]
Severity = Literal["warning", "error"]


@dataclass(frozen=True)
class Finding:
    """`file` is relative to the folder that was checked."""

    rule: Rule
    severity: Severity
    file: str
    line: int
    message: str


@dataclass(frozen=True)
class Report:
    """`files` counts the files that were read, and `silenced` the findings that were left out."""

    findings: list[Finding]
    files: int
    silenced: int

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)
