"""As much Markdown as the rules need. A full parser would take longer than the whole check."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

_FENCE = re.compile(r"\n[ \t>]*+(?:(?:[-*+]|\d+\.) ++)?(`{3,}+|~{3,}+)(.*)")
_INDENTED = re.compile(r"\n[^\s*+\d>-].*+\n\n++((?:(?: {4}|\t).*+\n*+)+)")
_CODE_SPAN = re.compile(r"`(?<![`\\]`)(`{0,2}+)(?!`)(?:[^`\n]++|\n(?!\n)|(?!`\1(?!`))`++){1,20}`\1(?!`)")
_COMMENT = re.compile(r"<!--(?<!`<!--)(?:[^<-]++|-(?!->)|<(?!!--)){0,500}-->")

_TARGET = r"(?:<(?P<angled>[^<>\n]{1,500})>|(?P<bare>(?:[^\s()\\]|\\.|\([^\s()]{0,100}+\)){1,500}))"
_TITLE = r"""(?:\s{1,20}(?:"[^"\n]{0,300}"|'[^'\n]{0,300}'))?"""
_INLINE = re.compile(rf"\]\((?<!\\\]\()[ \t]*+{_TARGET}{_TITLE}[ \t]*+\)")
_SPACED = re.compile(r"\]\((?P<bare>[\w./-]{1,200}+(?: [\w./-]{1,100}+){1,9}(?<=\.md))\)")
_DEFINITION = re.compile(rf"\n {{0,3}}\[[^\]\[\n^]{{1,200}}+\]:[ \t]*+{_TARGET}{_TITLE}[ \t]*+(?=\n|\Z)")
_LABEL = re.compile(r"(?<![\\A-Za-z0-9\]])\[(?:[^\[\]\\]|\\.|\[[^\[\]]*+\])*\Z", re.DOTALL)
_WIKI = re.compile(r"\[\[(?<![\\\w]\[\[)([^\[\]\n|\\]{1,200}+)(?:\\?\|([^\[\]\n]{0,200}+))?\]\](?!\()")
_IMPORT = re.compile(r"@(?<!\S@)([\w./-]{1,300}\.md)\b(?![.-]\w)")

_HEADING = re.compile(r"(?m)^[ >]{0,3}#{1,6}[ \t]++(.++)|^(\S.*+)\n(?:=++|--++)[ \t]*$")
_NAMED_ANCHOR = re.compile(r"""\b(?:id|name)=["']([^"'\n]{1,200})|\{#([\w-]{1,200})\}""")


class Link(NamedTuple):
    target: str
    anchor: str
    offset: int
    label: str = ""


def _blank(text: str, spans: list[tuple[int, int]], filler: str) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], filler * (end - start)]
        position = end
    return "".join(pieces) + text[position:]


def _fenced(text: str) -> Iterator[tuple[int, int]]:
    opening = None
    for fence in _FENCE.finditer("\n" + text):
        if opening is None:
            opening = None if "`" in fence[2] else fence
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            yield opening.start(), fence.end() - 1
            opening = None
    if opening:
        yield opening.start(), len(text)


def without_blocks(text: str) -> str:
    text = _blank(text, list(_fenced(text)), "\n")
    text = _blank(text, [found.span() for found in _COMMENT.finditer(text)], " ")
    # An indented line after a paragraph is code. After a list item it goes on with the item.
    indented = [(found.start(1) - 1, found.end() - 1) for found in _INDENTED.finditer("\n" + text)]
    return _blank(text, indented, "\n")


def without_code_spans(text: str) -> str:
    return _blank(text, [found.span() for found in _CODE_SPAN.finditer(text)], " ")


def links(plain: str) -> Iterator[Link]:
    """Inline links, images and link definitions, with their escapes undone."""
    for found in (*_INLINE.finditer(plain), *_SPACED.finditer(plain)):
        if _LABEL.search(plain[max(0, found.start() - 300) : found.start()]):
            yield _link(found, found.start())
    for found in _DEFINITION.finditer("\n" + plain):
        # `[Note]: important` is more often a line of a template than a definition.
        if re.search(r"[./#]\w", found[found.lastgroup or 0]):
            yield _link(found, found.start())


def _link(found: re.Match[str], offset: int) -> Link:
    written = html.unescape(re.sub(r"\\([^\w\s]|_)", r"\1", found[found.lastgroup or 0]))
    target, _, anchor = written.partition("#")
    return Link(unquote(target.partition("?")[0]), unquote(anchor), offset)


def wiki_links(plain: str) -> Iterator[Link]:
    for found in _WIKI.finditer(plain):
        page, _, anchor = found[1].partition("#")
        # Not a shell test, a nested list or a blank in a template.
        if not re.search(r"""^\s+[-!$]|["$={}<>]|^'|^[\d\s,.-]+$|^[A-Z]+_[A-Z_]+$""", found[1]):
            yield Link(page.strip(), anchor.strip(), found.start(), (found[2] or "").strip())


def imports(plain: str) -> Iterator[Link]:
    """`@docs/style.md`, by which one instruction file takes in another."""
    return (Link(found[1], "", found.start()) for found in _IMPORT.finditer(plain))


def slug(heading: str) -> str:
    """GitHub's anchor for a heading, less the hyphens and underscores, on which renderers differ."""
    return re.sub(r"[\W_]", "", heading.casefold())


def anchors(prose: str) -> set[str]:
    found = {slug(name[1] or name[2]) for name in _NAMED_ANCHOR.finditer(prose)}
    seen: Counter[str] = Counter()
    for heading in _HEADING.finditer(prose):
        title = (heading[1] or heading[2])[:500]
        name = slug(html.unescape(re.sub(r"\]\([^)]*\)|\{#[\w-]+\}|</?[a-z][^>]*>", "", title)))
        found |= {f"{name}{seen[name] or ''}", slug(title)}
        seen[name] += 1
    return found
