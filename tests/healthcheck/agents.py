"""Builds an agent's folder from texts. A line that should have a finding ends in «error» or «warning»."""

import re

from evalstream.healthcheck import check_folder

MARK = re.compile(r" ?«(error|warning)»")


def write(folder, files):
    for path, text in files.items():
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(MARK.sub("", text).encode())
    return folder


def marks(files):
    return sorted(
        (path, number, severity)
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        for severity in MARK.findall(line)
    )


def places(findings):
    return sorted((finding.file, finding.line, finding.severity) for finding in findings)


def assert_finds(folder, rule, files, **options):
    """The marked lines and no others have findings, and all are of this rule. Returns the messages."""
    findings = check_folder(write(folder, files), **options).findings
    assert places(findings) == marks(files), [finding.message for finding in findings]
    assert {finding.rule for finding in findings} <= {rule}
    return [finding.message for finding in findings]


def skill(name, description, body=""):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}"
