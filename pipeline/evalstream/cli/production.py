"""Production answers for a terminal: runs, one run, and the investigation, which can be Markdown too."""

from collections.abc import Iterator
from typing import Any

from evalstream.cli.terminal import plain, table
from evalstream.cli.wording import as_markdown, markdown_table, moment, pass_rate, rate
from evalstream.model.text import dollars

_HEADERS = ["Check", "Pass rate (95%)", "Failed", "Suspect", "Infra", "Pending", "Against the window before"]


def show_runs(page: dict[str, Any]) -> None:
    rows = []
    for run in page["runs"]:
        odd = [r for r in run["result"]["rule_results"] if r["verdict"] != "PASS"]
        odd.sort(key=lambda result: result["verdict"] != "FAIL")
        why = "\n".join(f"{result['check_id']}: {result['reason']}" for result in odd)
        rows.append(
            [
                moment(run["completed_at"]),
                run["conversation_id"],
                run["verdict"] or "pending",
                why,
                run["eval_run_id"],
            ]
        )
    if rows:
        table(["Completed (UTC)", "Conversation", "Verdict", "Why", "Run"], rows)
    else:
        print("No such runs in this window. Widen it with --since, or ask `evalstream failures` why.")
    if page["next_cursor"]:
        print(f"More: --cursor {page['next_cursor']}")
    print(plain(page["url"]))


def show_run(run: dict[str, Any]) -> None:
    for part in run["transcript"]:
        who = " ".join(
            filter(None, (part["node_id"], part["parent"] and "sub-agent", part["kind"], part["tool"]))
        )
        print(plain(f"[{part['number']}] {who}: {part['text']}").replace("\n", "\n    "))
    print()
    results = run["result"]["rule_results"]
    table(
        ["Check", "Verdict", "Reason"],
        [[r["rule_name"], r["verdict"] or "pending", r["reason"]] for r in results],
    )
    version = f", version {run['version_id']}" if run["version_id"] else ""
    cost = f", {dollars(run['cost_usd'])}" if run["cost_usd"] else ""
    print(
        plain(f"\n{run['verdict'] or run['status']}: {run['conversation_id']}{version}{cost}\n{run['url']}")
    )


def show_investigation(found: dict[str, Any]) -> None:
    print(plain(f"{_window(found)}\n{found['summary']}"))
    for dashboard in found["dashboards"]:
        print(plain(f"\n{_title(dashboard)}\n{dashboard['url']}\n"))
        if dashboard["totals"]["runs"]:
            table(_HEADERS, _rows(dashboard))
        for heading, lines in _sections(dashboard):
            print(plain(f"\n{heading}"))
            for line, urls in lines:
                print(plain("\n    ".join([f"  - {' '.join(line.split())}", *urls[:1]])))
    for warning in found["warnings"]:
        print(plain(f"\n{warning}"))


def show_markdown(found: dict[str, Any]) -> None:
    lines = [f"# Failures, {_window(found)}", "", as_markdown(found["summary"])]
    for dashboard in found["dashboards"]:
        lines += ["", f"## [{as_markdown(_title(dashboard))}](<{dashboard['url']}>)"]
        if dashboard["totals"]["runs"]:
            lines += ["", *markdown_table(_HEADERS, _rows(dashboard))]
        for heading, items in _sections(dashboard):
            lines += ["", f"### {as_markdown(heading)}", ""]
            lines += [
                f"- {as_markdown(line)}" + "".join(f" [run](<{url}>)" for url in urls) for line, urls in items
            ]
    lines += [line for warning in found["warnings"] for line in ("", as_markdown(warning))]
    print(plain("\n".join(lines)))


def _window(found: dict[str, Any]) -> str:
    return f"{moment(found['start_date'])[:16]} to {moment(found['end_date'])[:16]} UTC"


def _title(dashboard: dict[str, Any]) -> str:
    return f"{dashboard['resource_id']} / {dashboard['name']}: {rate(dashboard['totals'])}"


def _rows(dashboard: dict[str, Any]) -> list[list[Any]]:
    return [
        [
            check["name"],
            pass_rate(check["totals"]).replace(" pass (", " ("),
            *(check["totals"][name] for name in ("failed", "suspect", "infra", "pending")),
            "" if check["change"] is None else f"{check['trend']} ({100 * check['change']:+.1f} points)",
        ]
        for check in dashboard["checks"]
    ]


def _sections(dashboard: dict[str, Any]) -> Iterator[tuple[str, list[tuple[str, list[str]]]]]:
    """Headings, and their lines with the addresses of example runs."""
    for check in dashboard["checks"]:
        gathering = [
            f"Gathers at {c['key']} {c['value']}: {c['failure_rate']:.0%} fail there,"
            f" {c['failure_rate_elsewhere']:.0%} elsewhere."
            for c in check["concentrations"]
        ]
        if check["groups"]:
            yield (
                check["name"] + f" ({check['check_id']})" * (check["name"] != check["check_id"]),
                _groups(check["groups"]) + [(g, []) for g in gathering],
            )
    if dashboard["infra_reasons"]:
        yield "INFRA, which is not the agent's fault", _groups(dashboard["infra_reasons"])
    notes = [dashboard["why_empty"]] if dashboard["why_empty"] else dashboard["warnings"]
    if notes:
        yield (
            "Why it is empty" if dashboard["why_empty"] else "Needs attention",
            [(note, []) for note in notes],
        )
    yield "Next", [(step, []) for step in dashboard["next_steps"]]


def _groups(groups: list[dict[str, Any]]) -> list[tuple[str, list[str]]]:
    return [
        (
            f"{'about ' * g['estimated']}{g['failures']:,} x {g['reason']}",
            [example["url"] for example in g["examples"]],
        )
        for g in groups[:3]
    ]
