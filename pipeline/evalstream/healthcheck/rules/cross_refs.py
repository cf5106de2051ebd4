"""A link to a skill, file or wiki page that is missing."""

import os
import posixpath
import re
from collections.abc import Iterator

from evalstream.healthcheck import markdown
from evalstream.healthcheck.document import Document, Problem
from evalstream.healthcheck.folder import PAGE_ENDINGS, AgentFolder, ancestors
from evalstream.healthcheck.markdown import Link
from evalstream.healthcheck.sentences import is_warned_against
from evalstream.healthcheck.wording import quote

_NOT_A_FILE = re.compile(
    r"""(?x) ^[A-Za-z][\w+.-]*: | ^// | ^~ | ^www\. | ^[\w-]+\.(?:com|org|io|net|dev|ai)(?:/|$) | ^[\w.]+@
      | [{}<>\[\]$*…] | \.\.\.(?!/) | path/to | ^[A-Z_]+$ | (?i:^[\w-]*(?:url|link|href|path|source|here)$)"""
)
_BUNDLED_FILE = re.compile(r"`((?:\./)?(?:references?|scripts|assets|templates)/[\w./-]{1,200}\.\w{1,5})`")

_SKILL_NAME = r"[a-z0-9]+(?:[-_][a-z0-9]+)*"
_SKILL_WORD = re.compile(r"[Ss]kill\b")
_MARKED_BEFORE = re.compile(rf"(?:`/?({_SKILL_NAME})`|\*\*({_SKILL_NAME})\*\*)\s\Z")
_BARE_BEFORE = re.compile(
    r"(?i:\b(?:use|see|load|invoke|run|follow)\s(?:the\s)?)([a-z0-9]+(?:-[a-z0-9]+)+)\s\Z"
)
_MARKED_AFTER = re.compile(
    rf"""(?<=\s[Ss]kill)\s`/?({_SKILL_NAME})`|(?<=Skill)\(["']?({_SKILL_NAME})["']?\)"""
)


def check(agent: AgentFolder) -> Iterator[Problem]:
    skills = {posixpath.basename(skill.folder) or agent.root.name for skill in agent.skills}
    skills |= {skill.field("name").value for skill in agent.skills} - {""}
    pages = _pages(agent)
    for document in agent.documents:
        for link in (*markdown.links(document.plain), *markdown.imports(document.plain)):
            yield from _file_link(agent, document, link)
        for link in markdown.wiki_links(document.plain):
            yield from _wiki_link(agent, document, link, pages, skills)
        yield from _skill_mentions(agent, document, skills)
    for skill in agent.skills:
        yield from _bundled_files(agent, skill)
    yield from agent.unread


def _exists(agent: AgentFolder, path: str) -> bool:
    real = agent.locate(path)
    return real is not None and os.path.exists(real)  # noqa: PTH110 (Path.exists raises on a long name)


def _file_link(agent: AgentFolder, document: Document, link: Link) -> Iterator[Problem]:
    if not link.target:
        yield from _anchor(agent, document, link, document)
        return
    target = re.sub(r":\d+(?:[-:]\d+)?$", "", link.target).replace("\\", "/")
    is_absolute = target.startswith("/")
    if _NOT_A_FILE.search(target) or (is_absolute and not target.endswith(PAGE_ENDINGS)):
        return
    path = posixpath.normpath(target[1:] if is_absolute else posixpath.join(document.folder, target))
    if agent.locate(path) is None:
        message = f"{quote(target)} is outside the folder and was not checked. Make sure that it ships with the agent."
        yield document.problem(link.offset, "warning", message)
    # Wikis leave the ending out.
    elif found := next((p for p in (path, f"{path}.md") if _exists(agent, p)), None):
        if link.anchor and found.endswith(PAGE_ENDINGS):
            yield from _anchor(agent, document, link, agent.read(found))
    else:
        name = posixpath.basename(path)
        files = (
            posixpath.relpath(f"/{file}", f"/{document.folder}")
            for file in agent.files
            if name[:2].lower() in file.lower()
        )
        message = (
            f"{quote(target)} does not exist{agent.suggest(target, files)}. Add the file, or mend the link."
        )
        yield document.problem(link.offset, "error", message)


