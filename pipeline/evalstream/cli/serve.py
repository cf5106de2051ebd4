"""`evalstream serve`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstream.cli.options import KAFKA, log_to_stderr, with_settings
from evalstream.settings import Settings

if TYPE_CHECKING:
    from evalstream.runtime import Runtime

log = logging.getLogger(__name__)


@with_settings("data_dir", "host", "port", "token", "public_url", "clickhouse", *KAFKA, "kafka_start")
def serve(
    settings: Settings,
    config: Annotated[
        Path | None, typer.Option(help="A YAML file, applied if it has changed since last time.")
    ] = None,
) -> None:
    """Run the API, the pages, MCP and /metrics. Unless Kafka and a ClickHouse server are both set, the pipeline too."""
    import uvloop

    from evalstream.operations import OPERATIONS
    from evalstream.server import process

    async def prepare(runtime: "Runtime") -> None:
        if config:
            applied = await OPERATIONS["apply_file"].run(runtime, {"path": config, "only_if_changed": True})
            if applied.changes:
                log.info("Applied %s: %d changes.", config, len(applied.changes))
            for note in applied.notes:
                log.info("%s", note)

    async def announce(runtime: "Runtime") -> None:
        log.info("Serving %s", runtime.urls.base)
        if not runtime.catalog.entries(max_age=60):
            log.info("There is no resource yet, so nothing is scored: run `evalstream init`, then `apply`.")

    log_to_stderr()
    uvloop.run(process.serve(settings, prepare, announce))
