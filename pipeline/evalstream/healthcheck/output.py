"""A report as text, JSON or SARIF."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

from evalstream.healthcheck.rules import RULES
from evalstream.healthcheck.wording import printable
from evalstream.model.healthcheck_report import Report


def as_text(report: Report, folder: Path) -> str:
    """One finding a line, in the form that editors and terminals turn into links."""
    folder = _from_here(folder)
    lines = [
        f"{printable(os.path.normpath(folder / finding.file))}:{finding.line}: "
        f"{finding.severity}: {finding.message} [{finding.rule}]"
        for finding in report.findings
    ]
    warnings = len(report.findings) - report.errors
    counts = f"{_count(report.errors, 'error')} and {_count(warnings, 'warning')}" if lines else "No findings"
    silenced = f" ({report.silenced} silenced)" if report.silenced else ""
    return "\n".join([*lines, f"{counts} in {_count(report.files, 'file')}{silenced}."])


def as_json(report: Report) -> str:
    return json.dumps({"findings": [asdict(finding) for finding in report.findings]}, indent=2)


def as_sarif(report: Report, folder: Path) -> str:
    folder = _from_here(folder)
    rules = [{"id": rule, "shortDescription": {"text": module.__doc__}} for rule, module in RULES.items()]
    results = [
        {
            "ruleId": finding.rule,
            "level": finding.severity,
            # SARIF reads `[text](target)` in a message as a link.
            "message": {"text": finding.message.replace("[", r"\[").replace("]", r"\]")},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": _uri(folder / finding.file)},
                        "region": {"startLine": finding.line},
                    }
                }
            ],
        }
        for finding in report.findings
    ]
    run = {"tool": {"driver": {"name": "evalstream", "rules": rules}}, "results": results}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _from_here(folder: Path) -> Path:
    """Code scanning finds a file by its path from the checkout, which is where the command runs."""
    folder = folder.resolve()
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def _uri(file: Path) -> str:
    return file.as_uri() if file.is_absolute() else quote(os.fsencode(file.as_posix()))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
