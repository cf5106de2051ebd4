"""Batches for CI: JUnit XML, and a Markdown summary for a pull request."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalstream.cli.run_output import Json, grid, reasons, title, totals
from evalstream.cli.terminal import plain
from evalstream.cli.wording import as_markdown, markdown_table
from evalstream.client.connection import Connection
from evalstream.errors import BadInput


class Reports:
    """Making one empties the files: a bad path is refused before anything runs, and no old report stays."""

    def __init__(self, junit: Path | None, markdown: Path | None) -> None:
        self._junit, self._markdown = junit, markdown
        for path in filter(None, (junit, markdown)):
            _write(path, "")

    def write(self, connection: Connection, summaries: list[Json], verdict: str = "") -> None:
        if self._junit:
            root = Element("testsuites")
            root.extend([_suite(summary, list(_runs(connection, summary))) for summary in summaries])
            indent(root)
            _write(self._junit, f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n')
        if self._markdown:
            sections = [f"**{as_markdown(verdict)}**\n"] if verdict else []
            _write(self._markdown, plain("\n".join([*sections, *map(_markdown, summaries)])))


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None


def _runs(connection: Connection, summary: Json) -> Iterator[Json]:
    asked = {"eval_batch_id": summary["eval_batch_id"], "page_size": 500, "cursor": None}
    while True:
        page = connection.call("list_eval_runs", **asked)
        yield from page["runs"]
        if not (cursor := page["next_cursor"]):
            return
        asked["cursor"] = cursor


def _xml(text: str) -> str:
    """XML has no way to write control characters, nor these two."""
    return plain(text).replace("\ufffe", "").replace("\uffff", "")


def _suite(summary: Json, runs: list[Json]) -> Element:
    """One test a run. Whatever is neither PASS nor FAIL is an error, since a skipped test reads as green."""
    errors = len(runs) - summary["passed"] - summary["failed"]
    counts = {"tests": len(runs), "failures": summary["failed"], "errors": errors, "skipped": 0}
    suite = Element("testsuite", {k: str(v) for k, v in counts.items()}, name=_xml(title(summary)))
    group = _xml(f"{summary['resource_id']}.{summary['test_set_id'] or 'cases'}")
    repeats = {
        case["test_case_id"]: iter(range(1, case["runs"] + 1))
        for case in summary["cases"]
        if case["runs"] > 1
    }
    for run in runs:
        name = run["test_case_id"]
        name += f" [{next(repeats[name])}]" if name in repeats else ""
        test = SubElement(suite, "testcase", classname=group, name=_xml(name))
        if run["verdict"] != "PASS":
            results = [result for result in run["result"]["rule_results"] if result["verdict"] != "PASS"]
            results.sort(key=lambda result: result["verdict"] != run["verdict"])
            lines = [f"{r['verdict']} {r['check_id']}: {r['reason']}" for r in results] or [
                "The run was cancelled."
            ]
            kind = "failure" if run["verdict"] == "FAIL" else "error"
            problem = SubElement(test, kind, type=run["verdict"] or "cancelled", message=_xml(lines[0]))
            problem.text = _xml("\n".join([*lines, run["url"]]))
    return suite


def _markdown(summary: Json) -> str:
    headers, rows, notes = grid(summary)
    lines = [f"### [{as_markdown(title(summary))}](<{summary['url']}>)", ""]
    lines += [f"{as_markdown(line)}\n" for line in (*totals(summary), *notes)]
    if rows:
        lines += [*markdown_table(headers, rows), ""]
    lines += [
        f"- **{as_markdown(what)}**: {as_markdown(why)} (`{run}`)" for what, why, run in reasons(summary)
    ]
    return "\n".join(lines) + "\n"
