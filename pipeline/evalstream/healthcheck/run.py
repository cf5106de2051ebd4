"""Reads a folder, applies each rule, and drops the findings that were silenced."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from evalstream.healthcheck.document import Problem
from evalstream.healthcheck.folder import AgentFolder
from evalstream.healthcheck.rules import RULES
from evalstream.healthcheck.wording import printable
from evalstream.model.healthcheck import Finding, HealthcheckConfig, Ignore, Rule

_COMMENT = re.compile(r"evalstream-ignore(?P<next>-next-line)?(?![\w-]*\w)(?::? (?P<rules>[a-z][a-z, -]*))?")


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    files: int
    silenced: int

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)


def check_folder(
    folder: Path,
    config: HealthcheckConfig | None = None,
    tools: Iterable[str] = (),
    instructions: Path | None = None,
) -> Report:
    """`tools` are the ids and aliases of the declared tools. `instructions` overrides the config's."""
    config = config or HealthcheckConfig()
    agent = AgentFolder(folder, config, list(tools), instructions)
    findings = []
    silenced = 0
    for rule, module in RULES.items():
        for problem in dict.fromkeys(module.check(agent)):
            finding = Finding(
                rule=rule,
                severity=problem.severity,
                file=printable(problem.document.path),
                line=problem.line,
                message=printable(problem.message),
            )
            if _has_comment(problem, rule) or any(_fits(ignore, finding) for ignore in config.ignore):
                silenced += 1
            else:
                findings.append(finding)
    findings.sort(key=lambda finding: (finding.file, finding.line))
    return Report(findings, len(agent.documents) + len(agent.mcp_files), silenced)


def _has_comment(problem: Problem, rule: Rule) -> bool:
    for line, wants_next in ((problem.line, False), (problem.line - 1, True)):
        text = problem.document.comments.get(line, "")
        for comment in _COMMENT.finditer(text):
            if bool(comment["next"]) == wants_next and rule in (comment["rules"] or rule):
                return True
    return False


def _fits(ignore: Ignore, finding: Finding) -> bool:
    pattern = (ignore.file or "*").removeprefix("./").removeprefix("**/").rstrip("/")
    starts = ("", "*/") if (ignore.file or "").startswith("**/") else ("",)
    return (
        ignore.rule in (None, finding.rule)
        and (ignore.contains or "") in finding.message
        and any(fnmatchcase(finding.file + "/", f"{start}{pattern}/*") for start in starts)
    )
