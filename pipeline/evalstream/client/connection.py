"""Gets a request to the process that can answer it."""

import atexit
import json
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import httpx2
import msgspec

from evalstream.errors import BadInput, EvalstreamError, NotFound, Overloaded, RetryLater, TooLarge
from evalstream.folder import DataFolder
from evalstream.model.base import Invalid
from evalstream.settings import Settings

if TYPE_CHECKING:
    from evalstream.server.passing_host import PassingHost

_ERRORS: dict[int, type[EvalstreamError]] = {
    400: BadInput, 401: BadInput, 403: BadInput, 404: NotFound, 413: TooLarge,
    429: Overloaded, 502: RetryLater, 503: RetryLater, 504: RetryLater,
}  # fmt: skip
# No limit on the answer: a publish gate takes as long as its scenarios.
_TIMEOUT = httpx2.Timeout(60, connect=10, read=None)
_HOLDER_PATIENCE = 60.0


class Connection:
    """To `settings.url` if it is set. Else to the data folder's socket, which it serves itself if nobody does."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._http: httpx2.Client | None = None
        self._host: PassingHost | None = None
        self._private: tempfile.TemporaryDirectory[str] | None = None
        if settings.url:
            token = settings.token or settings.read_token or settings.ingest_token
            self._http = _remote(settings.url, token.get_secret_value().strip() if token else None)
        elif settings.clickhouse:
            # Any number of processes may open a ClickHouse server, so this one's socket is its own.
            self._private = tempfile.TemporaryDirectory()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(abandon_jobs=kind is KeyboardInterrupt)

    def close(self, abandon_jobs: bool = False) -> None:
        atexit.unregister(self.close)
        if self._http:
            self._http.close()
        if self._host:
            self._host.close(abandon_jobs)
        if self._private:
            self._private.cleanup()

    def call(self, name: str, /, **arguments: Any) -> Any:
        """An operation's answer as JSON data. Raises the error that the server raised."""
        return msgspec.json.decode(self.post(f"/api/{name}", encode(arguments)))

    def post(self, path: str, body: bytes, timeout: httpx2.Timeout = _TIMEOUT) -> bytes:
        options: dict[str, Any] = {
            "content": body,
            "headers": {"content-type": "application/json"},
            "timeout": timeout,
        }
        try:
            response = self._http.post(path, **options) if self._http else self._post_locally(path, options)
        except httpx2.TransportError as error:
            where = self._http.base_url.copy_with(userinfo=b"") if self._http else self.settings.data_dir
            raise RetryLater(
                f"no answer from evalstream at {where}: {error or type(error).__name__}"
            ) from None
        if not response.is_success or "json" not in response.headers.get("content-type", ""):
            raise _error(response)
        return response.content

    def _post_locally(self, path: str, options: dict[str, Any]) -> httpx2.Response:
        folder = DataFolder(Path(self._private.name) if self._private else self.settings.data_dir)
        deadline = time.monotonic() + _HOLDER_PATIENCE
        with (
            folder.visit() as address,
            httpx2.Client(transport=httpx2.HTTPTransport(uds=address, verify=False)) as http,
        ):
            while True:
                try:
                    return http.post(f"http://localhost{path}", **options)
                except httpx2.ConnectError:
                    if time.monotonic() > deadline:
                        raise
                if lock := folder.hold():
                    from evalstream.server.passing_host import PassingHost

                    self._host = PassingHost(self.settings, folder, lock)
                    atexit.unregister(self.close)
                    atexit.register(self.close, abandon_jobs=True)
                else:
                    time.sleep(0.05)


def encode(value: Any) -> bytes:
    """JSON, from the objects of SDKs too. Only the standard encoder carries a reply cut inside an emoji."""
    return json.dumps(msgspec.to_builtins(value, enc_hook=_as_data), separators=(",", ":")).encode()


def _as_data(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    return float(value) if isinstance(value, float) else str(value)


def _remote(url: str, token: str | None) -> httpx2.Client:
    if token and not (token.isascii() and token.isprintable()):
        raise BadInput("holds a character that no token has", "EVALSTREAM_TOKEN")
    try:
        if httpx2.URL(url).scheme in ("http", "https"):
            return httpx2.Client(base_url=url, headers={"authorization": f"Bearer {token}"} if token else {})
    except httpx2.InvalidURL:
        pass
    raise BadInput("must look like http://host:8321", "--url or EVALSTREAM_URL")


def _error(response: httpx2.Response) -> EvalstreamError:
    kind = _ERRORS.get(response.status_code, EvalstreamError)
    try:
        body = response.json()
        if body["problems"]:
            return Invalid(*((tuple(place), cause) for place, cause in body["problems"]))
        return kind(body["cause"], body["field"])
    except (ValueError, KeyError, TypeError):
        return kind(f"{response.url.host} answered HTTP {response.status_code}, and not as evalstream does")
