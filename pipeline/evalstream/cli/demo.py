"""`evalstream demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from evalstream.cli.options import log_to_stderr
from evalstream.errors import BadInput
from evalstream.settings import load_settings


def demo(
    once: Annotated[bool, typer.Option("--once", help="Print what is failing, and exit.")] = False,
    port: Annotated[int | None, typer.Option(help="By default 8321, or a free one if that is taken.")] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="Keep the data here. By default it is thrown away.")
    ] = None,
    kafka: Annotated[str | None, typer.Option(help="Go through these brokers.")] = None,
    into: Annotated[
        str | None, typer.Option(help="Start no server: set up and feed the one at this URL.")
    ] = None,
) -> None:
    """Run a shop agent's generated month through the real pipeline, show what is failing, and keep serving."""
    import uvloop

    from evalstream.cli.demo_show import feed_server, own_server
    from evalstream.server.listening import bind

    log_to_stderr()
    with tempfile.TemporaryDirectory(prefix="evalstream-demo-") as scratch:
        # Generated traffic must never reach a real store or topic because a variable happens to be set.
        own = {
            "url": into,
            "kafka": kafka,
            "clickhouse": None,
            "public_url": None,
            "data_dir": data_dir or Path(scratch),
        }
        settings = load_settings(port=port).model_copy(update=own)
        if into:
            return uvloop.run(feed_server(settings, once))
        try:
            bind(settings).close()
        except BadInput:
            settings.port = 0 if port is None else port
        return uvloop.run(own_server(settings, once))
