"""A link to a skill, file or wiki page that is missing."""

import posixpath
import re
from collections.abc import Iterator

from evalstream.healthcheck import markdown
from evalstream.healthcheck.document import Document, Problem
from evalstream.healthcheck.folder import PAGE_ENDINGS, AgentFolder, ancestors, page_name
from evalstream.healthcheck.markdown import Link
from evalstream.healthcheck.sentences import is_optional, is_ruled_out, sentence_around
from evalstream.healthcheck.wording import quote

_NOT_A_FILE = re.compile(
    r"""(?x) ^[A-Za-z][\w+.-]*: | ^// | ^~ | ^www\. | ^[\w-]+\.(?:com|org|io|net|dev|ai)(?:/|$) | ^[\w.]+@
      | [{}<>\[\]$*…] | \.\.\.(?!/) | path/to | ^[A-Z_]+$ | (?i:^[\w-]*(?:url|link|href|path|source|here)$)"""
)
_BUNDLED_FILE = re.compile(r"`((?:\./)?(?:references?|scripts)/[\w./-]{1,200}\.\w{1,5})`")

_SKILL_NAME = r"[a-z0-9]+(?:[-_][a-z0-9]+)*"
_SKILL_WORD = re.compile(r"[Ss]kill\b")
_MARKED_BEFORE = re.compile(rf"(?:`/?({_SKILL_NAME})`|\*\*({_SKILL_NAME})\*\*)\s\Z")
_BARE_BEFORE = re.compile(
    r"(?i:\b(?:use|see|load|invoke|run|follow)\s(?:the\s)?)([a-z0-9]+(?:-[a-z0-9]+)+)\s\Z"
)
_MARKED_AFTER = re.compile(
    rf"""(?<=\s[Ss]kill)\s`/?({_SKILL_NAME})`|(?<=Skill)\(["']?({_SKILL_NAME})["']?\)"""
)
_CREDIT = re.compile(r"(?i)\b(?:adapted|derived|forked|ported) from|\b(?:based on|inspired by)\b(?!.*,)")


def check(agent: AgentFolder) -> Iterator[Problem]:
    skills = {posixpath.basename(skill.folder) or agent.root.name for skill in agent.skills}
    skills |= {skill.field("name").value for skill in agent.skills} - {""}
    for document in agent.documents:
        for link in (*markdown.links(document.plain), *markdown.imports(document.plain)):
            yield from _file_link(agent, document, link)
        for link in markdown.wiki_links(document.plain):
            yield from _wiki_link(agent, document, link, skills)
        yield from _skill_mentions(agent, document, skills)
    for skill in agent.skills:
        yield from _bundled_files(agent, skill)
    yield from agent.unread


def _file_link(agent: AgentFolder, document: Document, link: Link) -> Iterator[Problem]:
    if not link.target:
        yield from _anchor(document, link, document)
        return
    target = re.sub(r":\d+(?:[-:]\d+)?$", "", link.target).replace("\\", "/")
    is_absolute = target.startswith("/")
    if _NOT_A_FILE.search(target) or (is_absolute and not target.endswith(PAGE_ENDINGS)):
        return
    path = posixpath.normpath(target[1:] if is_absolute else posixpath.join(document.folder, target))
    if agent.locate(path) is None:
        message = f"{quote(target)} is outside the folder and was not checked. Ship it with the agent."
        yield document.problem(link.offset, "warning", message)
    # Wikis leave the ending out.
    elif found := next(filter(agent.has, (path, f"{path}.md")), None):
        yield from _anchor(document, link, agent.linked_page(found) if link.anchor else None)
    else:
        message = f"{quote(target)} does not exist{_meant(agent, document, path)}. Add it, or mend the link."
        yield document.problem(link.offset, "error", message)


def _meant(agent: AgentFolder, document: Document, path: str) -> str:
    """A file of that name elsewhere, or one of nearly that name in the same folder."""
    folder, name = posixpath.split(path)
    moved = agent.by_name.get(page_name(name), [])
    if len(moved) == 1:
        return f" (did you mean {quote(posixpath.relpath(f'/{moved[0]}', f'/{document.folder}'))}?)"
    places = (file.rpartition("/") for file in agent.files)
    return agent.suggest(name, (other for parent, _, other in places if parent == folder))


def _anchor(document: Document, link: Link, page: Document | None) -> Iterator[Problem]:
    is_heading = not re.fullmatch(r"|top|L\d+(?:-L\d+)?|\^.*", link.anchor)
    if page and is_heading and markdown.slug(link.anchor) not in page.anchors:
        message = f"{quote(page.path)} has no heading {quote(link.anchor)}. Mend the link."
        yield document.problem(link.offset, "warning", message)


def _page(agent: AgentFolder, document: Document, written: str) -> str | None:
    """A wiki link names a file by any tail of its path. Of several, the one beside the link wins."""
    tail = "/" + page_name(written).lstrip("./")
    paths = [p for p in agent.by_name.get(posixpath.basename(tail), []) if f"/{page_name(p)}".endswith(tail)]
    return min(paths, key=lambda path: posixpath.dirname(path) != document.folder, default=None)


def _wiki_link(agent: AgentFolder, document: Document, link: Link, skills: set[str]) -> Iterator[Problem]:
    # Obsidian writes [[page|label]], and GitHub [[label|page]].
    path = _page(agent, document, link.target) or _page(agent, document, link.label)
    if not link.target:
        yield from _anchor(document, link, document)
    elif path:
        yield from _anchor(document, link, agent.linked_page(path) if link.anchor else None)
    elif page_name(link.target) not in skills and "://" not in link.target + link.label:
        meant = agent.suggest(page_name(link.target), agent.by_name)
        message = f"There is no wiki page {quote(link.target)}{meant}. Add it, or mend the link."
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
            yield found[0], listed.offset + found.start(), True


def _skill_mentions(agent: AgentFolder, document: Document, skills: set[str]) -> Iterator[Problem]:
    for name, start, is_marked in _mentioned_skills(document):
        place = document.text, start, start + len(name)
        if name in skills or is_ruled_out(*place) or _CREDIT.search(sentence_around(*place)[0]):
            continue
        message = f"There is no skill {quote(name)}{agent.suggest(name, skills)}. Add it, or mend the name."
        yield document.problem(
            start, "error" if is_marked and not is_optional(*place) else "warning", message
        )


def _bundled_files(agent: AgentFolder, skill: Document) -> Iterator[Problem]:
    """Skills point to their own scripts and references in code spans more often than in links."""
    for found in _BUNDLED_FILE.finditer(skill.prose):
        if not any(agent.has(posixpath.join(folder, found[1])) for folder in ancestors(skill.path)):
            message = f"{quote(found[1])} is not beside this skill. Add the file, or mend the path."
            yield skill.problem(found.start(), "warning", message)
