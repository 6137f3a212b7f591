"""Removing people from every version of the lake, and from everything exported from it."""

from collections.abc import Sequence

from pulsepath.config import Config
from pulsepath.engine.connection import explained, working_connection
from pulsepath.errors import ConfigError, PulsepathError
from pulsepath.ingest.erasure import identities
from pulsepath.lake.erasure import salted_hash
from pulsepath.lake.manifest import Manifest
from pulsepath.operations.erasing.journal import Journal, carry_out, conclude, versions_to_scrub
from pulsepath.operations.erasing.search import Search
from pulsepath.operations.writing import sole_writer


def erase(config: Config, user_ids: Sequence[str]) -> str:
    """Raises PulsepathError if an id is not found, once the others are erased and it too is kept out."""
    typed = list(dict.fromkeys(user_id.strip() for user_id in user_ids))
    if not all(typed):
        raise ConfigError("a user id cannot be empty")
    with sole_writer(config, "erasure") as (current, writer):
        with explained("erase"), working_connection(config, writer.store) as db:
            versions = versions_to_scrub(writer.store, current)
            search = Search(db, writer.store, versions)
            spellings = identities(db, search.show, typed)
            names = sorted({name for names in spellings.values() for name in names})
            known = search.knows(names)
            row_keys = sorted(search.other_identities(names))
            words = sorted(search.words_of_theirs_alone([*names, *row_keys]))
            manifest, unread = carry_out(db, writer, versions, Journal(names=names, row_keys=row_keys, words=words))
        conclude(config, writer.store, manifest)

    found = [user_id for user_id in typed if known.intersection(spellings[user_id])]
    earlier = [user_id for user_id in typed if salted_hash(current.salt, user_id) in current.erased]
    said = _account(len(found), len({*earlier} - {*found}), versions, manifest, unread)
    if missing := [str(place) for place, user_id in enumerate(typed, 1) if user_id not in (*found, *earlier)]:
        which = "that id" if len(typed) == 1 else f"id number {', '.join(missing)} of those given"
        problem = f"no such person was found for {which}; letter case counts. Any rows that come under it stay out."
        raise PulsepathError(f"{problem} {said}".strip())
    return said


def _account(n_found: int, n_earlier: int, versions: list[Manifest], manifest: Manifest, unread: int) -> str:
    said = []
    if n_found:
        before, after = (
            sum(file.rows for state in version.tables.values() if state.id_columns for file in state.all_files)
            for version in (versions[-1], manifest)
        )
        said.append(
            f"Erased {n_found} user id(s): {before - after:,} rows, from all {len(versions) - 1} kept version(s). They "
            "stay out from now on. The next run retrains the models and recomputes the totals. Your source files are "
            "untouched."
        )
    if n_earlier:
        said.append(f"{n_earlier} user id(s) were already kept out, and have no rows.")
    if unread:
        said.append(
            f"{unread} damaged file(s) could not be searched, and were deleted; run `pulsepath verify --repair`."
        )
    return " ".join(said)
