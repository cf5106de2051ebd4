"""Makes the catalog say what a file says, and tells the difference."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from evalstream.catalog.catalog import Catalog
from evalstream.catalog.yaml_file import ConfigFile
from evalstream.model.base import Invalid
from evalstream.model.event import ResourceKey
from evalstream.model.resource import ID_FIELDS, Config, Entry, Publication, Resource

_LISTS = [name for name in ID_FIELDS if name in Resource.model_fields]
_SETTINGS = [
    n for n in Resource.model_fields if n not in (*_LISTS, "resource_type", "resource_id", "active_version")
]


@dataclass
class Change:
    """`kind` is `resource`, or the list that holds the item, such as `checks`."""

    action: Literal["create", "update", "delete"]
    resource_type: str
    resource_id: str
    kind: str
    id: str
    fields: dict[str, tuple[Any, Any]] = field(default_factory=dict)


@dataclass
class Applied:
    changes: list[Change]
    notes: list[str]
    dry_run: bool


def apply(
    catalog: Catalog, config: Config, local: ConfigFile | None, *, dry_run: bool = False, prune: bool = False
) -> Applied:
    """Nothing is stored unless every resource can be. `local` is the file, if it is on this machine."""
    applied = Applied([], [], dry_run)
    merges: dict[ResourceKey, Callable[[Entry], list[str]]] = {
        r.key: partial(_merge, wanted=r, local=local, prune=prune) for r in config.resources
    }
    if prune:
        merges |= {key: _delete for key in catalog.entries() if key not in merges}
    for key, merge in merges.items():
        try:
            entry, notes = catalog.draft(key, merge, create=True, local=bool(local))
        except Invalid as error:
            written = [resource.key for resource in (local.config if local else config).resources]
            raise error.under("resources", written.index(key)) from None
        before = catalog.entries(max_age=60).get(key)
        applied.changes += _changes(key, before.resource if before else None, entry)
        applied.notes += [f"{key[1]}: {note}" for note in notes]
    if not dry_run:
        for key, merge in merges.items():
            catalog.edit(key, merge, create=True, local=bool(local))
    return applied


def overlaid(catalog: Catalog, wanted: Resource) -> Resource:
    """What the resource would be if it were applied. Nothing is stored, so it may name code."""
    merge = partial(_merge, wanted=wanted, local=None, prune=False)
    return catalog.draft(wanted.key, merge, create=True, local=True)[0].resource


def changed_since_applied(catalog: Catalog, file: ConfigFile) -> Config:
    """The file's resources that differ from what it said last time, so that a restart undoes no edit."""
    known = catalog.with_deleted()
    digests = {key: entry.applied_digest for key, entry in known.items()}
    return Config(resources=[r for r in file.config.resources if digests.get(r.key) != file.digest(r)])


def _delete(entry: Entry) -> list[str]:
    entry.resource = Resource(
        resource_type=entry.resource.resource_type, resource_id=entry.resource.resource_id
    )
    entry.deleted = True
    return []


def _merge(entry: Entry, wanted: Resource, local: ConfigFile | None, prune: bool) -> list[str]:
    """The file's items come first, so that a problem's place is its place in the file."""
    old, new, notes = entry.resource, wanted.model_copy(deep=True), []
    if local:
        entry.source_dir, entry.applied_digest = str(local.folder), local.digest(wanted)
    if not prune and (kept := _keep_unnamed(old, new)):
        listed = ", ".join(kept[:10]) + (f" and {len(kept) - 10} more" if len(kept) > 10 else "")
        notes.append(f"kept what the file does not name (--prune removes it): {listed}")
    if old.active_version:
        if wanted.active_version not in (None, old.active_version):
            notes.append(f"{old.active_version} stays active; `evalstream publish` changes that")
        if old.active_version not in (version.version_id for version in new.versions):
            raise Invalid(
                (("versions",), f"{old.active_version} is the active version, so it cannot be removed")
            )
        new.active_version = old.active_version
    elif new.active_version and old.publish_gate and old.publish_gate.test_set_ids:
        notes.append(
            f"{new.active_version} is not made active around the gate; `evalstream publish` does that"
        )
        new.active_version = None
    elif new.active_version:
        # From the beginning of time, so that conversations recorded before today are scored.
        entry.publications.append(Publication(version_id=new.active_version, at=0))
    entry.resource = new
    return notes


def _keep_unnamed(old: Resource, new: Resource) -> list[str]:
    kept = []
    for name in _SETTINGS:
        if name not in new.model_fields_set and getattr(old, name) != getattr(new, name):
            setattr(new, name, getattr(old, name))
            kept.append(name)
    named_cases = {case.test_case_id for case in new.test_cases}
    named_sets = {test_set.test_set_id: test_set for test_set in new.test_sets}
    for test_set in old.test_sets:
        test_set.test_cases = [case for case in test_set.test_cases if case.test_case_id not in named_cases]
        if test_set.test_set_id in named_sets:
            named_sets[test_set.test_set_id].test_cases += test_set.test_cases
            kept += [case.test_case_id for case in test_set.test_cases]
    for name in _LISTS:
        id_field, items = ID_FIELDS[name], getattr(new, name)
        named = {getattr(item, id_field) for item in items}
        unnamed = [item for item in getattr(old, name) if getattr(item, id_field) not in named]
        items += unnamed
        kept += [getattr(item, id_field) for item in unnamed]
    return kept


def _changes(key: ResourceKey, old: Resource | None, entry: Entry) -> Iterator[Change]:
    before, after = _items(old), _items(None if entry.deleted else entry.resource)
    for name in after | before:
        was, now = before.get(name), after.get(name)
        if was is None or now is None:
            yield Change("create" if was is None else "delete", *key, *name)
        elif fields := {f: (was[f], now[f]) for f in now if repr(was[f]) != repr(now[f])}:
            yield Change("update", *key, *name, fields)


def _items(resource: Resource | None) -> dict[tuple[str, str], dict[str, Any]]:
    if resource is None:
        return {}
    data = resource.model_dump(mode="json")
    data["test_cases"] = [
        case | {"test_set_id": test_set["test_set_id"]}
        for test_set in data["test_sets"]
        for case in test_set.pop("test_cases")
    ]
    items = {(name, item[id_field]): item for name, id_field in ID_FIELDS.items() for item in data.pop(name)}
    return {("resource", resource.resource_id): data} | items
