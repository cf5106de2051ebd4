"""The connection to ClickHouse: the embedded engine or a server, behind one client API."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit
from uuid import uuid4

import msgspec

from evalstream.errors import BadInput, EvalstreamError, RetryLater
from evalstream.metrics import STORE_ERRORS
from evalstream.settings import Settings
from evalstream.store.room import Room

if TYPE_CHECKING:
    from clickhouse_connect.driver import Client

_EMBEDDED_CONFIG = Path(__file__).with_name("embedded.xml")
_SETTINGS = {
    # An insert must be on disk when it returns: offsets are committed and requests answered on its word.
    "async_insert": 0,
    "max_partitions_per_insert_block": 0,
    "max_query_size": 16 * 2**20,
    "date_time_input_format": "basic",
    "input_format_parallel_parsing": 0,
    "input_format_json_read_objects_as_strings": 1,
}
# Handing one block from thread to thread costs more than it saves.
_ONE_THREAD = {"max_threads": 1, "max_insert_threads": 1}
_ACCESS_DENIED = {192, 193, 194, 497, 516}
# The engine cannot parse a value, or the table will not have it. Trying the same rows again cannot help.
_BAD_ROW = {6, 25, 26, 27, 38, 41, 69, 72, 117, 130, 131, 306, 407, 469, 691}
_encode_lines = msgspec.json.Encoder().encode_lines


class Unstorable(EvalstreamError):
    """Find the row that the store refuses, and store the others."""


class Database:
    """May be shared by threads. Every fault of the store itself is raised as `RetryLater`."""

    def __init__(self, settings: Settings) -> None:
        self.embedded = settings.clickhouse is None
        self._idle: list[Client] = []
        self._options: dict[str, Any]
        self._room: Room | None = None
        if settings.clickhouse is None:
            self.name = "evalstream"
            folder = settings.data_dir.resolve() / "clickhouse"
            if "?" in str(folder):
                raise BadInput("the embedded store cannot open a path that holds `?`", "--data-dir")
            self._options = {"interface": "chdb", "path": str(folder)}
            self._options["chdb_options"] = {"config-file": str(_EMBEDDED_CONFIG)}
            self._room = Room(folder, self._command)
            return
        url = urlsplit(settings.clickhouse.get_secret_value())
        self.name = unquote(url.path.strip("/")) or "evalstream"
        if url.scheme not in ("http", "https") or not url.hostname or not re.fullmatch(r"\w+", self.name):
            raise BadInput(
                "must look like http://user:password@host:8123/database",
                "--clickhouse or EVALSTREAM_CLICKHOUSE",
            )
        self._options = {
            "dsn": url._replace(path="").geturl(),
            "interface": url.scheme,
            "connect_timeout": 5,
            "send_receive_timeout": 120,
            "autogenerate_session_id": False,
            "form_encode_query_params": True,
        }

    def query(self, sql: str, /, **parameters: Any) -> Sequence[Sequence[Any]]:
        with self._client() as client:
            return client.query(sql, parameters).result_rows

    def command(self, sql: str, /, **parameters: Any) -> None:
        with self._writing():
            self._command(sql, **parameters)

    def insert(self, table: str, columns: str, rows: Sequence[Sequence[Any]], token: str = "") -> None:
        """Of the inserts that share a `token`, only the first takes effect."""
        if not rows:
            return
        # Replicated tables drop a block that equals a recent one, which would lose a repeated tally.
        settings = {"insert_deduplication_token": token or uuid4().hex, **_ONE_THREAD}
        with self._writing(), self._client() as client:
            try:
                client.raw_insert(table, columns.split(), _encode_lines(rows), settings, "JSONCompactEachRow")
            except Exception as error:
                if getattr(error, "code", None) in _BAD_ROW:
                    raise Unstorable(f"ClickHouse refuses a row of {table}: {_cause(error)}") from None
                raise

    def delete(self, table: str, where: str, /, **parameters: Any) -> None:
        """Rewrites the table without those rows, if it has any, and waits for it."""
        if self.query(f"SELECT 1 FROM {table} WHERE {where} LIMIT 1", **parameters):
            self.command(
                f"ALTER TABLE {table} DELETE WHERE {where} SETTINGS mutations_sync = 1", **parameters
            )
            if self.embedded:
                # A command may end before the engine clears the old files away. Any drop has it do so now.
                self.command(f"ALTER TABLE {table} DROP PARTITION ID '0'")

    def read_only(self, sql: str, output_format: str) -> bytes:
        """An analyst's own query. It can read this machine's files, so it must never come from the network."""
        from clickhouse_connect.driver.exceptions import DatabaseError, OperationalError

        with _as_retry(), self._connect(self.name, {"readonly": 1}) as client:
            try:
                return client.raw_query(sql.strip().rstrip(";"), fmt=output_format)
            except OperationalError:
                raise
            except DatabaseError as error:
                raise BadInput(_cause(error)) from None

    def create(self) -> None:
        with self._writing(), _as_retry(), self._connect(None, {}) as client:
            if not client.command(f"EXISTS DATABASE {self.name}"):
                client.command(f"CREATE DATABASE IF NOT EXISTS {self.name}")
            # The embedded engine shuts down with its last connection.
            self._idle.append(self._connect(self.name, _SETTINGS))
        if self._room:
            self._room.start()

    def close(self) -> None:
        if self._room:
            self._room.close()
        while self._idle:
            self._idle.pop().close()

    def _command(self, sql: str, /, **parameters: Any) -> None:
        with self._client() as client:
            client.command(sql, parameters)

    def _writing(self) -> AbstractContextManager[None]:
        return self._room.writing() if self._room else nullcontext()

    @contextmanager
    def _client(self) -> Iterator["Client"]:
        with _as_retry():
            try:
                client = self._idle.pop()
            except IndexError:
                client = self._connect(self.name, _SETTINGS)
            try:
                yield client
            finally:
                self._idle.append(client)

    def _connect(self, database: str | None, settings: dict[str, Any]) -> "Client":
        from clickhouse_connect import get_client

        return get_client(database=database or "default", settings=settings, **self._options)


@contextmanager
def _as_retry() -> Iterator[None]:
    from clickhouse_connect.driver.exceptions import Error, StreamFailureError
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (Error, StreamFailureError, HTTPError, OSError) as error:
        STORE_ERRORS.inc()
        denied = getattr(error, "code", None) in _ACCESS_DENIED
        hint = "; check the user and password in EVALSTREAM_CLICKHOUSE" if denied else ""
        raise RetryLater(f"ClickHouse failed: {_cause(error)}{hint}") from None


def _cause(error: Exception) -> str:
    """Without the password, and without the request's settings, which would bury the cause."""
    return re.sub(r"(?<=://)[^/@\s]+@|with url: /\S* ", "", " ".join(str(error).split()))[:600]


def stamp(micros: int) -> str:
    """A moment as an insert writes it. Versions of ClickHouse disagree on what a bare number means."""
    return f"{micros // 1_000_000}.{micros % 1_000_000:06d}"


def at(micros: int) -> str:
    """A moment as SQL."""
    return f"fromUnixTimestamp64Micro(toInt64({micros:d}), 'UTC')"


def numbers(values: Iterable[int]) -> str:
    """The right side of an `IN`."""
    return f"({', '.join(f'{value:d}' for value in values) or 'NULL'})"
