"""Finds and reads an agent's files. Nothing outside its folder is opened, whatever links there."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalstream.errors import BadInput
from evalstream.healthcheck import markdown
from evalstream.healthcheck.document import Document, Problem
from evalstream.healthcheck.wording import Suggester
from evalstream.model.healthcheck_report import Severity

if TYPE_CHECKING:
    from evalstream.model.healthcheck import HealthcheckConfig

MAX_FILE_BYTES = 2_000_000
PAGE_ENDINGS = (".md", ".mdx", ".markdown")
_INSTRUCTIONS = ("claude.md", "agents.md", "instructions.md")
_NOT_OURS = {".git", ".hg", "node_modules", "site-packages", "__pycache__", ".venv", "venv", ".tox"}
_PAGE_FOLDER = re.compile(r"(?i)(?:^|[/._-])wikis?/|(?:^|/)\.claude/(?:agents|commands|rules)/")
_AGENT_FOLDER = re.compile(r"(?i)(?:^|/)(?:\.claude|skills(?:/[^/]+)?|wikis?)$")


class AgentFolder:
    def __init__(
        self, folder: Path, config: HealthcheckConfig | None, tools: list[str], instructions: Path | None
    ) -> None:
        if not folder.is_dir():
            raise BadInput(f"there is no folder {folder}")
        self.root = folder.resolve()
        self.tools = tools
        self.suggest = Suggester()
        self.unread: list[Problem] = []
        self._read: dict[Path, Document | None] = {}
        # These are known to exist inside the folder, which spares most links a trip to the disk.
        self._unlinked: set[str] = set()
        self.files = sorted(self._walk())

        if instructions is None and config and config.instructions:
            instructions = self._named(config.instructions, "healthcheck.instructions")
        if instructions is not None and not instructions.is_file():
            raise BadInput(f"there is no file {instructions}", "instructions")
        wikis = [self._named(name, "healthcheck.wiki") for name in config.wiki] if config else []

        self.skills = self._read_all(self._called("skill.md"))
        self.mcp_files = self._read_all(self._called(".mcp.json"))
        if instructions is None:
            own = self._read_all(self._called(*_INSTRUCTIONS))
        else:
            own = [document] if (document := self._open(instructions.resolve())) else []
        pages = self._read_all(self._pages(wikis))
        self.documents = list(dict.fromkeys([*self._with_imports(own), *self.skills, *pages]))
        if not (self.documents or self.mcp_files or self.unread):
            raise BadInput(
                f"nothing to check in {folder}: it has no CLAUDE.md, AGENTS.md, instructions.md, SKILL.md "
                "or wiki folder. Name the agent's instructions with --instructions or in the YAML"
            )

    def locate(self, path: str) -> Path | None:
        """Where a path from the root really leads, or None if that is outside the folder."""
        if path in self._unlinked:
            return self.root / path
        if "\0" in path or f"{posixpath.normpath(path)}/".startswith("../"):
            return None
        real = Path(os.path.realpath(self.root / path))
        return real if real.is_relative_to(self.root) else None

    def has(self, path: str) -> bool:
        if path in self._unlinked:
            return True
        real = self.locate(path)
        return real is not None and os.path.exists(real)  # noqa: PTH110 (Path.exists raises on a long name)

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        """Every file, by the name under which a wiki link would know it."""
        paths: dict[str, list[str]] = {}
        for path in self.files:
            paths.setdefault(page_name(posixpath.basename(path)), []).append(path)
        return paths

    def linked_page(self, path: str) -> Document | None:
        """A page that is read only for its headings, so that it is no fault if it cannot be."""
        real = self.locate(path)
        return self._open(real, is_needed=False) if real and path.endswith(PAGE_ENDINGS) else None

    def _follow(self, path: str) -> Document | None:
        real = self.locate(path)
        if real is None:
            self._note_outside(path)
        return self._open(real) if real else None

    def _open(self, real: Path, is_needed: bool = True) -> Document | None:
        if real not in self._read:
            self._read[real] = None
            path = self._relative(real)
            try:
                self._read[real] = Document(path, _text_of(real))
            except OSError as error:
                if is_needed:
                    self._note(path, "error", f"This file was not checked: {error.strerror or error}.")
        return self._read[real]

    def _read_all(self, paths: list[str]) -> list[Document]:
        return list(dict.fromkeys(filter(None, map(self._follow, paths))))

    def _relative(self, path: Path | str) -> str:
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def _note(self, path: str, severity: Severity, message: str) -> None:
        self.unread.append(Document(path, "").problem(0, severity, message))

    def _note_outside(self, path: str) -> None:
        self._note(
            path, "warning", "This symbolic link leaves the folder. Check what it points to separately."
        )

    def _named(self, path: str, field: str) -> Path:
        real = self.locate(path)
        if real is None or not real.exists():
            raise BadInput(f"{path!r} is not inside {self.root}", field)
        return real

    def _walk(self) -> Iterator[str]:
        pending = [""]
        while pending:
            prefix = pending.pop()
            try:
                entries = list(os.scandir(self.root / prefix))
            except OSError as error:
                self._note(prefix or ".", "warning", f"This folder was not checked: {error.strerror}.")
                continue
            for entry in entries:
                path = prefix + entry.name
                if entry.name in _NOT_OURS or path.endswith(".claude/worktrees"):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(path + "/")
                elif not entry.is_symlink():
                    self._unlinked.add(path)
                    yield path
                elif _AGENT_FOLDER.search(path) and not self.locate(path):
                    self._note_outside(path)
                else:
                    yield path

    def _called(self, *names: str) -> list[str]:
        return [path for path in self.files if posixpath.basename(path).lower() in names]

    def _pages(self, wikis: list[Path]) -> list[str]:
        """Wiki pages, sub-agents, commands, rules, and the pages that lie beside a skill."""
        folders = {skill.folder for skill in self.skills} | {self._relative(wiki) for wiki in wikis}
        return [
            path
            for path in self.files
            if path.lower().endswith(PAGE_ENDINGS)
            and (_PAGE_FOLDER.search(path) or folders & {".", *ancestors(path)})
        ]

    def _with_imports(self, documents: list[Document]) -> list[Document]:
        found, seen = list(documents), set(documents)
        for document in found:
            for link in markdown.imports(document.plain):
                real = self.locate(posixpath.join(document.folder, link.target))
                imported = self._open(real) if real and os.path.isfile(real) else None  # noqa: PTH113
                if imported and imported not in seen:
                    seen.add(imported)
                    found.append(imported)
        return found


def page_name(name: str) -> str:
    """Wikis ignore the case and the ending, and take a space or an underscore for a hyphen."""
    return re.sub(r"[ _]", "-", re.sub(r"\.(?:mdx?|markdown)$", "", name.casefold()))


def ancestors(path: str) -> Iterator[str]:
    """The folders around a path, from the nearest out to the root, which is ""."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def _text_of(file: Path) -> str:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise OSError(f"it is over {MAX_FILE_BYTES // 1_000_000} MB. Split it")
    if not file.is_file():
        raise OSError("it is not a regular file")
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise OSError("it is not UTF-8 text. Save it as UTF-8")
    return text
