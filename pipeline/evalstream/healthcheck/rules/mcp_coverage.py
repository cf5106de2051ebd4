"""A tool that the text refers to and the agent does not have."""

import json
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

import re2

from evalstream.healthcheck.document import Document, Problem
from evalstream.healthcheck.folder import AgentFolder, ancestors
from evalstream.healthcheck.sentences import is_optional, is_ruled_out
from evalstream.healthcheck.wording import quote
from evalstream.model.healthcheck_report import Severity

_MCP_TOOL = re.compile(
    r"mcp\\?_\\?_(?<![A-Za-z0-9]mcp__)(?:[A-Za-z0-9-]|\\?_){1,200}(?:(?<=_)\\?\*|\*(?!\*))?"
)
# Examples of the naming scheme, and the servers that the agent's host brings along.
_NOT_CONFIGURED = re.compile(r"(?i)(?:my[-_]?|your[-_]?)?server(?:[-_]?name)?|ide|claude[-_]ai_.*|\*?")

# RE2 patterns. A bare word counts as a name only if it is spelled like one.
_NAME = r"[a-z][a-z0-9]*(?:(?:_|\\_)[a-z0-9]+|[A-Z][a-z0-9]+)+(?:_\*)?"
_MARK = r"(?:`|\*\*)"
_VERBS = "get|list|search|find|fetch|lookup|create|update|delete|send|cancel|book|transfer"
_MENTIONS: tuple[tuple[Severity, str], ...] = (
    ("error", rf"(?:^|[\s`*(\"'])({_NAME})(?:\(\))?[`*\"']*\s(?:tool|sub-?agent)\b"),
    # With a capital inside, "call showModal()" is as likely about code.
    ("warning", rf"\b(?i:call|invoke)\s+{_MARK}?([a-z]+[A-Z]\w+)\b"),
    (
        "error",
        rf"\b(?i:tool\s+call\s+to|call|invoke|the\s+tool)\s+(?:the\s+)?{_MARK}?({_NAME})(?:[^\w.]|\.\s|\.?$)",
    ),
    ("warning", r"`([a-z][\w-]*)`\s(?:tool|sub-?agent)\b"),
    ("warning", rf"\b(?i:use|using|run|with|via)\s+{_MARK}({_NAME})(?:\(|{_MARK}\s+(?:to|for|when|first)\b)"),
    ("warning", rf"`((?:{_VERBS})(?:_[a-z0-9]+)+)[`(]"),
)


def check(agent: AgentFolder) -> Iterator[Problem]:
    servers_by_folder: dict[str, set[str]] = {}
    for file in agent.mcp_files:
        try:
            servers_by_folder[file.folder] = _servers(file.text)
        except json.JSONDecodeError as error:
            servers_by_folder[file.folder] = {"*"}
            yield file.problem(error.pos, "error", f"No server can be loaded: {error.msg}. Mend the JSON.")
    for document in agent.documents:
        files = [
            servers_by_folder[folder] for folder in ancestors(document.path) if folder in servers_by_folder
        ]
        servers = set[str]().union(*files)
        yield from _mcp_tools(agent, document, servers, is_declared=bool(files or agent.tools))
        if agent.tools:
            yield from _plain_tools(agent, document, servers)


def _servers(text: str) -> set[str]:
    try:
        config = json.loads(text)
    except RecursionError:
        config = None
    # A plugin's file may list its servers at the top.
    servers = config.get("mcpServers", config.get("servers", config)) if isinstance(config, dict) else None
    if not isinstance(servers, dict):
        raise json.JSONDecodeError('expected {"mcpServers": {"<name>": …}}', text, 0)
    return {re.sub(r"[^A-Za-z0-9_-]", "_", name) for name in servers}


def _has(tools: Iterable[str], name: str) -> bool:
    """Either side may end in `*`."""
    return any(
        fnmatchcase(tool, name) or (tool.endswith("*") and name.startswith(tool[:-1])) for tool in tools
    )


def _lists_tools_of(agent: AgentFolder, server: str) -> bool:
    return _has(agent.tools, f"mcp__{server}__*")


def _mcp_tools(
    agent: AgentFolder, document: Document, servers: set[str], is_declared: bool
) -> Iterator[Problem]:
    for found in _MCP_TOOL.finditer(document.text):
        name = found[0].replace("\\", "")
        server, _, tool = name.removeprefix("mcp__").partition("__")
        is_listed = _lists_tools_of(agent, server)
        if is_listed:
            is_known = not tool or _has(agent.tools, name)
        else:
            is_known = _has(servers, server) or _is_from_plugin(server, servers) or tool in agent.tools
        if is_known or _NOT_CONFIGURED.fullmatch(server) or is_ruled_out(document.text, *found.span()):
            continue
        if is_listed:
            message = _undeclared(agent, name)
        elif is_declared:
            message = (
                f"{quote(name)} needs the MCP server {quote(server)}, which the agent does not have"
                f"{agent.suggest(server, servers)}. Add it to .mcp.json or `tools`, or remove the mention."
            )
        else:
            message = f"{quote(name)} cannot be checked. Add a .mcp.json, or give the tools with --config."
        is_certain = is_declared and not is_optional(document.text, *found.span())
        yield document.problem(found.start(), "error" if is_certain else "warning", message)


def _is_from_plugin(server: str, servers: set[str]) -> bool:
    return server.startswith("plugin_") and any(server.endswith(f"_{known}") for known in servers)


def _plain_tools(agent: AgentFolder, document: Document, servers: set[str]) -> Iterator[Problem]:
    known = [*agent.tools, *(tool.rpartition("__")[2] for tool in agent.tools)]
    # .mcp.json does not say which tools a server has, so a plain name might be one of them.
    is_certain = "*" not in known and all(_lists_tools_of(agent, server) for server in servers)
    known = [tool for tool in known if tool != "*"]
    for start, (severity, written) in _mentions(document).items():
        name, place = written.replace("\\", ""), (document.text, start, start + len(written))
        if not (name.startswith("mcp__") or _has(known, name) or is_ruled_out(*place)):
            is_error = is_certain and not is_optional(*place)
            yield document.problem(start, severity if is_error else "warning", _undeclared(agent, name))


def _mentions(document: Document) -> dict[int, tuple[Severity, str]]:
    """The plain names that are spoken of as tools, by offset."""
    mentions: dict[int, tuple[Severity, str]] = {}
    for listed in (document.field("tools"), document.field("allowed-tools")):
        # What stands in brackets, as in `Bash(run_tests:*)`, is not a tool.
        for item in re2.finditer(rf"\([^)]*\)?|\b({_NAME})\b", listed.value):
            if item[1]:
                mentions[listed.offset + item.start()] = "error", item[1]
    for severity, pattern in _MENTIONS:
        for found in re2.finditer(pattern, document.prose):
            mentions.setdefault(found.start(1), (severity, found[1]))
    return mentions


def _undeclared(agent: AgentFolder, name: str) -> str:
    return (
        f"The agent has no tool {quote(name)}{agent.suggest(name, agent.tools)}. "
        "Add it to the resource's `tools`, or remove the mention."
    )
