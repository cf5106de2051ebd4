"""Decides what a batch is to run, and refuses what could not run, before anything does."""

from collections.abc import Sequence

from evalstream.catalog.local_only import local_fields, strip_local
from evalstream.catalog.simulation_rules import bad_simulation
from evalstream.errors import BadInput, NotFound, unknown
from evalstream.model.base import Invalid
from evalstream.model.batch import BatchPlan
from evalstream.model.checks import PythonCheck
from evalstream.model.resource import Resource, pick
from evalstream.model.scenario import Agent, TestCase, TestSet
from evalstream.model.simulation import Simulation

MAX_RUNS = 50_000


def plan_set(resource: Resource, test_set_id: str, version_id: str | None) -> BatchPlan:
    test_set = pick(resource.test_sets, "test_set_id", test_set_id)
    approved = [case for case in test_set.test_cases if case.status == "approved"]
    waiting = len(test_set.test_cases) - len(approved)
    if not approved:
        advice = f"approve one of its {waiting} proposed" if waiting else "add one"
        raise BadInput(f"the test set {test_set_id} has no approved case; {advice}", "test_set_id")
    plan = _plan(resource, [(test_set, case) for case in approved], version_id, None)
    plan.test_set_id, plan.name = test_set_id, test_set.name or test_set_id
    if waiting:
        plan.notes.append(f"Proposed cases that were left out until they are approved: {waiting}.")
    return plan


def plan_cases(
    resource: Resource, case_ids: Sequence[str], version_id: str | None, config: Simulation | None
) -> BatchPlan:
    """`config` takes the place of their sets' configs."""
    if problems := list(bad_simulation(resource, config)):
        raise Invalid(*problems)
    known = {case.test_case_id: (home, case) for home in resource.test_sets for case in home.test_cases}
    for case_id in case_ids:
        if case_id not in known:
            raise NotFound(unknown("test case", case_id, known), "scenario_ids")
        if known[case_id][1].status != "approved":
            raise BadInput(f"{case_id} is only proposed; approve it first", "scenario_ids")
    plan = _plan(resource, [known[case_id] for case_id in dict.fromkeys(case_ids)], version_id, config)
    plan.name = ", ".join(case_ids)[:256]
    return plan


def _plan(
    resource: Resource,
    chosen: list[tuple[TestSet, TestCase]],
    version_id: str | None,
    config: Simulation | None,
) -> BatchPlan:
    cases = [case for _, case in chosen]
    if bare := [case.test_case_id for case in cases if not case.check_ids]:
        raise BadInput(f"no checks are left on {', '.join(bare[:10])}; attach one, or delete the case")
    if (count := sum(case.scenario.runs_per_scenario for case in cases)) > MAX_RUNS:
        raise BadInput(f"that is {count:,} runs, and a batch has at most {MAX_RUNS:,}; split the set")
    if version_id:
        pick(resource.versions, "version_id", version_id)
    used = {check_id for case in cases for check_id in case.check_ids}
    needed = Resource(
        resource_type=resource.resource_type,
        resource_id=resource.resource_id,
        tools=resource.tools,
        nodes=resource.nodes,
        checks=sorted(
            (check for check in resource.checks if check.check_id in used), key=lambda c: c.check_id
        ),
    ).model_copy(deep=True)
    strip_local(needed)
    homes = {home.test_set_id: home for home, _ in chosen}
    inherited = {id_: config or home.tool_simulation_config for id_, home in homes.items()}
    return BatchPlan(
        resource=needed,
        version_id=version_id or resource.active_version,
        cases=cases,
        homes={case.test_case_id: home.test_set_id for home, case in chosen},
        inherited={id_: found for id_, found in inherited.items() if found},
    )


def with_code(plan: BatchPlan, local: Resource) -> tuple[Resource, Agent]:
    """The plan's resource with its tools' functions, and the agent. All code is named by `local`, never by a plan."""
    if (agent := local.agent_of(plan.version_id)) is None:
        of = f" or to its version {plan.version_id}" if plan.version_id else ""
        raise BadInput(
            f"there is no agent to run: add `agent: {{python: module:function}}` to {local.resource_id}{of}"
            " in its YAML file"
        )
    resource = plan.resource.model_copy(deep=True)
    nodes = [node.node_id for node in resource.nodes]
    if agent.node_id and (resource.resource_type == "agent" or (nodes and agent.node_id not in nodes)):
        raise BadInput(unknown("node", agent.node_id, nodes), "agent.node_id")
    code = {name: getattr(holder, field) for name, _, holder, field in local_fields(local)}
    for name, _, holder, field in local_fields(resource):
        setattr(holder, field, code.get(name))
    for check in resource.checks:
        config = check.check_config
        if isinstance(config, PythonCheck) and all(config != own.check_config for own in local.checks):
            raise BadInput(
                f"the check {check.check_id} runs {config.function}, which the local file does not name"
            )
    return resource, agent
