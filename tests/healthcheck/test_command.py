import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from evalstream.cli.healthcheck import healthcheck
from evalstream.errors import BadInput
from tests.healthcheck.agents import write

CONFIG = """\
resources:
- resource_id: other
- resource_id: shop
  tools: [{tool_id: get_order}]
  healthcheck:
    folder: my agent
    ignore: [{rule: cross-refs, contains: gone.md}]
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    files = {"CLAUDE.md": "Call get_orders.\n[a](gone.md)\n[b](#x[1])", "prompt.md": "[a](#nothing)"}
    write(tmp_path / "my agent", files)
    monkeypatch.chdir(write(tmp_path, {"evals.yaml": CONFIG}))
    app = typer.Typer()
    app.command()(healthcheck)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_text_gives_the_path_from_here_and_errors_exit_with_1(run):
    result = run("my agent")
    assert result.exit_code == 1
    first, _, total = result.stdout.splitlines()
    assert first.startswith("my agent/CLAUDE.md:2: error: `gone.md` does not exist.")
    assert first.endswith("[cross-refs]")
    assert total == "1 error and 1 warning in 1 file."


@pytest.mark.parametrize(
    "arguments",
    [
        ["my agent/prompt.md"],
        ["my agent", "--instructions", "prompt.md"],
        ["my agent", "--instructions", "my agent/prompt.md"],
    ],
)
def test_a_named_file_replaces_the_instructions_and_warnings_exit_with_0(run, arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0
    message = "`prompt.md` has no heading `nothing`. Mend the link."
    finding = {
        "rule": "cross-refs",
        "severity": "warning",
        "file": "prompt.md",
        "line": 1,
        "message": message,
    }
    assert json.loads(result.stdout) == {"findings": [finding]}


def test_the_yaml_gives_the_folder_the_tools_and_what_to_ignore(run):
    lines = run("--config", "evals.yaml", "--resource", "shop").stdout.splitlines()
    assert lines[0].startswith(
        "my agent/CLAUDE.md:1: error: The agent has no tool `get_orders` (did you mean"
    )
    assert lines[-1] == "1 error and 1 warning in 1 file (1 silenced)."


def test_sarif(run, tmp_path):
    log = json.loads(run(str(tmp_path / "my agent"), "--sarif").stdout)
    (only,) = log["runs"]
    error, warning = only["results"]
    assert (log["version"], error["level"], warning["level"]) == ("2.1.0", "error", "warning")
    assert error["ruleId"] in {rule["id"] for rule in only["tool"]["driver"]["rules"]}
    assert error["locations"] == [
        {
            "physicalLocation": {
                "artifactLocation": {"uri": "my%20agent/CLAUDE.md"},
                "region": {"startLine": 2},
            }
        }
    ]
    assert "x\\[1\\]" in warning["message"]["text"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "no folder nowhere"),
        (["my agent", "--instructions", "none.md"], "no file my agent/none.md"),
        (["--json", "--sarif"], "not both"),
        (["--resource", "shop"], "needs --config"),
        (["--config", "evals.yaml"], "--resource"),
    ],
)
def test_bad_usage_names_the_cause(run, arguments, cause):
    with pytest.raises(BadInput, match=cause):
        run(*arguments)


def test_the_command_loads_no_slow_library():
    code = "import sys, evalstream.cli.healthcheck; print({'pydantic', 'yaml', 'rich'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
