"""The flags of both `run` and `publish`."""

from pathlib import Path
from typing import Annotated

import typer

from evalstream.settings import MAX_CONCURRENCY

ConfigPath = Annotated[Path, typer.Option(help="The YAML file that names the agent.")]
ResourceId = Annotated[
    str | None, typer.Option("--resource", "-r", help="Needed where the file has several.")
]
Concurrency = Annotated[
    int | None, typer.Option(min=1, max=MAX_CONCURRENCY, help="Runs at a time.  [default: 8]")
]
JunitPath = Annotated[Path | None, typer.Option(help="Write JUnit XML to this file.", dir_okay=False)]
MarkdownPath = Annotated[
    Path | None, typer.Option(help="Write a summary for a pull request to this file.", dir_okay=False)
]
