"""The agent's instructions and skills on disk: what Coach is shown, and all that it may change."""

import os
from contextlib import suppress
from pathlib import Path

from evalstream.errors import BadInput
from evalstream.model.proposal import FileEdit
from evalstream.model.resource import Resource

_MAX_CHARACTERS = 200_000


def read_instructions(folder: Path, name: str) -> str:
    try:
        return (folder / name).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise BadInput(f"cannot read {folder / name}: {cause}", "agent.instructions") from None


def agent_files(resource: Resource, version_id: str | None, folder: Path) -> dict[str, str]:
    """By their paths from the YAML's folder. The instructions come first, then as much else as there is room for."""
    # Imported here, since every command imports this module and the rules are slow to load.
    from evalstream.healthcheck.folder import AgentFolder
    from evalstream.healthcheck.run import folder_of

    agent = resource.agent_of(version_id)
    named = folder / agent.instructions if agent and agent.instructions else None
    paths = [named] if named else []
    # Without `healthcheck`, a CLAUDE.md beside named instructions is more likely the developers' own.
    if resource.healthcheck or not named:
        with suppress(BadInput):  # The folder has no such files.
            found = AgentFolder(folder_of(resource, folder), resource.healthcheck, [], None)
            paths += [found.root / document.path for document in found.documents]
    files, room = {}, _MAX_CHARACTERS
    for path in dict.fromkeys(os.path.relpath(path, folder) for path in paths):
        if len(text := read_instructions(folder, path)) <= room:
            files[path], room = text, room - len(text)
    return files


def edited(text: str, edit: FileEdit) -> str:
    if not edit.old_text or text.count(edit.old_text) != 1:
        raise BadInput(f"the text to replace is not in {edit.path} exactly once")
    return text.replace(edit.old_text, edit.new_text)


def apply_edit(folder: Path, edit: FileEdit) -> None:
    """The file keeps its kind of line ending, and its byte order mark."""
    path = folder / edit.path
    try:
        with path.open(encoding="utf-8") as file:
            text, ending = file.read(), "\r\n" if file.newlines == "\r\n" else "\n"
        path.write_text(edited(text, edit), "utf-8", newline=ending)
    except OSError as error:
        raise BadInput(f"cannot change {path}: {error.strerror}") from None
    except UnicodeError:
        raise BadInput(f"cannot change {path}: it is not UTF-8 text") from None
