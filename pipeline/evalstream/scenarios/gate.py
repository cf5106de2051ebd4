"""The publish gate: what it runs, and what it makes of the recorded batches."""

from collections.abc import Sequence

from evalstream.errors import BadInput
from evalstream.model.batch import Batch, BatchPlan, GateOutcome, SetOutcome
from evalstream.model.resource import Entry, Resource, Version
from evalstream.model.time import DAY, MINUTE, to_micros
from evalstream.scenarios.planning import plan_set
from evalstream.scenarios.tools import Toolbox, toolboxes

# The decision follows the last batch at once, unless someone has kept an old one for later.
_LAST_ENDED_WITHIN = 10 * MINUTE
_ALL_STARTED_WITHIN = DAY


def with_version(resource: Resource, version: Version) -> Resource:
    if any(known.version_id == version.version_id for known in resource.versions):
        return resource
    return resource.model_copy(update={"versions": [*resource.versions, version]})


def plan_gate(resource: Resource, version_id: str) -> tuple[list[BatchPlan], list[SetOutcome]]:
    """A plan for each linked set; or no plans, and the sets that block before anything is run."""
    plans, blocking = [], []
    for test_set_id in resource.publish_gate.test_set_ids if resource.publish_gate else ():
        try:
            plan = plan_set(resource, test_set_id, version_id)
        except BadInput as error:
            blocking.append(SetOutcome(test_set_id, "inconclusive", error.message, None))
        else:
            plan.for_gate, plan.name = True, f"Publish {version_id}: {plan.name}"[:256]
            plans.append(plan)
    return [] if blocking else plans, blocking


def asks_more(written: Resource, stored: Resource) -> str | None:
    """What a file's gate demands and the stored one would not try, so that a pass would mislead its author."""
    wanted, actual = written.publish_gate, stored.publish_gate
    if missing := _demands(written) - _demands(stored):
        return "the set {}, case {}, check {}".format(*min(missing))
    if wanted and wanted.test_set_ids and not (actual and actual.min_pass_rate >= wanted.min_pass_rate):
        return f"a pass rate of {wanted.min_pass_rate:g}"
    if unguarded := _unguarded_tools(written, stored):
        return f"that {min(unguarded)} be simulated"
    return None


def _unguarded_tools(written: Resource, stored: Resource) -> set[str]:
    """What the file simulates, and the stored gate would run live, or knows nothing of and so cannot guard."""
    # The file's view of the cases that will run, whatever its own gate says.
    wanted = _gate_toolboxes(written.model_copy(update={"publish_gate": stored.publish_gate}))
    pairs = {(wanted[id_], actual) for id_, actual in _gate_toolboxes(stored).items() if id_ in wanted}
    unguarded = set()
    for in_file, actual in pairs:
        for node_id, name in in_file.named() | actual.named():
            tool = actual.treatment(node_id, name)
            is_guarded = (tool.declared or tool.config) and not tool.is_live
            if not (is_guarded or in_file.treatment(node_id, name).is_live):
                unguarded.add(name)
    return unguarded


def _gate_toolboxes(resource: Resource) -> dict[str, Toolbox]:
    found: dict[str, Toolbox] = {}
    for plan in plan_gate(resource, "")[0]:
        found |= toolboxes(plan, plan.resource)
    return found


def _demands(resource: Resource) -> set[tuple[str, str, str]]:
    linked = resource.publish_gate.test_set_ids if resource.publish_gate else []
    return {
        (test_set.test_set_id, case.test_case_id, check_id)
        for test_set in resource.test_sets
        for case in test_set.test_cases
        for check_id in case.check_ids
        if test_set.test_set_id in linked and case.status == "approved"
    }


def decide(entry: Entry, version_id: str, recorded: Sequence[Batch], moment: int) -> list[SetOutcome]:
    """Only a batch of exactly what the gate would run now counts."""
    plans, outcomes = plan_gate(entry.resource, version_id)
    used = {
        eval_batch_id for publication in entry.publications for eval_batch_id in publication.eval_batch_ids
    }
    by_set = {batch.test_set_id: batch for batch in recorded}
    own = [by_set[plan.test_set_id] for plan in plans if plan.test_set_id in by_set]
    is_recent = any(moment - to_micros(batch.updated_at) < _LAST_ENDED_WITHIN for batch in own)
    for plan in plans:
        batch = by_set.get(plan.test_set_id)
        outcome: GateOutcome = "inconclusive"
        if batch is None or not batch.for_gate or batch.version_id != version_id:
            reason = f"it was not run for the publication of {version_id}"
        elif batch.fingerprint != plan.fingerprint:
            reason = "its cases, checks or tools changed while it ran; publish again"
        elif batch.eval_batch_id in used:
            reason = "its batch has served a publication already; publish again"
        elif not is_recent or moment - to_micros(batch.created_at) > _ALL_STARTED_WITHIN:
            reason = "its batch is too old; publish again"
        else:
            assert entry.resource.publish_gate
            outcome, reason = weigh(batch, entry.resource.publish_gate.min_pass_rate)
        outcomes.append(SetOutcome(plan.test_set_id or "", outcome, reason, batch))
    return outcomes


def weigh(batch: Batch, min_pass_rate: float) -> tuple[GateOutcome, str]:
    """A run with no answer might have gone either way, so the set passes or fails only if it would in both."""
    total, broke = batch.total_runs, batch.total_runs - batch.rated
    counts = f"{batch.passed} of {total} runs passed, and {min_pass_rate * 100:g}% must"
    if batch.rated and (total - batch.failed) / total < min_pass_rate:
        return "failed", counts
    if batch.status != "completed":
        return "inconclusive", f"its batch is {batch.status}. {batch.cause or ''}".strip()
    if not (batch.passed or batch.failed):
        return "inconclusive", f"none of its {total} runs had a verdict but INFRA or SUSPECT"
    if batch.passed / total >= min_pass_rate:
        return "passed", counts
    if (batch.passed + broke) / total < min_pass_rate:
        return "failed" if batch.failed else "inconclusive", f"{counts}; SUSPECT does not pass"
    return "inconclusive", f"{counts}; the {broke} that were INFRA could tip it either way"


def overall_outcome(outcomes: Sequence[SetOutcome]) -> GateOutcome:
    found = {outcome.outcome for outcome in outcomes}
    return "failed" if "failed" in found else "inconclusive" if "inconclusive" in found else "passed"
