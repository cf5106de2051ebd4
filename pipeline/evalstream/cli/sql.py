"""`evalstream sql`."""

import csv
import json
import re
import sys
from base64 import b64decode
from contextlib import nullcontext
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from evalstream.cli.options import AsJson, with_settings
from evalstream.cli.terminal import plain, table
from evalstream.errors import BadInput
from evalstream.settings import Settings

Format = Literal["table", "csv", "json", "parquet"]
_ROWS = "JSONCompactEachRowWithNames"
_ASKED_FOR = {"table": _ROWS, "csv": _ROWS, "json": "JSONEachRow", "parquet": "Parquet"}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PIECES = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|--[^\r\n]*|/\*.*?\*/|.""", re.DOTALL)
_OWN_FORMAT = re.compile(r"\sFORMAT\s+(CSV|TSV|TabSep|JSON|Pretty|Parquet|Vertical)\w*\s*$", re.IGNORECASE)
_MAX_TABLE_ROWS = 1000


@with_settings("data_dir", "clickhouse")
def sql(
    settings: Settings,
    query: Annotated[
        str,
        typer.Argument(
            help="ClickHouse SQL, over runs, check_results, conversations and spend. `-` reads it from standard input."
        ),
    ],
    format: Annotated[
        Format | None, typer.Option(help="By default a table, or what --output ends in.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a read-only query on the data folder or on a ClickHouse server. It never goes through EVALSTREAM_URL."""
    by_ending = (
        {".parquet": "parquet", ".json": "json", ".jsonl": "json"}.get(output.suffix, "csv")
        if output
        else "table"
    )
    chosen = "json" if as_json else format or by_ending
    if (chosen == "parquet" and not output and sys.stdout.isatty()) or (chosen == "table" and output):
        raise BadInput("Parquet needs --output or a pipe, and a table goes only to standard output")
    if query == "-":
        try:
            query = sys.stdin.buffer.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise BadInput("is not UTF-8; save the file as UTF-8", "QUERY") from None
    data = _run(settings, _one_statement(query), _ASKED_FOR[chosen])
    if chosen == "table":
        names, *rows = _rows(data)
        table(names, rows[:_MAX_TABLE_ROWS])
        if len(rows) > _MAX_TABLE_ROWS:
            print(
                f"The first {_MAX_TABLE_ROWS:,} of {len(rows):,} rows; --format csv gives all.",
                file=sys.stderr,
            )
        return
    if chosen == "csv":
        data = _as_csv(_rows(data))
    if not output and sys.stdout.isatty():
        data = plain(data.decode(errors="replace")).encode()
    try:
        with output.open("wb") if output else nullcontext(sys.stdout.buffer) as file:
            file.write(data)
    except OSError as error:
        raise BadInput(f"cannot write {output or 'the rows'}: {error.strerror}") from None


def _one_statement(query: str) -> str:
    """Without its comments and its last `;`, since the format is added at the end."""
    statements = [""]
    for piece in _PIECES.findall(query):
        if piece == ";":
            statements.append("")
        else:
            statements[-1] += " " if piece.startswith(("--", "/*")) else piece
    found = [statement for statement in statements if statement.strip()]
    if len(found) != 1:
        raise BadInput(f"give one statement, not {len(found)}", "QUERY")
    if _OWN_FORMAT.search(found[0]):
        raise BadInput("leave FORMAT out, and use --format", "QUERY")
    return found[0]


def _run(settings: Settings, query: str, output_format: str) -> bytes:
    if settings.clickhouse:
        from evalstream.store.database import Database

        # Directly: opening the store as other commands do would migrate it, which an analyst may not.
        return Database(settings).read_only(query, output_format)
    from evalstream.client.connection import Connection

    if settings.url and "data_dir" not in settings.model_fields_set:
        raise BadInput(
            "SQL is not served over the network: give --data-dir on the server's machine, or --clickhouse"
        )
    # A new, empty store would answer every count with 0.
    if not (settings.data_dir / "clickhouse").is_dir():
        raise BadInput(f"there is no store in {settings.data_dir}", "--data-dir")
    with Connection(settings.model_copy(update={"url": None})) as connection:
        return b64decode(connection.call("run_sql", query=query, format=output_format)["base64"])


def _rows(data: bytes) -> list[list[Any]]:
    return [json.loads(line.decode(errors="replace")) for line in data.splitlines()] or [[]]


def _as_csv(rows: list[list[Any]]) -> bytes:
    def cell(value: Any) -> Any:
        if isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False)
        # A spreadsheet would run a conversation's words as a formula.
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue().encode()
