"""Two batches, case by case."""

from collections.abc import Sequence
from typing import get_args

from evalstream.model.batch import CaseChange, CaseResult, Change, Tally


def compare(before: Sequence[CaseResult], after: Sequence[CaseResult]) -> list[CaseChange]:
    """The broken come first."""
    old, new = ({case.test_case_id: case for case in cases} for cases in (before, after))
    changes = [
        CaseChange(
            id_, case.name, _change(old.get(id_), new.get(id_)), _tally(old.get(id_)), _tally(new.get(id_))
        )
        for id_, case in (old | new).items()
    ]
    return sorted(changes, key=lambda found: get_args(Change).index(found.change))


def _change(before: CaseResult | None, after: CaseResult | None) -> Change:
    if before is None or after is None:
        return "added" if after else "removed"
    if after.flaky:
        return "flaky"
    if not (_is_settled(before) and _is_settled(after)):
        return "unknown"
    if after.failed:
        return "broken" if before.passed else "unchanged"
    return "fixed" if before.failed else "unchanged"


def _is_settled(case: CaseResult) -> bool:
    return bool(case.failed or (case.passed and not case.suspect))


def _tally(case: CaseResult | None) -> Tally | None:
    return case and Tally(passed=case.passed, failed=case.failed, suspect=case.suspect, infra=case.infra)
