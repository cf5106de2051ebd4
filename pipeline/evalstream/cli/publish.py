"""`evalstream publish`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalstream.cli.apply import DEFAULT_FILE
from evalstream.cli.options import CLIENT, AsJson, print_json, with_settings
from evalstream.cli.run_options import Concurrency, ConfigPath, JunitPath, MarkdownPath, ResourceId
from evalstream.settings import Settings

if TYPE_CHECKING:
    from evalstream.cli.run_local import LocalAgent
    from evalstream.client.connection import Connection


@with_settings(*CLIENT)
def publish(
    settings: Settings,
    version: Annotated[str, typer.Argument(help="The version to make active.")],
    config: ConfigPath = DEFAULT_FILE,
    new: Annotated[
        bool,
        typer.Option(
            "--new", help="The version is listed nowhere, like a commit's hash: add it if it passes."
        ),
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Go round the gate. Needs --reason.")] = False,
    reason: Annotated[str | None, typer.Option(help="Why it is forced; this is recorded.")] = None,
    resource: ResourceId = None,
    concurrency: Concurrency = None,
    junit: JunitPath = None,
    markdown: MarkdownPath = None,
    as_json: AsJson = False,
) -> None:
    """Run the gate's test sets on a version, and make it the active one if each passes.

    Exits with 0 if it was published, 1 if the gate failed, and 3 if the gate is inconclusive.
    """
    from evalstream.cli.run_files import Reports
    from evalstream.cli.run_local import LocalAgent, tell
    from evalstream.cli.run_output import exit_code_of, show_batch, show_publication
    from evalstream.client.connection import Connection

    agent, reports = LocalAgent(config, resource), Reports(junit, markdown)
    listed = [v.model_dump(exclude={"agent"}) for v in agent.resource.versions if v.version_id == version]
    asked: dict[str, Any] = agent.names | {"version_id": version, "force": force, "reason": reason}
    asked["new"] = listed[0] if listed else {"version_id": version} if new else None
    with Connection(settings) as connection:
        is_followed = agent.follow(connection)
        _introduce(connection, agent)
        planned = connection.call(
            "plan_publication", **asked, written=None if is_followed else agent.written()
        )
        for note in planned["notes"]:
            tell(note)
        batch_ids = agent.run(connection, planned["plans"], concurrency)
        answer = connection.call("publish_recorded", **asked, eval_batch_ids=batch_ids)
        summaries = [connection.call("get_eval_batch_summary", eval_batch_id=id_) for id_ in batch_ids]
        reports.write(connection, summaries, answer["message"])
    if as_json:
        print_json(answer)
    else:
        for summary in summaries:
            show_batch(summary)
            print()
        show_publication(answer)
    raise typer.Exit(exit_code_of(answer))


def _introduce(connection: "Connection", agent: "LocalAgent") -> None:
    """A server that has nothing of the resource but batches has nothing to overwrite, and needs its gate."""
    known = connection.call("list_resources")["resources"]
    own = [found for found in known if agent.names.items() <= found.items()]
    if not any(
        found[part] for found in own for part in ("checks", "test_sets", "dashboards", "active_version")
    ):
        connection.call("apply_config", config={"resources": [agent.written()]})
