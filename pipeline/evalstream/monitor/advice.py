"""An investigation in words: its summary, and what to do next."""

from collections.abc import Sequence

from evalstream.monitor.findings import CheckFindings, Concentration, DashboardFindings
from evalstream.monitor.silence import Unrouted


def summary(dashboards: Sequence[DashboardFindings]) -> str:
    if not dashboards:
        return "There is no enabled dashboard, so nothing is scored. Create one with `evalstream dashboards create`."
    runs, failed = sum(d.totals.runs for d in dashboards), sum(d.totals.failed for d in dashboards)
    if not runs:
        return f"No runs in this window. {dashboards[0].why_empty}"
    if not failed:
        open_runs = runs - sum(d.totals.passed for d in dashboards)
        return f"None of {runs:,} runs failed" + (
            f", but {open_runs:,} have no verdict to trust." if open_runs else "."
        )
    worst = max((check for d in dashboards for check in d.checks), key=_urgency)
    where = f" It gathers at {_place(worst.concentrations[0])}." if worst.concentrations else ""
    why = f" Commonest reason: {worst.groups[0].reason}" if worst.groups else ""
    what = f'"{worst.name}" failed in {worst.totals.failed:,}{_trend(worst)}.'
    return f"{failed:,} of {runs:,} runs failed. {what}{where}{why}"


def next_steps(dashboard: DashboardFindings) -> list[str]:
    steps = []
    for check in sorted(dashboard.checks, key=_urgency, reverse=True)[:2]:
        if check.groups:
            example = check.groups[0].examples[0]
            steps.append(f'Read a run that failed "{check.name}": {example.url}')
            for gathering in check.concentrations[:1]:
                verb = (
                    "Look at what changed in"
                    if gathering.key == "version_id"
                    else "Look at what is special about"
                )
                steps.append(f"{verb} {_place(gathering)}.")
            steps.append(f"Keep it as a regression case: evalstream runs promote {example.eval_run_id}")
    if dashboard.infra_reasons:
        cause = dashboard.infra_reasons[0].reason
        steps.append(
            f"Mend the cause of INFRA ({cause}), then: evalstream dashboards rescore {dashboard.config_id}"
        )
    steps += [
        f'"{check.name}" is SUSPECT in {check.totals.suspect:,} of {check.totals.runs:,} runs; make it more specific.'
        for check in dashboard.checks
        if check.totals.suspect > max(2, check.totals.runs / 10)
    ]
    if pending := dashboard.totals.pending:
        steps.append(f"{pending:,} runs wait for the judge; look again when they are finished.")
    if dashboard.why_empty:
        return ["Mend the cause, or widen the window, and look again."]
    return steps or ["Nothing needs attention. Look again in a week."]


def unrouted_warnings(unrouted: Unrouted) -> list[str]:
    wording = {
        "invalid": "Invalid events: {n:,}. `evalstream dead-letters list` says why.",
        "unknown_resource": "Events for the unknown resource {id!r} ({kind}): {n:,}.",
        "no_dashboard": "Events for {id!r} while it had no dashboard: {n:,}.",
    }
    return [wording[outcome].format(n=n, kind=kind, id=id_) for (kind, id_), outcome, n in unrouted if n][:10]


def _urgency(check: CheckFindings) -> tuple[bool, bool, int]:
    """A check that got worse comes before one that always fails."""
    return check.totals.failed > 0, check.trend == "worse", check.totals.failed


def _trend(check: CheckFindings) -> str:
    if check.trend not in ("worse", "better"):
        return ""
    return f"; its pass rate went from {check.previous.score:.1%} to {check.totals.score:.1%}"


def _place(gathering: Concentration) -> str:
    name = (
        f"version {gathering.value}"
        if gathering.key == "version_id"
        else f"{gathering.key}={gathering.value}"
    )
    return f"{name} ({gathering.failure_rate:.0%} fail, against {gathering.failure_rate_elsewhere:.0%} elsewhere)"
