"""Groups reasons that say much the same, by the words that they share. No model is needed."""

import re
from collections import Counter
from collections.abc import Sequence
from math import log, sqrt

_WORD = re.compile(r"[^\W\d]\w*(?:'\w+)?")
_ALIKE = 0.5
_MAX_GROUPS = 60


def group_alike(texts: Sequence[str]) -> list[list[int]]:
    """The indexes of each group. Give the commonest texts first: each group is measured by its first.

    Past `_MAX_GROUPS`, a text that is like none of them is left out.
    """
    words = [{word for word in _WORD.findall(text.lower()) if not _is_id(word)} for text in texts]
    spread = Counter(word for own in words for word in own)
    # Words in every reason say nothing about the differences, and words in one say nothing about likeness.
    few = len(texts) < 10
    weight = {w: log(1.1 * len(texts) / n) ** 2 if few or n > 1 else 0.0 for w, n in spread.items()}
    groups: list[tuple[set[str], float, list[int]]] = []
    for index, own in enumerate(words):
        size = sqrt(sum([weight[word] for word in own])) or 1.0
        best, best_likeness = None, _ALIKE
        for first, first_size, members in groups:
            likeness = (
                1 if own == first else sum([weight[word] for word in own & first]) / (size * first_size)
            )
            if likeness >= best_likeness:
                best, best_likeness = members, likeness
        if best is not None:
            best.append(index)
        elif len(groups) < _MAX_GROUPS:
            groups.append((own, size, [index]))
    return [members for _, _, members in groups]


def _is_id(word: str) -> bool:
    return any(map(str.isdigit, word))