def _anchor(agent: AgentFolder, document: Document, link: Link, page: Document | None) -> Iterator[Problem]:
    is_heading = not re.fullmatch(r"|top|L\d+(?:-L\d+)?|\^.*", link.anchor)
    if page and is_heading and markdown.slug(link.anchor) not in page.anchors:
        message = f"{quote(page.path)} has no heading {quote(link.anchor)}. Mend the link."
        yield document.problem(link.offset, "warning", message)


def _page_name(name: str) -> str:
    return re.sub(r"[ _]", "-", re.sub(r"\.(?:mdx?|markdown)$", "", name.casefold()))


def _pages(agent: AgentFolder) -> dict[str, str]:
    """A wiki link names a file by any tail of its path, in any case, with spaces for hyphens."""
    pages: dict[str, str] = {}
    for path in agent.files:
        steps = _page_name(path).split("/")
        for first in range(len(steps)):
            pages.setdefault("/".join(steps[first:]), path)
    return pages


def _wiki_link(
    agent: AgentFolder, document: Document, link: Link, pages: dict[str, str], skills: set[str]
) -> Iterator[Problem]:
    name = _page_name(link.target).lstrip("./")
    path = pages.get(_page_name(posixpath.join(document.folder, name))) or pages.get(name)
    # Obsidian writes [[page|label]], and GitHub [[label|page]].
    other = _page_name(link.label)
    if not name:
        yield from _anchor(agent, document, link, document)
    elif path:
        if link.anchor and path.endswith(PAGE_ENDINGS):
            yield from _anchor(agent, document, link, agent.read(path))
    elif name not in skills and other not in pages and "://" not in name + other:
        message = f"There is no wiki page {quote(link.target)}{agent.suggest(name, pages)}. Add it, or mend the link."
        yield document.problem(link.offset, "error", message)


def _mentioned_skills(document: Document) -> Iterator[tuple[str, int, bool]]:
    """Each name and its offset, and whether it is marked as a name and so is surely one."""
    prose = document.prose
    for word in _SKILL_WORD.finditer(prose):
        window = max(0, word.start() - 90), word.start()
        marked = _MARKED_BEFORE.search(prose, *window) or _MARKED_AFTER.match(prose, word.end())
        if found := marked or _BARE_BEFORE.search(prose, *window):
            name = found[found.lastindex or 0]
            # A single word in bold is as likely emphasis: "a **core** skill".
            if "-" in name or not found[0].startswith("**"):
                yield name, found.start(found.lastindex or 0), marked is not None
    listed = document.field("skills")
    for found in re.finditer(r"\w[\w:-]*", listed.value):
        if ":" not in found[0]:
            yield found[0], document.text.index(found[0], listed.offset), True


def _skill_mentions(agent: AgentFolder, document: Document, skills: set[str]) -> Iterator[Problem]:
    for name, offset, is_marked in _mentioned_skills(document):
        if name not in skills and not is_warned_against(document.text, offset, offset + len(name)):
            message = (
                f"There is no skill {quote(name)}{agent.suggest(name, skills)}. Add it, or mend the name."
            )
            yield document.problem(offset, "error" if is_marked else "warning", message)


def _bundled_files(agent: AgentFolder, skill: Document) -> Iterator[Problem]:
    """Skills point to their own scripts and references in code spans more often than in links."""
    for found in _BUNDLED_FILE.finditer(skill.prose):
        if not any(_exists(agent, posixpath.join(folder, found[1])) for folder in ancestors(skill.path)):
            message = f"{quote(found[1])} is not beside this skill. Add the file, or mend the path."
            yield skill.problem(found.start(), "warning", message)
