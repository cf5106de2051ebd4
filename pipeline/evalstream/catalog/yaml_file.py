"""An evalstream YAML file: read, checked, and with every error at its line."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from evalstream.catalog.rules import validate_checks
from evalstream.catalog.yaml_text import MAX_BYTES, Document, dump
from evalstream.errors import BadInput, NotFound, unknown
from evalstream.model.base import Invalid, parse, spell
from evalstream.model.resource import Config, Resource


class ConfigFile:
    """`folder` is where the file's code and instructions are; text that came in a request has none."""

    def __init__(self, text: str | bytes, name: str, folder: Path | None = None) -> None:
        self.name = name
        self.folder = folder
        self._document = Document(text, name)
        if not isinstance(self._document.data, dict):
            raise BadInput(
                f"{name}:1: expected `resources:` and a list of them; `evalstream init` writes an example"
            )
        with self.located():
            self.config = parse(Config, self._document.data)

    @contextmanager
    def located(self) -> Iterator[None]:
        """Adds the file and line to problems at places in this file."""
        try:
            yield
        except Invalid as error:
            lines = (
                f"{self.name}:{self._document.line_of(p)}: {spell(p)}: {cause}" for p, cause in error.problems
            )
            raise BadInput("\n".join(lines)) from None

    def digest(self, resource: Resource) -> str:
        return sha256(f"{self.folder}{resource.model_dump_json(exclude_unset=True)}".encode()).hexdigest()

    def pick(self, resource_id: str | None) -> Resource:
        """The named resource, or the only one."""
        resources = self.config.resources
        found = [resource for resource in resources if resource_id in (None, resource.resource_id)]
        if len(found) == 1:
            return found[0]
        names = [resource.resource_id for resource in resources]
        if resource_id and not found:
            raise NotFound(f"{self.name}: {unknown('resource', resource_id, names)}")
        raise BadInput(
            f"{self.name} has {len(found)} resources; name one with --resource: {', '.join(names[:20])}"
        )


def load_config(path: Path) -> ConfigFile:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    loaded = ConfigFile(text, str(path), path.resolve().parent)
    with loaded.located():
        for index, resource in enumerate(loaded.config.resources):
            try:
                validate_checks(resource, None)
            except Invalid as error:
                raise error.under("resources", index) from None
    return loaded


def to_yaml(resources: list[Resource]) -> str:
    unrevised = {"checks": {"__all__": {"revision"}}}
    return dump(
        {
            "resources": [
                {"resource_type": resource.resource_type}
                | resource.model_dump(mode="json", exclude_defaults=True, exclude=unrevised)
                for resource in resources
            ]
        }
    )
