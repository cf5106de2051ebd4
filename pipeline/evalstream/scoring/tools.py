"""Checks on the tools that the agent called."""

from collections.abc import Callable
from functools import lru_cache

from evalstream.formats.builder import as_json
from evalstream.model import checks
from evalstream.model.resource import Tool
from evalstream.model.transcript import Part, Transcript
from evalstream.scoring.finding import Finding, Rule, Setting, numbers, where
from evalstream.scoring.matchers import ArgumentMatcher
from evalstream.scoring.paths import values_at


def names_tool(tool_id: str, name: str) -> bool:
    return name.startswith(tool_id[:-1]) if tool_id.endswith("*") else name == tool_id


def tools_named(tool_id: str, declared: list[Tool]) -> list[Tool]:
    return [tool for tool in declared if any(names_tool(tool_id, name) for name in tool.names)]


def tool_test(tool_id: str, declared: list[Tool]) -> Callable[[str], bool]:
    """Whether a called name is `tool_id`, by itself or through an alias."""
    aliases = {name for tool in tools_named(tool_id, declared) for name in tool.names}
    return lru_cache(maxsize=1024)(lambda name: name in aliases or names_tool(tool_id, name))


def _on_calls(node_id: str | None, rule: Callable[[list[Part]], Finding]) -> Rule:
    def scoped(transcript: Transcript) -> Finding:
        if node_id is not None:
            transcript = transcript.of_node(node_id)
        if transcript.maybe_calls:
            cited = numbers(transcript.maybe_calls)
            return "SUSPECT", f"A part of unknown kind in {where(cited)} may be a tool call.", cited
        return rule(transcript.calls)

    return scoped


class _Usage:
    def __init__(self, config: checks.ToolUsage, setting: Setting) -> None:
        self.config = config
        self.setting = setting
        self.is_tool = tool_test(config.tool_id, setting.resource.tools_of(config.node_id))
        self.matchers = [ArgumentMatcher(matcher) for matcher in config.argument_matchers]
        wanted = "any tool" if config.tool_id == "*" else config.tool_id
        if self.matchers:
            wanted += " with " + setting.show(" and ".join(m.wording for m in self.matchers), 300)
        wanted += f" in node {config.node_id}" if config.node_id else ""
        count = config.count or 0
        self.least = 0 if config.operator == "at_most" else count
        self.most = float("inf") if config.operator == "at_least" else count
        if config.position != "anywhere":
            self.expected = f"Expected the {config.position} call to be {wanted}"
        elif self.most == 0:
            self.expected = f"Expected no call of {wanted}"
        else:
            self.expected = f"Expected {str(config.operator).replace('_', ' ')} {_calls(count)} of {wanted}"
        self.passed: Finding = "PASS", f"{self.expected}, and so it was.", ()

    def matches(self, call: Part) -> bool | None:
        """None if that hangs on arguments which cannot be read."""
        try:
            arguments = call.arguments()
        except ValueError:
            return None
        return all(matcher.holds(arguments) for matcher in self.matchers)

    def anywhere(self, calls: list[Part]) -> Finding:
        is_tool = self.is_tool
        matching = of_tool = [call for call in calls if is_tool(call.tool)]
        unreadable: list[Part] = []
        if self.matchers:
            answers = [(call, self.matches(call)) for call in of_tool]
            matching = [call for call, answer in answers if answer]
            unreadable = [call for call, answer in answers if answer is None]
        fewest, utmost = len(matching), len(matching) + len(unreadable)
        if self.least <= fewest and utmost <= self.most:
            return self.passed
        if utmost >= self.least and fewest <= self.most:
            return self.unsure(unreadable)
        if matching:
            cited = numbers(matching)
            return "FAIL", f"{self.expected}; the agent made {fewest}, in {where(cited)}.", cited
        if of_tool:
            return self.mismatch(of_tool[-1])
        called = self.setting.show(", ".join(sorted({call.tool for call in calls})), 200)
        instead = f"it called only {called}" if calls else "it called no tool"
        return "FAIL", f"{self.expected}; the agent made none: {instead}.", numbers(calls)

    def at_end(self, calls: list[Part]) -> Finding:
        if not calls:
            return "FAIL", f"{self.expected}; the agent called no tool.", ()
        call = calls[0 if self.config.position == "first" else -1]
        if not self.is_tool(call.tool):
            return (
                "FAIL",
                f"{self.expected}; it was {self.setting.show(call.tool)}, in message {call.number}.",
                [call.number],
            )
        answer = self.matches(call) if self.matchers else True
        return self.passed if answer else self.unsure([call]) if answer is None else self.mismatch(call)

    def unsure(self, calls: list[Part]) -> Finding:
        cited = numbers(calls)
        return "SUSPECT", f"{self.expected}; the arguments in {where(cited)} are not valid JSON.", cited

    def mismatch(self, call: Part) -> Finding:
        try:
            arguments = call.arguments()
        except ValueError:
            return (
                "FAIL",
                f"{self.expected}; the arguments in message {call.number} are not valid JSON.",
                [call.number],
            )
        matcher = next(matcher for matcher in self.matchers if not matcher.holds(arguments))
        # Masked with its keys in place, which is how a password is known.
        values = values_at(matcher.steps, self.setting.masker.value(arguments))
        was = self.setting.show(", ".join(map(as_json, values))) if values else "missing"
        return "FAIL", f"{self.expected}; in message {call.number}, {matcher.path} was {was}.", [call.number]


def tool_usage(config: checks.ToolUsage, setting: Setting) -> Rule:
    usage = _Usage(config, setting)
    return _on_calls(config.node_id, usage.anywhere if config.position == "anywhere" else usage.at_end)


def tool_order(config: checks.ToolOrder, setting: Setting) -> Rule:
    declared = setting.resource.tools_of(config.node_id)
    is_before, is_after = tool_test(config.before, declared), tool_test(config.after, declared)
    expected = f"Expected {config.before} before each call of {config.after}"
    passed: Finding = "PASS", f"{expected}, and so it was.", ()

    def rule(calls: list[Part]) -> Finding:
        early = []
        for call in calls:
            if is_after(call.tool):
                early.append(call)
            if is_before(call.tool):
                break
        if not early:
            return passed
        cited = numbers(early)
        return "FAIL", f"{expected}; none came before the call in {where(cited)}.", cited

    return _on_calls(config.node_id, rule)


def _calls(count: int) -> str:
    return "1 call" if count == 1 else f"{count} calls"
