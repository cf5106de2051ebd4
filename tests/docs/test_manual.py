"""The manual's examples are run, or at least read by the code that would run them."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from evalstream.catalog.yaml_file import ConfigFile
from evalstream.catalog.yaml_text import Document
from evalstream.cli.main import app
from evalstream.settings import Settings
from tests.support.clickhouse_http import free_port

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"([^\n]*)\n\n```(\w*)\n(.*?)\n```", re.DOTALL)


def blocks(language, pages=PAGES):
    return [
        pytest.param(text, id=page.name)
        for page in pages
        for _, kind, text in BLOCK.findall(page.read_text())
        if kind == language
    ]


def test_getting_started_works_word_for_word(tmp_path):
    script = ["set -e", "trap 'kill %1; wait' EXIT"]
    for before, language, text in BLOCK.findall((ROOT / "docs/getting-started.md").read_text()):
        if language == "sh":
            script.append(
                re.sub(r"(?m)^(.*)# exits with (\d)$", r"code=0; \1 || code=$?; test $code = \2", text)
            )
        else:
            script.append(f"cat >> {re.findall('`(.*?)`', before)[-1]} <<'END'\n{text}\nEND")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "EVALSTREAM_PORT": str(free_port())}
    options = {
        "cwd": tmp_path,
        "env": env,
        "text": True,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    with subprocess.Popen(["bash", "-c", "\n".join(script)], start_new_session=True, **options) as shell:
        try:
            printed = shell.communicate(timeout=200)[0]
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            raise
    assert shell.returncode == 0, printed
    assert "1 of 1 runs failed" in printed and re.search(r"v2 +active", printed)


@pytest.mark.parametrize("text", blocks("sh"))
def test_every_command_is_one_that_evalstream_takes(text):
    for line in re.findall(r"(?m)^(?:\S+/)?evalstream (.*)", text.replace("\\\n", " ")):
        words = shlex.split(re.split(r" [|<>&]", line)[0], comments=True)
        command, context = typer.main.get_command(app), None
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.get_command(context, words.pop(0))
            assert command, line
        command = command.commands["list"] if hasattr(command, "commands") else command
        command.make_context("evalstream", words)


@pytest.mark.parametrize("text", blocks("yaml"))
def test_every_yaml_example_can_be_read(text):
    data = Document(text, "example").data
    assert ConfigFile(text, "example").config.resources if "resources" in data else data


@pytest.mark.parametrize("text", blocks("python"))
def test_every_python_example_compiles_and_uses_real_names(text):
    import evalstream

    compile(text, "example", "exec")
    assert set(re.findall(r"\bevalstream\.(\w+)\b(?!\.)", text)) <= set(evalstream.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], target


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in Settings.model_fields if name.upper() not in manual] == []
