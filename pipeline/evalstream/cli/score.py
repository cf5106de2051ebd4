"""`evalstream score`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from evalstream.catalog.yaml_file import load_config
from evalstream.cli.score_files import FileScorer
from evalstream.cli.score_output import Output
from evalstream.cli.score_summary import Summary
from evalstream.errors import BadInput
from evalstream.model.run import exit_code
from evalstream.sensitive import Masker
from evalstream.settings import load_settings


def score(
    files: Annotated[
        list[Path],
        typer.Argument(help="Events: JSON Lines or an array, gzipped or not; - is standard input."),
    ],
    config: Annotated[Path, typer.Option(help="The YAML file that holds the checks.")] = Path("evals.yaml"),
    as_json: Annotated[bool, typer.Option("--json", help="Print one run a line, in input order.")] = False,
    resource: Annotated[str | None, typer.Option(help="The resource of events that name none.")] = None,
    examples: Annotated[int, typer.Option(min=0, help="How many failures to show for each check.")] = 3,
) -> None:
    """Score recorded conversations with all of their resource's checks. No server, no store.

    Exits with 0 if all passed, 1 if one failed, 2 on bad input, and 3 if SUSPECT or INFRA leaves it open.
    """
    settings, loaded = load_settings(), load_config(config)
    usual = loaded.pick(resource) if resource or len(loaded.config.resources) == 1 else None
    masker = Masker(settings.mask)
    summary = None if as_json else Summary(examples)
    # What a Python check prints must not land among the runs.
    with Output(files, summary, masker) as output, redirect_stdout(sys.stderr):
        scorer = FileScorer(loaded, usual, masker, output)
        if scorer.needs_judge:
            # Imported here, since the model clients cost start-up time.
            from evalstream.cli.score_judged import score_judged

            score_judged(scorer, files, settings, output)
        else:
            for batch in scorer.read(files):
                for scored in scorer.score(batch):
                    output.add(scored.run)
    if summary:
        summary.show()
    output.conclude(with_cost=scorer.needs_judge and bool(output.verdicts))
    if output.errors:
        raise typer.Exit(2)
    if not output.verdicts:
        raise BadInput(f"there are no events in {', '.join(map(str, files))}")
    raise typer.Exit(exit_code(output.verdicts))
