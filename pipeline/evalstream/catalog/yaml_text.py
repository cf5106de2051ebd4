"""YAML as people mean it: `no`, `1.10` and `2027-01-02` stay the text that was written."""

import re
from typing import Any

import yaml

from evalstream.errors import BadInput, TooLarge
from evalstream.model.base import Place

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 64
# Beyond one value a byte. Through aliases, a few lines can stand for billions.
MAX_ALIASED_VALUES = 200_000

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,2})?")
_WORDS: dict[str, Any] = {"": None, "~": None}
for _word, _value in (("null", None), ("true", True), ("false", False)):
    _WORDS |= dict.fromkeys((_word, _word.title(), _word.upper()), _value)


class Decimal(float):
    """Keeps its spelling for a field that wants text, such as the version `1.10`."""

    spelling = ""

    def __str__(self) -> str:
        return self.spelling


class Document:
    """The data of a YAML text, and the line of each place in it."""

    def __init__(self, text: str | bytes, name: str) -> None:
        self.name = name
        self._values = -len(text)
        if len(text) > MAX_BYTES:
            raise TooLarge(f"{name} is over the limit of {MAX_BYTES // 2**20} MB")
        try:
            self._check_depth(text)
            self._root = yaml.compose(text, yaml.CBaseLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            cause = ", ".join(filter(None, (error.context, error.problem)))
            raise BadInput(f"{name}:{line}: not valid YAML: {cause}") from None
        except (yaml.YAMLError, UnicodeError) as error:
            raise BadInput(f"{name}: not UTF-8 text: {str(error).splitlines()[0]}") from None
        self.data = self._read(self._root, 0) if self._root else None

    def line_of(self, place: Place) -> int:
        """Where the place is not written, the line of the nearest that holds it."""
        node, line = self._root, 0
        for step in place:
            if isinstance(node, yaml.MappingNode):
                pairs = [pair for pair in node.value if pair[0].value == step]
            else:
                items = node.value if isinstance(node, yaml.SequenceNode) else []
                pairs = [(item, item) for index, item in enumerate(items) if index == step]
            if not pairs:
                break
            line, node = pairs[0][0].start_mark.line, pairs[0][1]
        return line + 1

    def _check_depth(self, text: str | bytes) -> None:
        """The composer recurses in C, where deep nesting would end the process."""
        depth = 0
        for event in yaml.parse(text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise self._refusal(event, f"is nested over {MAX_DEPTH} levels deep")

    def _read(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        if self._values > MAX_ALIASED_VALUES or depth > MAX_DEPTH:
            raise self._refusal(
                node, f"aliases expand to over {MAX_ALIASED_VALUES:,} values or {MAX_DEPTH} levels"
            )
        if isinstance(node, yaml.ScalarNode):
            self._values += len(node.value) // 64
            return node.value if node.style else _plain(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self._read(item, depth + 1) for item in node.value]
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._refusal(key, "a key must be plain text; quote a value that starts with `{`")
            value = self._read(item, depth + 1)
            if key.value in own:
                raise self._refusal(key, f"the key {key.value[:80]!r} appears twice")
            if key.value != "<<" or key.style:
                own[key.value] = value
                continue
            for fields in value if isinstance(value, list) else [value]:
                if not isinstance(fields, dict):
                    raise self._refusal(key, "`<<` takes a mapping")
                merged = fields | merged
        return merged | own

    def _refusal(self, where: Any, cause: str) -> BadInput:
        return BadInput(f"{self.name}:{where.start_mark.line + 1}: {cause}")


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if len(text) < 30 and _DECIMAL.fullmatch(text):
        number = Decimal(text)
        number.spelling = text
        return number
    return text


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else "'" if _plain(text) is not text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
