"""The flags that are settings, and the output that every command shares."""

import functools
import inspect
import json
import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from evalstream.cli.terminal import plain
from evalstream.settings import DEFAULT_PORT, load_settings

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_FLAGS: dict[str, tuple[type, str]] = {
    "url": (str, "A server to call, in place of the data folder."),
    "token": (str, "The server's token. EVALSTREAM_TOKEN keeps it out of the process list."),
    "data_dir": (Path, "The embedded store's folder.  [default: .evalstream]"),
    "clickhouse": (str, "A ClickHouse server's URL, in place of the embedded store."),
    "kafka": (str, "Brokers, such as host:9092."),
    "kafka_topic": (str, "[default: conversation-completed]"),
    "kafka_start": (str, "Where a new group starts: earliest or latest.  [default: earliest]"),
    "host": (str, "Anything but loopback needs a token.  [default: 127.0.0.1]"),
    "port": (int, f"0 takes a free one.  [default: {DEFAULT_PORT}]"),
    "public_url": (str, "Where people reach this server, for the links that it hands out."),
}
CLIENT = ("url", "token", "data_dir", "clickhouse")
KAFKA = ("kafka", "kafka_topic")


def option(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def set_parameters(function: Any, parameters: Iterable[inspect.Parameter]) -> None:
    """Typer reads a command's options from its signature."""
    function.__signature__ = inspect.Signature(list(parameters))
    function.__annotations__ = {name: p.annotation for name, p in function.__signature__.parameters.items()}


def with_settings(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command those flags, and hands it the settings as its first argument."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            # These log each failed try, which evalstream reports once.
            logging.getLogger("clickhouse_connect").setLevel(logging.ERROR)
            logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)
            command(load_settings(**{name: values.pop(name) for name in names}), **values)

        own = list(inspect.signature(command).parameters.values())[1:]
        flags = [option(n, Annotated[_FLAGS[n][0] | None, typer.Option(help=_FLAGS[n][1])]) for n in names]
        set_parameters(run, own + flags)
        return run

    return decorate


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return plain(super().format(record))


def log_to_stderr() -> None:
    """For commands that keep running. Libraries are heard from only when something is wrong."""
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("evalstream").setLevel(logging.INFO)
