"""Skills whose descriptions are so alike that they should be merged."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from evalstream.healthcheck.document import Document, Problem
from evalstream.healthcheck.folder import AgentFolder
from evalstream.healthcheck.wording import quote

# The share of their words that two descriptions have in common (Jaccard's index).
THRESHOLD = 0.55
_FEW = 3

_SAYS_NOTHING = """
    a about also an and any are as ask asks at be by can do for from has have help helps how i if in into is
    it its me mention mentions my need needs of on or our s should skill that the their them they this to
    trigger triggers use used user users using want wants was we what when whenever which will with you your
"""
_STOP_WORDS = frozenset(_SAYS_NOTHING.split())
# Chinese and Japanese have no spaces, so there each character counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_HOST_FOLDER = re.compile(r"(?<![^/])\.\w+/skills/")


class _Description(NamedTuple):
    skill: Document
    words: frozenset[str]
    names: frozenset[str]


def check(agent: AgentFolder) -> Iterator[Problem]:
    # One skill is often copied for each host: into .claude/skills and .agents/skills, say.
    distinct = {_HOST_FOLDER.sub("skills/", skill.path): skill for skill in reversed(agent.skills)}
    descriptions = [_describe(skill) for skill in reversed(distinct.values())]
    frequency = Counter(word for description in descriptions for word in description.words)
    # Two alike descriptions must share a few of the rarest words of each, so only those pairs are compared.
    # A skill that is reported is not listed, so ten copies give nine findings and not forty-five.
    listed: defaultdict[str, list[int]] = defaultdict(list)
    for number, description in enumerate(descriptions):
        by_rarity = sorted(description.words, key=lambda word: (frequency[word], word))
        fewest_common = math.floor(THRESHOLD * len(by_rarity))
        rarest = by_rarity[: len(by_rarity) - fewest_common + _FEW]
        hits = Counter(chain.from_iterable(listed[word] for word in rarest))
        needed = min(_FEW, fewest_common)
        others = (other for other, count in hits.items() if count >= needed)
        share, other = max(((_share(description, descriptions[o]), o) for o in others), default=(0.0, 0))
        if share >= THRESHOLD:
            yield description.skill.problem(
                description.skill.field("description").offset,
                "warning",
                f"This description shares {share:.0%} of its words with "
                f"{quote(descriptions[other].skill.path)}. Merge the skills, or say when each one applies.",
            )
        else:
            for word in rarest:
                listed[word].append(number)


def _describe(skill: Document) -> _Description:
    text = skill.field("description").value
    words = {_stem(word) for word in _WORD.findall(text.casefold()) if word not in _STOP_WORDS}
    capitalised = re.findall(r"(?<=[\w,] )[A-Z][^\W_]+|(?<= \.)[a-z]+", text)
    return _Description(
        skill, frozenset(words), frozenset(words & {_stem(w.casefold()) for w in capitalised})
    )


def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(?:ies|ing|ed|es|e|y|(?<!s)s)$", "", word)


def _share(one: _Description, other: _Description) -> float:
    # One sentence about Jira and again about Linear: the names tell the agent which to pick.
    if not one.names <= other.words and not other.names <= one.words:
        return 0.0
    common = len(one.words & other.words)
    return common / (len(one.words) + len(other.words) - common)
