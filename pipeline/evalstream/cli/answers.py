"""Shows an operation's answer. Most need only the general form: lists as tables, and the rest as lines."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import typer

from evalstream.cli import production, run_output
from evalstream.cli.options import print_json
from evalstream.cli.terminal import plain, table
from evalstream.cli.wording import moment, rate
from evalstream.client.connection import Connection
from evalstream.model.text import dollars
from evalstream.operations import Operation

_SHARES = ("score", "low", "high", "pass_rate", "summary_score")
_ADVICE = ("message", "notes", "warnings", "publish_hint", "why_empty")
_SHOWN: dict[str, Callable[[Any], None]] = {
    "investigate_failures": production.show_investigation,
    "list_performance_dashboard_runs": production.show_runs,
    "get_eval_run": production.show_run,
    "compare_eval_batches": run_output.show_comparison,
    "publish": run_output.show_publication,
    **dict.fromkeys(
        ("get_eval_batch_summary", "poll_eval_batch_result", "cancel_eval_batch"), run_output.show_batch
    ),
    **dict.fromkeys(("ask_coach", "get_coach_proposal", "accept_coach_proposal"), run_output.show_proposal),
}


@dataclass
class Style:
    as_json: bool
    markdown: bool = False
    yes: bool = False


def answer(connection: Connection, op: Operation, arguments: dict[str, Any], style: Style) -> None:
    spends = "estimate_only" in op.request.model_fields and not arguments.get("estimate_only")
    # Work that goes on from a cursor was estimated, and agreed to, when it began.
    if spends and not arguments.get("cursor"):
        _confirm(connection.call(op.name, **arguments, estimate_only=True), style)
    is_local_accept = op.name == "accept_coach_proposal" and not connection.settings.url
    data = connection.call("accept_locally" if is_local_accept else op.name, **arguments)
    if spends and "next_cursor" in data:
        data = _to_the_end(connection, op, arguments, data)
    if style.as_json:
        print_json(data)
    elif style.markdown:
        production.show_markdown(data)
    elif op.name in _SHOWN:
        _SHOWN[op.name](data)
    else:
        show(data, op.columns)
    if op.name == "publish":
        raise typer.Exit(run_output.exit_code_of(data))


def _confirm(estimate: dict[str, Any], style: Style) -> None:
    cost = estimate.get("estimated_cost_usd", estimate["cost_usd"])
    count = estimate.get("total", estimate.get("conversations"))
    print(f"{count:,} to score, for {f'about {dollars(cost)}' if cost else 'nothing'}.", file=sys.stderr)
    if cost and not style.yes and sys.stdin.isatty():
        typer.confirm("Go on?", abort=True, err=True)


def _to_the_end(
    connection: Connection, op: Operation, arguments: dict[str, Any], first: dict[str, Any]
) -> Any:
    """Follows the cursor of work that is done in steps, and adds the steps' counts up."""
    whole = first
    while cursor := whole["next_cursor"]:
        print(f"{whole['rescored']:,} of {whole['total'] or '?'} done (--cursor {cursor})", file=sys.stderr)
        step = connection.call(op.name, **arguments | {"cursor": cursor})
        whole = {k: v + (step[k] or 0) if isinstance(v, int | float) else step[k] for k, v in whole.items()}
    return whole


def show(data: dict[str, Any], columns: tuple[str, ...] = ()) -> None:
    for name, value in data.items():
        if name in _ADVICE or value is None:
            continue
        if value == []:
            if len(data) == 1:
                print(f"{name}: none")
        elif isinstance(value, list) and isinstance(value[0], dict):
            shown = [column for column in columns if column.partition(".")[0] in value[0]] or list(value[0])
            rows = [[_cell(column, row) for column in shown] for row in value]
            table([_header(column) for column in shown], rows, title=name if len(data) > 1 else None)
        else:
            print(plain(f"{name}: {_text(name, value)}"))
    for advice in filter(None, map(data.get, _ADVICE)):
        print(plain(advice if isinstance(advice, str) else "\n".join(advice)))


def _header(column: str) -> str:
    """`check_config.type` is headed `type`, and `attached_to.id` `attached_to`."""
    name, _, inner = column.partition(".")
    return inner if inner == "type" else name


def _cell(column: str, row: dict[str, Any]) -> Any:
    name, _, inner = column.partition(".")
    value = row.get(name)
    if inner and value is not None:
        value = [item[inner] for item in value] if isinstance(value, list) else value.get(inner)
    return value if value is None or type(value) is int else _text(name, value)


def _text(name: str, value: Any) -> str:
    if isinstance(value, dict):
        return (
            rate(value) if "score" in value and "passed" in value else json.dumps(value, ensure_ascii=False)
        )
    if isinstance(value, list):
        return ", ".join(_text(name, item) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.1%}" if name in _SHARES else dollars(value) if name.endswith("usd") else f"{value:g}"
    return moment(value) if name.endswith(("_at", "time", "_seen")) else str(value)
