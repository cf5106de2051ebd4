"""What only a command on the same machine may ask. These are not on the network, in OpenAPI or in MCP."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evalstream.catalog.apply import Applied, changed_since_applied
from evalstream.catalog.yaml_file import ConfigFile, load_config
from evalstream.errors import BadInput
from evalstream.model.base import Invalid, Strict
from evalstream.model.checks import PythonCheck
from evalstream.operations.definition import operation
from evalstream.operations.resources import Applying, apply_and_erase
from evalstream.runtime import Runtime
from evalstream.scoring.python import load_check


class ApplyFile(Applying):
    path: Path
    only_if_changed: bool = False


@operation("local", None)
def apply_file(runtime: Runtime, request: ApplyFile) -> Applied:
    """Apply a YAML file on this machine, with the code and agents that it names."""
    file = load_config(request.path)
    with file.located():
        load_checks(file)
        if request.only_if_changed:
            return apply_and_erase(runtime, changed_since_applied(runtime.catalog, file), file, Applying())
        return apply_and_erase(runtime, file.config, file, request)


def load_checks(file: ConfigFile) -> None:
    """A function that cannot be loaded is refused now, and not found out from a dashboard full of INFRA."""
    for number, resource in enumerate(file.config.resources):
        for index, check in enumerate(resource.checks):
            try:
                if isinstance(check.check_config, PythonCheck):
                    load_check(check.check_config, file.folder)
            except BadInput as error:
                place = ("resources", number, "checks", index, "check_config", "function")
                raise Invalid((place, error.message)) from None


class RunSql(Strict):
    query: str
    format: Literal["JSONCompactEachRowWithNames", "JSONEachRow", "CSVWithNames", "Parquet"]


@dataclass
class SqlOutput:
    base64: str


@operation("local", None)
def run_sql(runtime: Runtime, request: RunSql) -> SqlOutput:
    """Run an analyst's query."""
    return SqlOutput(b64encode(runtime.db.read_only(request.query, request.format)).decode())
