"""`evalstream calibrate`."""

import asyncio
import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from evalstream.catalog.yaml_file import load_config
from evalstream.cli.terminal import plain, table
from evalstream.errors import BadInput
from evalstream.formats.records import read_files
from evalstream.scoring.judge.calibration import Report, compare, labelled_transcripts
from evalstream.scoring.judge.labels import read_labels
from evalstream.settings import load_settings
from evalstream.stats.agreement import Rate

_LISTED = 5


def calibrate(
    files: Annotated[list[Path], typer.Argument(help="Recorded conversations; - is standard input.")],
    config: Annotated[Path, typer.Option(help="The YAML file with the checks.")],
    labels: Annotated[Path, typer.Option(help="CSV or JSON Lines: conversation_id, check_id, label.")],
    resource: Annotated[str | None, typer.Option(help="Which resource, if the file has several.")] = None,
    check: Annotated[list[str] | None, typer.Option(help="Only this check; may be repeated.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Measure each judge check against people's pass or fail labels."""
    settings, chosen = load_settings(), load_config(config).pick(resource)
    named = [chosen.check(check_id) for check_id in dict.fromkeys(check or ())]
    if wrong := [each.check_id for each in named if not each.is_judged]:
        raise BadInput(f"{wrong[0]!r} is not an llm_judge check", "--check")
    if not (judged := named or [each for each in chosen.checks if each.is_judged]):
        raise BadInput(f"{config}: {chosen.resource_id!r} has no llm_judge check to calibrate")
    given = read_labels(labels, judged, chosen.checks)
    transcripts, problems = labelled_transcripts(read_files(files), chosen, given)
    for problem in problems:
        typer.echo(plain(problem), err=True)
    if not transcripts:
        cause = f"no labelled conversation, such as {next(iter(given))!r}, is among the recordings"
        raise BadInput(f"{labels}: {cause} of the {chosen.resource_type} {chosen.resource_id!r}")
    report = asyncio.run(compare(transcripts, judged, given, settings))
    if as_json:
        typer.echo(json.dumps(asdict(report), indent=2))
    else:
        _show(report)
    raise typer.Exit(2 if problems else 3 if any(each.infra for each in report.checks) else 0)


def _show(report: Report) -> None:
    rates = [
        (
            c.check_id,
            c.labelled,
            *map(_rate, (c.agreement, c.false_passes, c.false_fails)),
            c.suspect,
            c.infra,
        )
        for c in report.checks
    ]
    table(["Check", "Labels", "Agreement", "False passes", "False fails", "SUSPECT", "INFRA"], rates)
    typer.echo(
        "\nFalse passes are out of what people failed, and false fails out of what they passed.\n"
        "Ranges are 95% intervals. SUSPECT and INFRA are in no rate.\n"
    )
    if disagreements := [
        (c.check_id, d.conversation_id, d.label, d.verdict, ", ".join(map(str, d.cited_messages)), d.reason)
        for c in report.checks
        for d in c.disagreements
    ]:
        table(
            ["Check", "Conversation", "Label", "Judge", "Messages", "Reason"], disagreements, "Disagreements"
        )
        typer.echo()
    broken = Counter(case.reason for c in report.checks for case in c.undecided if case.verdict == "INFRA")
    lines = [f"INFRA ({count:,}): {reason}" for reason, count in broken.most_common(_LISTED)]
    if missing := report.not_found:
        some = ", ".join(missing[:_LISTED]) + (", …" if len(missing) > _LISTED else "")
        lines.append(f"Labelled but not among the recordings ({len(missing):,}): {some}")
    lines.append(f"Conversations: {report.conversations:,}. Cost: ${report.cost_usd:,.4f}.")
    typer.echo(plain("\n".join(lines)))


def _rate(rate: Rate) -> str:
    if rate.rate is None:
        return "-"
    return f"{rate.count:,}/{rate.total:,} = {rate.rate:.0%} ({rate.low:.0%} to {rate.high:.0%})"
