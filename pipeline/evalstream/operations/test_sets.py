"""Test sets. Their cases are in `test_cases`."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from evalstream.errors import BadInput, NotFound
from evalstream.model.base import Id, Name, Strict, new_id
from evalstream.model.resource import Entry, Resource, pick
from evalstream.model.scenario import CaseStatus, Scenario, TestCase, TestSet
from evalstream.model.simulation import Simulation
from evalstream.model.text import counted
from evalstream.operations.common import Done, NewId, OnResource, created_note, edit, patch, require_free
from evalstream.operations.definition import operation
from evalstream.runtime import Runtime

CheckIds = Annotated[list[Id], Field(description="At least one, from the library.")]


@dataclass
class SetSummary:
    """`approved` and `proposed` count its cases. `in_gate` says whether publishing runs it."""

    test_set_id: str
    name: str
    approved: int
    proposed: int
    in_gate: bool
    tool_simulation_config: Simulation | None


@dataclass
class SetView(SetSummary):
    test_cases: list[TestCase]
    notes: list[str]


@dataclass
class Sets:
    test_sets: list[SetSummary]


def find_set(resource: Resource, test_set_id: str) -> TestSet:
    return pick(resource.test_sets, "test_set_id", test_set_id)


def _summary(resource: Resource, found: TestSet) -> SetSummary:
    approved = sum(case.status == "approved" for case in found.test_cases)
    in_gate = resource.publish_gate is not None and found.test_set_id in resource.publish_gate.test_set_ids
    proposed = len(found.test_cases) - approved
    return SetSummary(
        found.test_set_id, found.name, approved, proposed, in_gate, found.tool_simulation_config
    )


def _view(entry: Entry, test_set_id: str, notes: list[str]) -> SetView:
    found = find_set(entry.resource, test_set_id)
    notes += [
        f"{c.test_case_id} has no checks left, and does not run." for c in found.test_cases if not c.check_ids
    ]
    return SetView(**vars(_summary(entry.resource, found)), test_cases=found.test_cases, notes=notes)


@operation("read", "test-sets list", "test_set_id name approved proposed in_gate")
def list_eval_test_sets(runtime: Runtime, request: OnResource) -> Sets:
    """List a resource's test sets."""
    resource = runtime.catalog.get(request.key).resource
    return Sets([_summary(resource, found) for found in resource.test_sets])


class OnSet(OnResource):
    test_set_id: Id


@operation(
    "read", "test-sets show TEST_SET_ID", "test_case_id name status check_ids", quotes_conversations=True
)
def get_eval_test_set(runtime: Runtime, request: OnSet) -> SetView:
    """Show a test set with its cases."""
    return _view(runtime.catalog.get(request.key), request.test_set_id, [])


class NewCase(Strict):
    test_case_id: NewId = None
    name: Name = ""
    scenario: Scenario
    check_ids: CheckIds
    tool_simulation_config: Simulation | None = None
    status: CaseStatus = "approved"


def add_case(resource: Resource, test_set_id: str, new: NewCase, field: str = "check_ids") -> str:
    """Returns its id. `field` is where the request has its checks."""
    test_case_id, home = new.test_case_id or new_id("case"), find_set(resource, test_set_id)
    require_free(resource.test_cases, "test_case_id", test_case_id)
    try:
        for check_id in new.check_ids:
            resource.check(check_id)
    except NotFound as error:
        raise NotFound(error.message, field) from None
    given = {name: value for name, value in new if name in NewCase.model_fields}
    home.test_cases.append(TestCase(**given | {"test_case_id": test_case_id}))
    return test_case_id


class CreateSet(OnResource):
    test_set_id: NewId = None
    name: Name = ""
    tool_simulation_config: Simulation | None = None
    test_cases: list[NewCase] = []


@operation("write", "test-sets create TEST_SET_ID", "test_case_id name status check_ids")
def create_eval_test_set(runtime: Runtime, request: CreateSet) -> SetView:
    """Add a test set, empty or with its cases. Its simulation config serves each of its cases."""
    test_set_id, existed = request.test_set_id or new_id("set"), request.key in runtime.catalog.entries()

    def change(entry: Entry) -> None:
        require_free(entry.resource.test_sets, "test_set_id", test_set_id)
        config = request.tool_simulation_config
        entry.resource.test_sets.append(
            TestSet(test_set_id=test_set_id, name=request.name, tool_simulation_config=config)
        )
        for number, new in enumerate(request.test_cases):
            add_case(entry.resource, test_set_id, new, f"test_cases[{number}].check_ids")

    entry, _ = edit(runtime, request.key, change, create=True)
    return _view(entry, test_set_id, created_note(entry, existed))


class UpdateSet(OnSet):
    name: Name | None = None
    tool_simulation_config: Annotated[
        Simulation | None, Field(description="Replaces the old one whole; null clears it.")
    ] = None


@operation(
    "destroy", "test-sets update TEST_SET_ID", "test_case_id name status check_ids", quotes_conversations=True
)
def update_eval_test_set(runtime: Runtime, request: UpdateSet) -> SetView:
    """Change a test set's name or simulation config. What is left out stays."""

    def change(entry: Entry) -> None:
        patch(find_set(entry.resource, request.test_set_id), request, "name", "tool_simulation_config")

    return _view(edit(runtime, request.key, change)[0], request.test_set_id, [])


class DeleteSet(OnSet):
    delete_test_cases: Annotated[bool, Field(description="Needed if the set has cases.")] = False


@operation("destroy", "test-sets delete TEST_SET_ID")
def delete_eval_test_set(runtime: Runtime, request: DeleteSet) -> Done:
    """Delete a test set. Its checks stay in the library, and its batches stay too."""

    def change(entry: Entry) -> Done:
        found = find_set(entry.resource, request.test_set_id)
        if (count := len(found.test_cases)) and not request.delete_test_cases:
            raise BadInput(f"is needed, since the set has {counted(count, 'case')}", "delete_test_cases")
        if _summary(entry.resource, found).in_gate:
            raise BadInput("the publish gate runs this set; take it out of the gate first", "test_set_id")
        entry.resource.test_sets.remove(found)
        return Done(f"Deleted the test set {found.test_set_id}, with {counted(count, 'case')}.")

    return edit(runtime, request.key, change)[1]
