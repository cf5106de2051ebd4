"""Makes a transcript fit: long tool results go first, then any huge part, then the middle."""

from collections.abc import Callable

from evalstream.llm import byte_size
from evalstream.scoring.judge.render import Element, Rendered, Section

MIN_ROOM = 1000
"""In fewer bytes than these, no conversation can be shown."""

_KEPT_OF_A_RESULT = 800
_MARK = 40  # the most bytes that a `<cut/>` or an `<omitted/>` takes


def truncate(sections: list[Section], room: int) -> Rendered:
    """At most `room` bytes of the transcript."""
    shown = _shorten(sections, room, _KEPT_OF_A_RESULT, lambda element: element.kind == "result")
    shown = _shorten(shown, room, room // 4, lambda element: element.kind != "result")
    if _size(shown) > room:
        shown = _drop_middles(shown, room)
    cut = sum("<cut " in element.text for section in shown for element in section.elements)
    before, after = _count(sections), _count(shown)
    words = [f"{cut:,} of its parts shortened"] if cut else []
    words += [f"{before - after:,} of its {before:,} parts left out"] if after < before else []
    return Rendered.of(shown, " and ".join(words))


def _size(sections: list[Section]) -> int:
    return sum(byte_size(str(section)) for section in sections)


def _count(sections: list[Section]) -> int:
    return sum(element.number is not None for section in sections for element in section.elements)


def _shorten(
    sections: list[Section], room: int, floor: int, applies: Callable[[Element], bool]
) -> list[Section]:
    """Cut the longest texts to one length: the greatest that fits, but no less than `floor`."""
    sizes = [byte_size(e.text) for section in sections for e in section.elements if applies(e)]
    left = room - _size(sections) + sum(sizes)
    for done, size in enumerate(sorted(sizes)):
        if size > (share := left // (len(sizes) - done)):
            most = max(share, floor)
            return [
                section._replace(elements=[_cut(e, most) if applies(e) else e for e in section.elements])
                for section in sections
            ]
        left -= size
    return sections


def _cut(element: Element, most: int) -> Element:
    if byte_size(element.text) <= most:
        return element
    data, half = element.text.encode(errors="replace"), (most - _MARK) // 2
    start, end = data[:half].decode(errors="ignore"), data[-half:].decode(errors="ignore")
    return element._replace(text=f'{start}<cut bytes="{len(data) - 2 * half}"/>{end}')


def _drop_middles(sections: list[Section], room: int) -> list[Section]:
    """Each conversation keeps its two ends, so the orchestrator's last words are not lost among nodes."""
    nearest_an_end_first = sorted(
        (min(index, len(section.elements) - 1 - index), place, -index)
        for place, section in enumerate(sections)
        for index in range(len(section.elements))
    )
    kept: dict[int, list[int]] = {}
    room -= _MARK
    for _, place, from_end in nearest_an_end_first:
        section = sections[place]
        room -= byte_size(str(section.elements[-from_end]))
        if place not in kept:
            room -= byte_size(section.opening + section.closing) + _MARK
        if room < 0:
            break
        kept.setdefault(place, []).append(-from_end)
    shown = [_only(sections[place], kept.get(place, [])) for place in sorted({0, *kept})]
    if lost := sum(len(s.elements) for place, s in enumerate(sections) if place not in kept):
        shown.append(Section("", [_gap(lost)], ""))
    return shown


def _only(section: Section, indexes: list[int]) -> Section:
    elements = [section.elements[index] for index in sorted(indexes)]
    if 0 < len(elements) < len(section.elements):
        elements.insert(len(elements) // 2, _gap(len(section.elements) - len(elements)))
    return section._replace(elements=elements)


def _gap(parts: int) -> Element:
    return Element(None, "other", f'<omitted parts="{parts}"/>\n')
