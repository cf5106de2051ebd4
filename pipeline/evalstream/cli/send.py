"""`evalstream send`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from evalstream.cli.options import CLIENT, KAFKA, AsJson, print_json, with_settings
from evalstream.cli.terminal import plain
from evalstream.errors import BadInput, RetryLater
from evalstream.model.receipt import Receipt
from evalstream.settings import Settings

PATIENCE = 30.0


@with_settings(*CLIENT, *KAFKA)
def send(
    settings: Settings,
    files: Annotated[
        list[Path],
        typer.Argument(help="Events: JSON Lines or an array, gzipped or not. `-` is standard input."),
    ],
    as_json: AsJson = False,
) -> None:
    """Send files of events: to --url if it is set, else to --kafka, else into the data folder.

    Sending an event again does no harm. Exits with 2 if any was rejected.
    """
    from evalstream.client.delivery import BATCH_BYTES, BATCH_EVENTS, delivery
    from evalstream.formats.records import in_batches, read_files

    receipt, unreadable = Receipt(), False
    with delivery(settings, PATIENCE) as deliver:
        for file in files:
            try:
                for batch in in_batches(read_files([file]), BATCH_BYTES, BATCH_EVENTS):
                    causes, warnings = deliver(batch)
                    receipt.add([source for _, source in batch], causes)
                    receipt.warnings = list(dict.fromkeys(receipt.warnings + warnings))[:20]
            except BadInput as error:
                if not str(error).startswith(str(file)):
                    raise
                unreadable = True
                print(plain(str(error)), file=sys.stderr)
            except RetryLater as error:
                raise RetryLater(
                    f"{error} ({receipt.accepted:,} events were accepted; send all again)"
                ) from None
    for line in [f"{error.source}: {error.cause}" for error in receipt.errors] + receipt.warnings:
        print(plain(line), file=sys.stderr)
    if as_json:
        print_json(asdict(receipt))
    else:
        print(f"{receipt.accepted:,} accepted, {receipt.rejected:,} rejected.")
    raise typer.Exit(2 if receipt.rejected or unreadable or not receipt.accepted else 0)
