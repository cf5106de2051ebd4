"""The Python client. `typed.pyi`, which is generated, gives each operation's arguments and answer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from evalstream.client.connection import Connection, encode
from evalstream.errors import unknown
from evalstream.operations import PUBLIC
from evalstream.settings import load_settings


class Client:
    """Each operation is a method: `Client().list_eval_checks(resource_id="support").checks`."""

    def __init__(
        self, url: str | None = None, token: str | None = None, data_dir: str | Path | None = None
    ) -> None:
        self._connection = Connection(load_settings(url=url, token=token, data_dir=data_dir))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def __dir__(self) -> list[str]:
        return ["close", *PUBLIC]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in PUBLIC:
            raise AttributeError(unknown("operation", name, dir(self)))
        op = PUBLIC[name]

        def method(**arguments: Any) -> Any:
            return op.answer.validate_json(self._connection.post(f"/api/{name}", encode(arguments)))

        method.__name__, method.__qualname__, method.__doc__ = name, f"Client.{name}", op.description
        return method
