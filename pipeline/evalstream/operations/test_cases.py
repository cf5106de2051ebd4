"""Test cases: a scenario, and the checks that its conversation must pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from evalstream.model.base import Id, Invalid, Name
from evalstream.model.resource import Entry, Resource, pick
from evalstream.model.scenario import CaseStatus, Scenario, TestCase, TestSet
from evalstream.model.simulation import Simulation
from evalstream.operations.common import Done, OnResource, detach, edit, keeps_checks, patch
from evalstream.operations.definition import operation
from evalstream.operations.test_sets import CheckIds, NewCase, OnSet, add_case, find_set
from evalstream.runtime import Runtime


@dataclass
class CaseView:
    test_case_id: str
    name: str
    scenario: Scenario
    check_ids: list[str]
    tool_simulation_config: Simulation | None
    status: CaseStatus
    promoted_from: str | None
    test_set_id: str
    notes: list[str]


@dataclass
class Cases:
    test_cases: list[CaseView]


def find_case(resource: Resource, test_case_id: str) -> tuple[TestSet, TestCase]:
    case = pick(resource.test_cases, "test_case_id", test_case_id)
    return next(s for s in resource.test_sets if any(c is case for c in s.test_cases)), case


def case_view(test_set: TestSet, case: TestCase) -> CaseView:
    notes = [] if case.check_ids else ["It has no checks left, and does not run."]
    return CaseView(**dict(case), test_set_id=test_set.test_set_id, notes=notes)


class ListCases(OnResource):
    test_set_id: Id | None = None
    status: CaseStatus | None = None


@operation("read", "cases list", "test_case_id name test_set_id status check_ids", quotes_conversations=True)
def list_eval_test_cases(runtime: Runtime, request: ListCases) -> Cases:
    """List the cases of a resource, or of one test set. Those that are `proposed` wait for a person."""
    resource = runtime.catalog.get(request.key).resource
    sets = [find_set(resource, request.test_set_id)] if request.test_set_id else resource.test_sets
    return Cases([case_view(s, c) for s in sets for c in s.test_cases if request.status in (None, c.status)])


class OnCase(OnResource):
    test_case_id: Id


@operation("read", "cases show TEST_CASE_ID", quotes_conversations=True)
def get_eval_test_case(runtime: Runtime, request: OnCase) -> CaseView:
    """Show a test case."""
    return case_view(*find_case(runtime.catalog.get(request.key).resource, request.test_case_id))


class CreateCase(NewCase, OnSet):
    pass


@operation("write", "cases create TEST_CASE_ID")
def create_eval_test_case(runtime: Runtime, request: CreateCase) -> CaseView:
    """Add a case to a test set. Only an approved case runs."""
    entry, test_case_id = edit(
        runtime, request.key, lambda e: add_case(e.resource, request.test_set_id, request)
    )
    return case_view(*find_case(entry.resource, test_case_id))


def edit_case(runtime: Runtime, request: OnCase, change: Callable[[TestCase, Resource], None]) -> CaseView:
    entry, _ = edit(
        runtime, request.key, lambda e: change(find_case(e.resource, request.test_case_id)[1], e.resource)
    )
    return case_view(*find_case(entry.resource, request.test_case_id))


class UpdateCase(OnCase):
    _keeps_checks = keeps_checks("add_eval_test_case_rule", "remove_eval_test_case_rule")

    name: Name | None = None
    scenario: Annotated[
        dict[str, Any] | None,
        Field(
            description="Those to change of `prompt`, `question`, `script`, `max_turns`, `runs_per_scenario`."
        ),
    ] = None
    status: Annotated[CaseStatus | None, Field(description="`approved` lets a proposed case run.")] = None
    test_set_id: Annotated[Id | None, Field(description="Moves the case to this set.")] = None


@operation("destroy", "cases update TEST_CASE_ID", quotes_conversations=True)
def update_eval_test_case(runtime: Runtime, request: UpdateCase) -> CaseView:
    """Change, approve or move a case. What is left out stays, and its checks never change here."""

    def change(case: TestCase, resource: Resource) -> None:
        patch(case, request, "name", "status")
        try:
            case.scenario = case.scenario.patched(request.scenario or {})
        except Invalid as error:
            raise error.under("scenario") from None
        home, _ = find_case(resource, case.test_case_id)
        if request.test_set_id and request.test_set_id != home.test_set_id:
            find_set(resource, request.test_set_id).test_cases.append(case)
            home.test_cases.remove(case)

    return edit_case(runtime, request, change)


@operation("write", "cases approve TEST_CASE_ID", quotes_conversations=True)
def approve_eval_test_case(runtime: Runtime, request: OnCase) -> CaseView:
    """Let a proposed case run. Do this only when a person has read it."""
    return edit_case(runtime, request, lambda case, _: setattr(case, "status", "approved"))


@operation("destroy", "cases delete TEST_CASE_ID")
def delete_eval_test_case(runtime: Runtime, request: OnCase) -> Done:
    """Delete a case. Its checks stay in the library."""

    def change(entry: Entry) -> None:
        home, case = find_case(entry.resource, request.test_case_id)
        home.test_cases.remove(case)

    edit(runtime, request.key, change)
    return Done(f"Deleted the test case {request.test_case_id}.")


class AddRules(OnCase):
    check_ids: Annotated[CheckIds, Field(min_length=1)]


@operation("write", "cases attach TEST_CASE_ID CHECK_IDS", quotes_conversations=True)
def add_eval_test_case_rule(runtime: Runtime, request: AddRules) -> CaseView:
    """Attach checks from the library to a case."""

    def change(case: TestCase, resource: Resource) -> None:
        added = [resource.check(check_id).check_id for check_id in request.check_ids]
        case.check_ids = list(dict.fromkeys(case.check_ids + added))

    return edit_case(runtime, request, change)


class RemoveRule(OnCase):
    check_id: Id


@operation("destroy", "cases detach TEST_CASE_ID CHECK_ID", quotes_conversations=True)
def remove_eval_test_case_rule(runtime: Runtime, request: RemoveRule) -> CaseView:
    """Detach a check from a case. The check stays in the library."""
    return edit_case(runtime, request, lambda case, _: detach(case.check_ids, request.check_id))


class SetSimulation(OnCase):
    tool_simulation_config: Annotated[Simulation | None, Field(description="Null clears it.")]


@operation("destroy", "cases simulate TEST_CASE_ID", quotes_conversations=True)
def set_eval_test_case_simulation_config(runtime: Runtime, request: SetSimulation) -> CaseView:
    """Replace a case's simulation config whole, or clear it. It wins over its set's, tool by tool."""
    config = request.tool_simulation_config
    return edit_case(runtime, request, lambda case, _: setattr(case, "tool_simulation_config", config))
