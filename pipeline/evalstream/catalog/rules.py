"""What must hold of a resource after every edit, whoever makes it, and what follows from an edit."""

import secrets
from collections.abc import Iterator, Sequence

from evalstream.catalog.simulation_rules import bad_scenario_names
from evalstream.errors import unknown
from evalstream.model.base import Invalid, Place
from evalstream.model.checks import Check
from evalstream.model.resource import Entry, Resource
from evalstream.scoring import validate_check


def settle(before: Entry | None, entry: Entry) -> None:
    """Raises `Invalid` at a place in the resource, or gives checks their revisions and dashboards their uids."""
    resource, old = entry.resource, before.resource if before else None
    validate_checks(resource, old)
    if problems := list(_bad_references(resource, old)):
        raise Invalid(*problems)
    earlier = {check.check_id: check for check in old.checks} if old else {}
    for check in resource.checks:
        previous = earlier.get(check.check_id)
        check.revision = 1 if previous is None else previous.revision + (not _same(previous, check))
    uids = entry.dashboard_uids
    entry.dashboard_uids = {
        d.config_id: uids.get(d.config_id) or secrets.randbits(48) | 1 for d in resource.dashboards
    }
    entry.retired_uids += [uid for config_id, uid in uids.items() if config_id not in entry.dashboard_uids]


def _same(one: Check, other: Check) -> bool:
    # As JSON, since in Python `1 == True`.
    return (
        one.name == other.name and one.check_config.model_dump_json() == other.check_config.model_dump_json()
    )


def validate_checks(resource: Resource, old: Resource | None) -> None:
    """Checks that are as they were in `old`, against the same tools, have passed already."""
    same_tools = old and (old.tools, old.nodes) == (resource.tools, resource.nodes)
    known = {check.check_id: check for check in old.checks} if old and same_tools else {}
    problems: list[tuple[Place, str]] = []
    for index, check in enumerate(resource.checks):
        try:
            if check.check_id not in known or not _same(known[check.check_id], check):
                validate_check(check.check_config, resource)
        except Invalid as error:
            problems += error.under("checks", index).problems
    if problems:
        raise Invalid(*problems)


def _bad_references(resource: Resource, old: Resource | None) -> Iterator[tuple[Place, str]]:
    checks = {check.check_id for check in resource.checks}
    # Deleting a check may leave these with none; nothing else may.
    bare_dashboards = (
        {d.config_id for d in old.dashboards if checks.isdisjoint(d.check_ids)} if old else set()
    )
    bare_cases = {c.test_case_id for c in old.test_cases if checks.isdisjoint(c.check_ids)} if old else set()
    for index, dashboard in enumerate(resource.dashboards):
        place: Place = ("dashboards", index, "check_ids")
        yield from _bad_ids(place, "check", dashboard.check_ids, checks)
        if not dashboard.check_ids and dashboard.config_id not in bare_dashboards:
            yield place, "a dashboard needs 1 to 10 checks"
    for set_index, test_set in enumerate(resource.test_sets):
        for index, case in enumerate(test_set.test_cases):
            place = ("test_sets", set_index, "test_cases", index, "check_ids")
            yield from _bad_ids(place, "check", case.check_ids, checks)
            if not case.check_ids and case.test_case_id not in bare_cases:
                yield place, "a test case needs at least one check"
    yield from bad_scenario_names(resource)
    if gate := resource.publish_gate:
        test_sets = {test_set.test_set_id for test_set in resource.test_sets}
        yield from _bad_ids(("publish_gate", "test_set_ids"), "test set", gate.test_set_ids, test_sets)
    versions = [version.version_id for version in resource.versions]
    if resource.active_version and resource.active_version not in versions:
        yield (
            ("active_version",),
            unknown("version", resource.active_version, versions) + "; list it in `versions`",
        )


def _bad_ids(place: Place, what: str, ids: Sequence[str], known: set[str]) -> Iterator[tuple[Place, str]]:
    seen = set()
    for index, id_ in enumerate(ids):
        if id_ not in known or id_ in seen:
            yield (*place, index), f"{id_!r} appears twice" if id_ in seen else unknown(what, id_, known)
            return
        seen.add(id_)
