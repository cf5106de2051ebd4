"""Reads a folder, applies each rule, and drops the findings that were silenced."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from evalstream.healthcheck.document import Problem
from evalstream.healthcheck.folder import AgentFolder
from evalstream.healthcheck.rules import RULES
from evalstream.healthcheck.wording import printable
from evalstream.model.healthcheck_report import Finding, Report, Rule

if TYPE_CHECKING:
    from evalstream.model.healthcheck import HealthcheckConfig, Ignore
    from evalstream.model.resource import Resource


def check_folder(
    folder: Path,
    config: HealthcheckConfig | None = None,
    tools: Iterable[str] = (),
    instructions: Path | None = None,
) -> Report:
    """`tools` are the ids and aliases of the declared tools. `instructions` overrides the config's."""
    agent = AgentFolder(folder, config, list(tools), instructions)
    ignores = config.ignore if config else []
    findings = []
    silenced = 0
    for rule, module in RULES.items():
        for problem in dict.fromkeys(module.check(agent)):
            file, message = printable(problem.document.path), printable(problem.message)
            finding = Finding(rule, problem.severity, file, problem.line, message)
            if _has_comment(problem, rule) or any(_fits(ignore, finding) for ignore in ignores):
                silenced += 1
            else:
                findings.append(finding)
    findings.sort(key=lambda finding: (finding.file, finding.line))
    return Report(findings, len(agent.documents) + len(agent.mcp_files), silenced)


def folder_of(resource: Resource, source_dir: Path) -> Path:
    return source_dir / (resource.healthcheck.folder if resource.healthcheck else ".")


def check_resource(
    resource: Resource, source_dir: Path, folder: Path | None = None, instructions: Path | None = None
) -> Report:
    """`source_dir` holds the file that declares the resource. The other two override what it says."""
    folder = folder or folder_of(resource, source_dir)
    config = resource.healthcheck
    if not (instructions or (config and config.instructions)) and resource.agent:
        prompt = resource.agent.instructions
        if prompt and (source_dir / prompt).resolve().is_relative_to(folder.resolve()):
            instructions = source_dir / prompt
    tools = [name for tool in resource.all_tools() for name in tool.names]
    return check_folder(folder, config, tools, instructions)


def _has_comment(problem: Problem, rule: Rule) -> bool:
    for line, wants_next in ((problem.line, False), (problem.line - 1, True)):
        comment = problem.document.comments.get(line)
        if comment and bool(comment["next"]) == wants_next and rule in (comment["rules"] or rule):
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
