"""Batches, comparisons, publications and proposals, for a terminal."""

from typing import Any

from evalstream.cli.terminal import plain, table
from evalstream.model.text import counted, dollars

Json = dict[str, Any]

_VERDICTS = {"failed": "FAIL", "infra": "INFRA", "suspect": "SUSPECT", "passed": "PASS"}
# Past these, a table shows only what needs attention.
_MAX_CASES = 60
_MAX_COLUMNS = 8
_MAX_REASONS = 30


def cell(tally: Json | None) -> str:
    """The worst verdict, and how many of the runs had it."""
    if tally is None:
        return ""
    total = sum(tally[name] for name in _VERDICTS)
    for name, verdict in _VERDICTS.items():
        if tally[name]:
            return verdict if total == 1 else f"{verdict} {tally[name]}/{total}"
    return "-"


def _is_amiss(tally: Json) -> bool:
    return bool(tally["failed"] or tally["infra"] or tally["suspect"])


def grid(summary: Json) -> tuple[list[str], list[list[str]], list[str]]:
    """The headers and rows of cases by checks, and notes on what they leave out."""
    cases, rules, notes = summary["cases"], summary["rules"], []
    if len(cases) > _MAX_CASES:
        cases = sorted(filter(_is_amiss, cases), key=lambda case: not case["failed"])[:_MAX_CASES]
        notes.append(f"{len(cases)} of {len(summary['cases'])} cases are shown, failures first.")
    if len(rules) > _MAX_COLUMNS:
        rules = sorted(filter(_is_amiss, rules), key=lambda rule: -rule["failed"])[:_MAX_COLUMNS]
        notes.append(f"{len(rules)} of {len(summary['rules'])} checks are shown, failures first.")
    rows = []
    for case in cases:
        own = {rule["check_id"]: rule for rule in case["rules"]}
        verdict = cell(case) + " flaky" * case["flaky"]
        rows.append([case["test_case_id"], verdict, *(cell(own.get(rule["check_id"])) for rule in rules)])
    return ["Case", "Runs", *(rule["check_id"] for rule in rules)], rows, notes


def reasons(summary: Json) -> list[tuple[str, str, str]]:
    """Each is what went wrong, why, and a run that shows it. Cases that broke alike are told of once."""
    groups: dict[tuple[str, str, str], tuple[list[str], str]] = {}
    for case in summary["cases"]:
        for rule in filter(_is_amiss, case["rules"]):
            verdict = cell(rule).split()[0]
            key = verdict, "" if verdict == "INFRA" else f" {rule['check_id']}", rule["reason"]
            groups.setdefault(key, ([], rule["eval_run_id"]))[0].append(case["test_case_id"])
    found = []
    for (verdict, check, reason), (ids, eval_run_id) in sorted(groups.items(), key=lambda item: item[0][0]):
        cases = list(dict.fromkeys(ids))
        more = f" and {len(cases) - 3} more" if len(cases) > 3 else ""
        found.append((f"{verdict}{check} in {', '.join(cases[:3])}{more}", reason, eval_run_id))
    return found[:_MAX_REASONS]


def totals(batch: Json) -> list[str]:
    counts = {
        "passed": "passed",
        "failed": "failed",
        "suspect": "SUSPECT",
        "infra": "INFRA",
        "cancelled_runs": "cancelled",
    }
    line = f"{counted(batch['total_runs'], 'run')}: "
    line += (
        ", ".join(f"{batch[name]:,} {word}" for name, word in counts.items() if batch[name])
        or "none has ended"
    )
    if batch["pass_rate"] is not None:
        line += f". Pass rate {batch['pass_rate']:.1%} ({batch['low']:.1%} to {batch['high']:.1%})"
    lines = [line + (f". Cost {dollars(batch['cost_usd'])}." if batch["cost_usd"] else ".")]
    if len(batch["pass_hat_k"]) > 1:
        lines.append(", ".join(f"pass^{k} {chance:.3f}" for k, chance in enumerate(batch["pass_hat_k"], 1)))
    if batch["status"] != "completed":
        lines.append(f"The batch is {batch['status']}. {batch['cause'] or ''}".strip())
    return lines


def title(batch: Json) -> str:
    return str(batch["name"]) + (f" (version {batch['version_id']})" if batch["version_id"] else "")


def show_batch(summary: Json) -> None:
    headers, rows, notes = grid(summary)
    if rows:
        table(headers, rows, title(summary))
    for what, why, eval_run_id in reasons(summary):
        print(plain(f"\n{what}\n    {' '.join(why.split())}\n    evalstream runs show {eval_run_id}"))
    print(plain("\n".join(["", *notes, *totals(summary), summary["url"]])))


def show_comparison(comparison: Json) -> None:
    changed = [case for case in comparison["cases"] if case["change"] != "unchanged"]
    if changed:
        rows = [[c["test_case_id"], c["change"], cell(c["before"]), cell(c["after"])] for c in changed]
        table(["Case", "Change", "Before", "After"], rows)
    print(", ".join(f"{count} {change}" for change, count in comparison["counts"].items()))
    for when, batch in (("Before", comparison["baseline"]), ("After", comparison["batch"])):
        print(plain(f"{when}, {title(batch)}: {totals(batch)[0]}"))
    print(plain(comparison["url"]))


def show_publication(answer: Json) -> None:
    for found in answer["test_sets"]:
        if answer["published"] or answer["outcome"] == "running":
            print(plain(f"{found['test_set_id']}: {found['reason']}. {found['batch']['url']}"))
    print(plain("\n".join([answer["message"], *answer["notes"]])))


def exit_code_of(publication: Json) -> int:
    return 0 if publication["published"] else 1 if publication["outcome"] == "failed" else 3


def show_proposal(proposal: Json) -> None:
    print(plain(f"{proposal['explanation']}\n\n{proposal['diff']}".rstrip()))
    if proposal["status"] == "accepted":
        print(
            "\nAccepted and applied."
            + " Make the same change wherever a YAML file has the case." * bool(proposal["case_edit"])
        )
    elif proposal["diff"]:
        print(f"\nNothing has changed yet. To apply it: evalstream runs accept {proposal['proposal_id']}")
