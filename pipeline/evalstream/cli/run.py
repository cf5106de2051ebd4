"""`evalstream run`."""

from typing import Annotated, Any

import typer

from evalstream.cli.apply import DEFAULT_FILE
from evalstream.cli.options import CLIENT, AsJson, print_json, with_settings
from evalstream.cli.run_options import Concurrency, ConfigPath, JunitPath, MarkdownPath, ResourceId
from evalstream.errors import BadInput
from evalstream.settings import Settings


@with_settings(*CLIENT)
def run(
    settings: Settings,
    config: ConfigPath = DEFAULT_FILE,
    test_set: Annotated[str | None, typer.Option(help="May be left out where the file has only one.")] = None,
    case: Annotated[
        list[str] | None, typer.Option(help="A case to run, in place of a set. May be repeated.")
    ] = None,
    version: Annotated[str | None, typer.Option(help="By default the active one.")] = None,
    name: Annotated[str, typer.Option(help="The batch's name.")] = "",
    resource: ResourceId = None,
    concurrency: Concurrency = None,
    junit: JunitPath = None,
    markdown: MarkdownPath = None,
    as_json: AsJson = False,
) -> None:
    """Run a test set against the agent, and record the batch.

    Exits with 0 if all passed, 1 if something failed, and 3 if SUSPECT or INFRA leaves it open.
    """
    from evalstream.cli.run_files import Reports
    from evalstream.cli.run_local import LocalAgent
    from evalstream.cli.run_output import show_batch
    from evalstream.client.connection import Connection

    agent, reports = LocalAgent(config, resource), Reports(junit, markdown)
    if not (test_set or case):
        sets = [found.test_set_id for found in agent.resource.test_sets]
        if len(sets) != 1:
            raise BadInput(f"name a test set with --test-set; the file has: {', '.join(sets[:20]) or 'none'}")
        test_set = sets[0]
    chosen = {
        "test_set_id": test_set,
        "scenario_ids": case,
        "version_id": version,
        "evaluation_run_name": name,
    }
    with Connection(settings) as connection:
        is_followed = agent.follow(connection)
        plan = connection.call(
            "plan_eval_batch", **agent.names, **chosen, written=None if is_followed else agent.written()
        )
        (eval_batch_id,) = agent.run(connection, [plan], concurrency)
        summary = connection.call("get_eval_batch_summary", eval_batch_id=eval_batch_id)
        reports.write(connection, [summary])
    (print_json if as_json else show_batch)(summary)
    raise typer.Exit(_exit_code(summary))


def _exit_code(summary: dict[str, Any]) -> int:
    return 1 if summary["failed"] else 0 if 0 < summary["passed"] == summary["total_runs"] else 3
