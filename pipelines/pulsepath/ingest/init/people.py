"""Finding the part of some files' paths that tells people apart."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

_DATE = r"(?:19|20)\d\d(?:[-_]?[01]\d(?:[-_]?[0-3]\d(?:[-_T ]?\d\d[-_:]?\d\d(?:[-_:]?\d\d)?Z?)?)?|(?=$))"
_VENDORS_FOLDER = re.compile(
    r"takeout.*|.*fitbit.*|google.*|global export data|physical activity.*|apple.?health.*|garmin.*|di[-_]connect.*"
    r"|oura.*|.*samsung.*|jsons|fit|all data|health.?connect.*|your profile|monitor|activit(y|ies)",
    re.IGNORECASE,
)
_NOT_A_PERSON = re.compile(
    rf"{_DATE}|(?<![a-z])(heart|hr|steps?|sleep|activit|daily|dailies|workout|exercise|export|data|part|page|takeout)"
    r"[a-z]{0,4}(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class People:
    path: str
    """A pattern for these files, and for those of people still to come."""
    user_id_pattern: str
    doubt: str | None


def find_people(paths: Sequence[str], others: Sequence[str] = (), is_file_a_person: bool = True) -> People:
    """`others` are other vendors' files, which may show the people's folders where these alone do not."""
    split = [path.split("/") for path in paths]
    depth = min(map(len, split)) - 1
    places = _varying_folders(split)
    if not places and (by_name := _in_file_names(split, is_file_a_person)):
        return by_name
    places = places or [place for place in _varying_folders(split + [p.split("/") for p in others]) if place < depth]
    doubt = (
        None if len(places) == 1 else "it cannot tell which part of the path is the user's id; check user_id_pattern"
    )
    own = [place for place in range(depth) if split[0][place] and not _VENDORS_FOLDER.fullmatch(split[0][place])]
    if not (places or own):
        return People(_general(split), "{user_id}." if "." in paths[0] else "{user_id}", doubt)
    place = (places or own)[-1]
    above = [_general([parts[n : n + 1] for parts in split]) for n in range(place)]
    below = _general([parts[place + 1 :] for parts in split])
    if len(inner := below.split("/")) > 1 and _VENDORS_FOLDER.fullmatch(inner[0]):
        below = f"{inner[0]}/**"
    return People("/".join([*above, "*", below]), "/".join([*above, "{user_id}/"]), doubt)


def _varying_folders(split: Sequence[Sequence[str]]) -> list[int]:
    places: list[int] = []
    for place, names in enumerate(map(set, zip(*(parts[:-1] for parts in split), strict=False))):
        if any(map(_VENDORS_FOLDER.fullmatch, names)):
            if places:  # Whatever varies further down is the vendor's own filing.
                break
        elif len(names) > 1 and not all(map(_NOT_A_PERSON.match, names)):
            places.append(place)
    return places


def _in_file_names(split: Sequence[Sequence[str]], is_file_a_person: bool) -> People | None:
    """As in `ann.json` and `bob.json`, or `hr_p01_2024-03-01.csv` and `hr_p02_2024-03-02.csv`."""
    folders = {tuple(parts[:-1]) for parts in split}
    stems = {re.sub(rf"(?<=[-_ ]){_DATE}|^{_DATE}(?=[-_ .])", "*", parts[-1]).partition(".")[0] for parts in split}
    # Files in a vendor's folder below another are named by the vendor.
    is_vendors = len(split[0]) > 2 and _VENDORS_FOLDER.fullmatch(split[0][-2]) and any(map(_NOT_A_PERSON.search, stems))
    if len(folders) > 1 or len(stems) < 2 or is_vendors:
        return None
    before = _shared_words(stems)
    after = _shared_words(stem[len(before) :][::-1] for stem in stems)[::-1]
    ids = {stem[len(before) : len(stem) - len(after)] for stem in stems}
    is_clear = is_file_a_person and not any(_NOT_A_PERSON.search(one) or "*" in one or one.isdecimal() for one in ids)
    doubt = None if is_clear else "each file's name is taken for a user's id, but may not be one; check user_id_pattern"
    folder = "".join(f"{name}/" for name in split[0][:-1])
    return People(_general(split), f"{folder}{before}{{user_id}}{after}.", doubt)


def _general(split: Sequence[Sequence[str]]) -> str:
    """The narrowest simple pattern for some paths."""
    pattern: list[str] = []
    for place, names in enumerate(map(set, zip(*split, strict=False))):
        is_last = any(len(parts) == place + 1 for parts in split)
        if is_last and any(len(parts) > place + 1 for parts in split):
            return "/".join([*pattern, "**"])
        endings = {PurePosixPath(name).suffix for name in names}
        if len(names) == 1 and not re.search(_DATE, name := min(names)):
            pattern.append(name)
        else:
            start = re.sub(r"\d.*", "", _shared_words(names))
            pattern.append(f"{start}*{min(endings) if is_last and len(endings) == 1 else ''}")
    return "/".join(pattern)


def _shared_words(names: Iterable[str]) -> str:
    """The start that names have in common, up to its last separator."""
    shared = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return re.sub(r"[^-_ ]*$", "", "".join(letters[0] for letters in shared))
