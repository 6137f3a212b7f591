"""Labels for the explorer's screens: two short lines at most, and no two alike."""

import re
from collections import defaultdict
from itertools import zip_longest

WIDTH = 13


def labels(names: list[str]) -> list[str]:
    shown = {name: _shortened(name, len(name) - WIDTH + 1) for name in names}
    # Names that start and end alike show the stretch where they part, and failing that a number.
    for alike in _clashes(shown):
        parting = next(place for place, letters in enumerate(zip_longest(*alike)) if len(set(letters)) > 1)
        shown |= {name: _shortened(name, max(0, parting - 3)) for name in alike}
    for alike in _clashes(shown):
        shown |= {name: f"{shown[name][:-4]} #{names.index(name)}" for name in alike}
    return [shown[name] for name in names]


def _shortened(name: str, start: int) -> str:
    """A name that is too long keeps its beginning, and the stretch from `start`."""
    if len(name) <= WIDTH:
        return name
    if len(name) <= 2 * WIDTH:
        breaks = [found.end() for found in re.finditer(r"[\W_]", name) if len(name) - WIDTH <= found.end() <= WIDTH]
        at = max(breaks, default=WIDTH)
        return f"{name[:at]}\n{name[at:]}"
    end = start + WIDTH - 1
    return f"{name[: WIDTH - 1]}…\n{name[start:end]}{'…' if end < len(name) else ''}"


def _clashes(shown: dict[str, str]) -> list[list[str]]:
    names = defaultdict(list)
    for name, label in shown.items():
        names[label].append(name)
    return [alike for alike in names.values() if len(alike) > 1]
