"""A Grafana that the user already has. Only calls by uid are made, since those by id are gone from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

from grafana_api.grafana_api import GrafanaClientError, GrafanaException
from grafana_api.grafana_face import GrafanaFace

from evalstream.errors import BadInput, RetryLater, unknown
from evalstream.grafana.parts import PLUGINS, Json

FOLDER = "evalstream"
_HINTS = {
    401: "; set GRAFANA_TOKEN to a service account's token",
    403: "; the account needs the Editor role",
    404: "; check the URL, with any sub-path",
}


class Grafana:
    def __init__(self, url: str, token: str | None) -> None:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
        except ValueError:
            raise BadInput("must look like https://grafana.example.com", "GRAFANA_URL") from None
        login = (unquote(parts.username or ""), unquote(parts.password)) if parts.password else None
        token = (token or "").strip()
        if not (login or token) or not (token.isascii() and token.isprintable()):
            raise BadInput(
                "set it to a service account's token, or put user:password@ in the URL", "GRAFANA_TOKEN"
            )
        host, path = parts.netloc.rpartition("@")[2], parts.path.rstrip("/") + "/"
        self.origin = f"{parts.scheme}://{host}"
        self._client = GrafanaFace(login or token, host, None, path[1:], parts.scheme, timeout=30)
        # After a redirect a POST becomes a GET, and nothing would be saved.
        self._client.api.s.max_redirects = 0

    def close(self) -> None:
        self._client.api.s.close()

    def source(self, kind: str, name: str | None) -> str | None:
        """The uid of the named data source, or else of ours or the only one of its kind. None if there is none."""
        with self._explained("list data sources"):
            listed = self._client.datasource.list_datasources()
            uids: dict[str, str] = {
                each["name"]: each["uid"] for each in listed if each["type"] == PLUGINS[kind]
            }
        flag, ours = f"--{kind}-source", f"evalstream-{kind}"
        if name and name not in uids:
            raise BadInput(unknown(f"{kind} data source", name, uids), flag)
        if name:
            return uids[name]
        if len(uids) > 1 and ours not in uids.values():
            raise BadInput(f"choose one of {', '.join(map(repr, uids))}", flag)
        return ours if ours in uids.values() else next(iter(uids.values()), None)

    def make_folder(self) -> None:
        with self._explained("make the folder"):
            try:
                self._client.folder.get_folder(FOLDER)
            except GrafanaClientError:
                self._client.folder.create_folder(FOLDER, FOLDER)

    def save(self, dashboard: Json) -> str:
        """Replaces any earlier copy, and returns its address."""
        body = {
            "dashboard": dashboard,
            "folderUid": FOLDER,
            "overwrite": True,
            "message": "evalstream grafana push",
        }
        with self._explained(f"save {dashboard['title']!r}"):
            return f"{self.origin}{self._client.dashboard.update_dashboard(body)['url']}"

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        start = f"could not {doing} at {self.origin}"
        try:
            yield
        except GrafanaException as error:
            said = error.response.get("message", "") if isinstance(error.response, dict) else ""
            kind = BadInput if isinstance(error, GrafanaClientError) else RetryLater
            status = f"HTTP {error.status_code} {said}".strip()
            raise kind(f"{start}: {status}{_HINTS.get(error.status_code, '')}") from None
        except (ValueError, KeyError, TypeError):
            raise BadInput(f"{start}: it does not answer as Grafana's API does; check the URL") from None
        except OSError as error:
            # The errors of `requests` are OSErrors, and only that of a redirect has a response.
            if getattr(error, "response", None) is not None:
                raise BadInput(f"{start}: it redirects; give the address that it leads to") from None
            raise RetryLater(f"{start}: {error}") from None
