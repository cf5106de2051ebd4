"""`evalstream worker`."""

from typing import Annotated, Literal

import typer

from evalstream.cli.options import KAFKA, log_to_stderr, with_settings
from evalstream.settings import Settings


@with_settings(*KAFKA, "kafka_start", "clickhouse", "host", "port", "token")
def worker(
    settings: Settings,
    role: Annotated[Literal["sample", "judge", "all"], typer.Option(help="The stages to run.")] = "all",
) -> None:
    """Run the pipeline alone, on Kafka and a ClickHouse server. Run as many as needed.

    It serves /metrics and /healthz on --port, or else on a free port that it logs.
    """
    import uvloop

    from evalstream.server import process

    if "port" not in settings.model_fields_set:
        settings.port = 0
    log_to_stderr()
    uvloop.run(process.work(settings, ["sample", "judge"] if role == "all" else [role]))
