"""Telling the user of files, and people, that gave no rows."""

from collections import Counter

from pulsepath.ingest.files import RawFile
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.wording import some


def warnings(resolved: ResolvedSource, rows_by_file: dict[RawFile, int]) -> list[str]:
    """A person's files are named by their size and time, since no message may hold an id."""
    rows_by_person = Counter[str | None]()
    for file, n_rows in rows_by_file.items():
        rows_by_person[resolved.source.user_in_path(file.path)] += n_rows
    rows_by_person.pop(None, None)
    nobody_seen = {person for person, n_rows in rows_by_person.items() if not n_rows}
    theirs: list[str] = []
    others: list[str] = []
    for file, n_rows in rows_by_file.items():
        if not n_rows:
            is_theirs = resolved.source.user_in_path(file.path) in nobody_seen
            (theirs if is_theirs else others).append(resolved.name_of(file))
    found = []
    if theirs:
        share = f"{len(nobody_seen):,} of {len(rows_by_person):,} people"
        found.append(f"{resolved.name}: {share} gave no rows; their files: {some(theirs)}")
    if others:
        found.append(f"{resolved.name}: no rows in {some(others)}")
    return found
