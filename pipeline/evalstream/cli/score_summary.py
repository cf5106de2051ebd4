"""The readable form of `score`: a few failures of each check, then a table of pass rates."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from evalstream.cli.terminal import plain, table
from evalstream.model.event import ResourceKey
from evalstream.model.run import Run, Verdict
from evalstream.model.text import counted
from evalstream.stats import Counts

_NOT_PASSED: tuple[Verdict, ...] = ("FAIL", "INFRA", "SUSPECT")


@dataclass
class _Check:
    title: str
    # Passes are not counted: they are the runs that remain.
    verdicts: Counter[Verdict | None] = field(default_factory=Counter)
    examples: dict[Verdict | None, list[str]] = field(default_factory=lambda: defaultdict(list))


class _Resource:
    def __init__(self, first: Run) -> None:
        self.checks = [_Check(result.rule_name) for result in first.result.rule_results]
        self.verdicts: Counter[Verdict | None] = Counter()
        self.failed_unrated = 0


class Summary:
    """Keeps counts and the first few examples, so its size does not grow with the input."""

    def __init__(self, examples: int) -> None:
        self._most = examples
        self._resources: dict[ResourceKey, _Resource] = {}

    def add(self, run: Run) -> None:
        key = run.resource_type, run.resource_id
        resource = self._resources.get(key) or self._resources.setdefault(key, _Resource(run))
        resource.verdicts[run.verdict] += 1
        if run.verdict == "PASS":
            return
        results = run.result.rule_results
        resource.failed_unrated += run.verdict == "FAIL" and any(result.passed is None for result in results)
        for check, result in zip(resource.checks, results, strict=True):
            if not result.passed:
                check.verdicts[result.verdict] += 1
                if check.verdicts[result.verdict] <= self._most:
                    place = "" if run.eval_run_id == run.conversation_id else f" ({run.eval_run_id})"
                    check.examples[result.verdict].append(f"{run.conversation_id}{place}: {result.reason}")

    def show(self) -> None:
        for (_, resource_id), resource in self._resources.items():
            for check in resource.checks:
                _show_examples(check)
            runs = resource.verdicts.total()
            rows = [_row(check.title, runs, check.verdicts) for check in resource.checks]
            rows.append(_row("All checks", runs, resource.verdicts, resource.failed_unrated))
            headers = ("Check", "Pass rate", "95% interval", "PASS", "FAIL", "SUSPECT", "INFRA")
            table(headers, rows, f"{resource_id}: {counted(runs, 'conversation')}")
            print(flush=True)


def _show_examples(check: _Check) -> None:
    for verdict in _NOT_PASSED:
        if examples := check.examples[verdict]:
            more = check.verdicts[verdict] - len(examples)
            lines = [f"{verdict} {check.title}", *examples, *[f"and {more:,} more"] * bool(more)]
            print("\n  ".join(plain(line).replace("\n", " ") for line in lines), end="\n\n")


def _row(title: str, runs: int, verdicts: Counter[Verdict | None], failed_unrated: int = 0) -> list[object]:
    failed, infra, suspect = (verdicts[verdict] for verdict in _NOT_PASSED)
    counts = Counts(
        passed=runs - failed - infra - suspect,
        failed=failed,
        suspect=suspect,
        infra=infra,
        failed_unrated=failed_unrated,
    )
    rate = ["none", ""]
    if counts.score is not None and counts.low is not None and counts.high is not None:
        rate = [_percent(counts.score), f"{_percent(counts.low)} to {_percent(counts.high)}"]
    return [title, *rate, counts.passed, failed, suspect, infra]


def _percent(share: float) -> str:
    """Never rounded up to all, or down to none."""
    return f"{share if share in (0, 1) else min(max(share, 0.001), 0.999):.1%}"
