"""Matchers on a call's arguments."""

from collections.abc import Callable, Hashable
from typing import Any

from evalstream.formats.builder import as_json
from evalstream.model import checks
from evalstream.model.text import composed, folded
from evalstream.scoring.paths import parse_path, values_at
from evalstream.scoring.patterns import compile_pattern


class ArgumentMatcher:
    def __init__(self, config: checks.Matcher) -> None:
        self.path = config.argument_path
        self.steps = parse_path(config.argument_path)
        self._negate = config.negate
        self._satisfied_by, wording = _compile(config)
        self.wording = f"{'no ' if config.negate else ''}{self.path} {wording}"

    def holds(self, arguments: Any) -> bool:
        return any(map(self._satisfied_by, values_at(self.steps, arguments))) != self._negate


def _compile(config: checks.Matcher) -> tuple[Callable[[Any], object], str]:
    match config:
        case checks.ExactMatcher():
            form = composed if config.case_sensitive else folded
            expected = {_comparable(value, form) for value in config.expected_values}
            return lambda value: _comparable(value, form) in expected, f"= {_any_of(config.expected_values)}"
        case checks.ContainsMatcher():
            pieces = [folded(value.strip()) for value in config.expected_values]
            return (
                lambda value: isinstance(value, str) and any(map(folded(value).__contains__, pieces)),
                f"containing {_any_of(config.expected_values)}",
            )
        case checks.RegexMatcher():
            search = compile_pattern(config.pattern, config.ignore_case)
            return (
                lambda value: isinstance(value, str) and search(composed(value).encode()),
                f"matching /{config.pattern}/",
            )
        case checks.NotEmptyMatcher():
            return _not_empty, "filled in"


def _comparable(value: Any, form: Callable[[str], str]) -> Hashable:
    """Python's own equality, except that `true` is not 1 and strings are trimmed."""
    if isinstance(value, str):
        return form(value.strip())
    if isinstance(value, list):
        return list, tuple(_comparable(item, form) for item in value)
    if isinstance(value, dict):
        return frozenset((key, _comparable(item, form)) for key, item in value.items())
    return isinstance(value, bool), value


def _not_empty(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value not in (None, [], {})


def _any_of(values: list[Any]) -> str:
    return " or ".join(map(as_json, values[:5])) + (f" or {len(values) - 5} more" if len(values) > 5 else "")
