"""The `evalstream` command. A command's code is imported only when it is run, which keeps start-up short."""

import gc
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from evalstream.cli.terminal import plain
from evalstream.errors import BadInput, EvalstreamError, unknown

# Each is the function of its name in the module of its name.
COMMANDS = {
    "demo": "See the whole product on generated traffic.",
    "init": "Write a starter YAML file.",
    "score": "Score recorded conversations, with no server.",
    "run": "Run a test set against the agent.",
    "publish": "Make a version active, if it passes the gate.",
    "serve": "Run the API, the pages and the pipeline.",
    "worker": "Run the pipeline alone, on Kafka and ClickHouse.",
    "send": "Send files of events.",
    "apply": "Make the catalog match a YAML file.",
    "export": "Write the catalog as YAML.",
    "healthcheck": "Check an agent's instructions, skills and tools.",
    "calibrate": "Measure judge checks against people's labels.",
    "sql": "Run an analyst's query.",
    "grafana": "Put the dashboards into a Grafana.",
    "mcp": "Serve the operations over MCP, on stdio.",
    "call": "Call any operation by its name, with JSON.",
}
# Each is made from the operations whose `command` starts with its name.
FROM_OPERATIONS = {
    "failures": "What is failing in production, and why.",
    "runs": "Read and promote runs, and ask Coach.",
    "dashboards": "Manage and read production dashboards.",
    "checks": "Manage the library of checks.",
    "test-sets": "Manage test sets.",
    "cases": "Manage and approve test cases.",
    "batches": "Start, follow and compare batches of scenario runs.",
    "resources": "List agents and workforces.",
    "versions": "List and add versions, and set the publish gate.",
    "conversations": "Erase a conversation.",
    "dead-letters": "List and replay invalid events.",
}


def new_app(**options: Any) -> typer.Typer:
    """Plain help: Rich would take longer to import than the rest of the command."""
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, **options)


def as_command(name: str, function: Callable[..., Any]) -> Any:
    app = new_app()
    app.command(name)(function)
    return typer.main.get_command(app)


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [*COMMANDS, *FROM_OPERATIONS]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, commands in (("Commands", COMMANDS), ("Read and manage", FROM_OPERATIONS)):
            with formatter.section(title):
                formatter.write_dl(list(commands.items()))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        command = self._load(ctx, cmd_name)
        # What was imported lives to the end: spare the collector a walk over it, at exit too.
        gc.freeze()
        return command

    def _load(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in FROM_OPERATIONS:
            return import_module("evalstream.cli.from_operations").command(
                cmd_name, FROM_OPERATIONS[cmd_name]
            )
        if cmd_name not in COMMANDS:
            raise BadInput(
                f"{unknown('command', cmd_name, self.list_commands(ctx))}. See `evalstream --help`."
            )
        found = getattr(import_module(f"evalstream.cli.{cmd_name}"), cmd_name)
        return typer.main.get_group(found) if isinstance(found, typer.Typer) else as_command(cmd_name, found)


def _show_version(asked: bool) -> None:
    if asked:
        print("evalstream", import_module("importlib.metadata").version("evalstream"))
        raise typer.Exit


app = new_app(cls=_Commands, no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find out whether your AI agents are failing in production, why, and whether a change is safe to ship."""


def main(arguments: list[str] | None = None) -> None:
    """A store or server that is away exits with 3: nothing is known, and nothing need be mended here."""
    # Young objects rarely form cycles: collect less often.
    gc.set_threshold(20_000)
    try:
        app(arguments, prog_name="evalstream")
    except EvalstreamError as error:
        print(f"evalstream: {plain(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 3)
