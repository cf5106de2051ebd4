"""`evalstream grafana`."""

import json
import os
import re
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from evalstream.cli.main import new_app
from evalstream.cli.terminal import plain
from evalstream.errors import BadInput
from evalstream.grafana import Site, dashboards

grafana = new_app(
    name="grafana", no_args_is_help=True, help="Put evalstream's three dashboards into a Grafana."
)

Database = Annotated[str, typer.Option(help="evalstream's database in ClickHouse.")]
PublicUrl = Annotated[
    str | None,
    typer.Option(
        envvar="EVALSTREAM_PUBLIC_URL",
        help="evalstream's address, for links to runs. By default Prometheus is asked for it.",
    ),
]
Source = Annotated[
    str | None, typer.Option(help="The data source's name, if Grafana has several of its kind.")
]
_WITHOUT = {
    "clickhouse": "Grafana has no ClickHouse data source, so only the pipeline's metrics will show.",
    "prometheus": "Grafana has no Prometheus data source, so the pipeline's metrics will not show,"
    " and links to runs need --public-url.",
}


@grafana.command()
def push(
    url: Annotated[str, typer.Argument(envvar="GRAFANA_URL", help="Grafana's address.")],
    clickhouse_source: Source = None,
    prometheus_source: Source = None,
    database: Database = Site.database,
    public_url: PublicUrl = None,
) -> None:
    """Create or replace the dashboards, in the folder `evalstream`. GRAFANA_TOKEN is a service account's token."""
    from evalstream.grafana.remote import Grafana

    site = _site(database, public_url)
    with closing(Grafana(url, os.environ.get("GRAFANA_TOKEN"))) as remote:
        for kind, name in (("clickhouse", clickhouse_source), ("prometheus", prometheus_source)):
            if uid := remote.source(kind, name):
                site.sources[kind] = uid
            else:
                print(_WITHOUT[kind], file=sys.stderr)
        remote.make_folder()
        for dashboard in dashboards(site):
            print(plain(f"{dashboard['title']}: {remote.save(dashboard)}"))


@grafana.command()
def export(
    folder: Annotated[Path, typer.Argument(help="Where to write them.")],
    database: Database = Site.database,
    public_url: PublicUrl = None,
) -> None:
    """Write the dashboards as JSON files, for provisioning or for import by hand."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for dashboard in dashboards(_site(database, public_url)):
            path = folder / f"{dashboard['uid']}.json"
            path.write_text(json.dumps(dashboard, indent=1) + "\n")
            print(plain(str(path)))
    except OSError as error:
        raise BadInput(f"cannot write {error.filename}: {error.strerror}") from None


def _site(database: str, url: str | None) -> Site:
    if not re.fullmatch(r"\w+", database, re.ASCII):
        raise BadInput("may hold only letters, digits and underscores", "--database")
    if url and not re.match(r"https?://\S+$", url):
        raise BadInput("must look like https://evalstream.example.com", "--public-url")
    return Site(database, url and url.rstrip("/"))
