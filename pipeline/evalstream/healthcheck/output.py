"""A report as text, JSON or SARIF."""

import json
import posixpath
from urllib.parse import quote

from evalstream.healthcheck.rules import RULES
from evalstream.healthcheck.run import Report


def as_text(report: Report, folder: str) -> str:
    """One finding a line, in the form that editors and terminals turn into links."""
    lines = [
        f"{_from_here(folder, finding.file)}:{finding.line}: {finding.severity}: {finding.message} [{finding.rule}]"
        for finding in report.findings
    ]
    warnings = len(report.findings) - report.errors
    counts = f"{_count(report.errors, 'error')} and {_count(warnings, 'warning')}" if lines else "No findings"
    silenced = f" ({report.silenced} silenced)" if report.silenced else ""
    return "\n".join([*lines, f"{counts} in {_count(report.files, 'file')}{silenced}."])


def as_json(report: Report, folder: str) -> str:
    return json.dumps({"findings": [finding.model_dump() for finding in report.findings]}, indent=2)


def as_sarif(report: Report, folder: str) -> str:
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
                        "artifactLocation": {"uri": quote(_from_here(folder, finding.file))},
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


def _from_here(folder: str, file: str) -> str:
    return posixpath.normpath(posixpath.join(folder, file))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
