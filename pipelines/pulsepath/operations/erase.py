"""Removing people from every version of the lake, and from everything exported from it.

A journal is written before anything changes. While it exists, every command that writes finishes the erasure first.
"""

from collections.abc import Sequence

import duckdb
from pydantic import BaseModel, ValidationError

from pulsepath.config import Config
from pulsepath.engine.connection import explained, working_connection
from pulsepath.engine.states import described
from pulsepath.errors import ConfigError, LakeError, PulsepathError
from pulsepath.ingest.erasure import identities
from pulsepath.lake.cleanup import drop_leftovers
from pulsepath.lake.damage import with_damage_set_aside
from pulsepath.lake.erasure import JOURNAL, salted_hash
from pulsepath.lake.leftovers import DATA_FILE
from pulsepath.lake.manifest import Manifest, commit, kept_manifests, write_manifest
from pulsepath.lake.reader import drop_version_folders, point_readers_at
from pulsepath.lake.store import Store, open_store
from pulsepath.lake.writer import Writer
from pulsepath.operations.erasing.scrub import Scrubber
from pulsepath.operations.erasing.search import Search
from pulsepath.operations.writing import sole_writer
from pulsepath.outputs.exports import rewrite_exports


class Journal(BaseModel):
    names: list[str]
    """The people's ids, and those of devices that only they used."""
    row_keys: list[str]
    """Their anonymous rows on devices that others use too."""
    words: list[str]
    replaced: list[str] = []
    """Files that no version lists any more."""


def erase(config: Config, user_ids: Sequence[str]) -> str:
    """Raises PulsepathError if an id is not found, once the others are erased and it too is kept out."""
    typed = list(dict.fromkeys(user_id.strip() for user_id in user_ids))
    if not all(typed):
        raise ConfigError("a user id cannot be empty")
    finish_erasure(config)
    with sole_writer(config, "erasure") as (current, writer):
        with explained("erase"), working_connection(config, writer.store) as db:
            versions = _versions(writer.store, current)
            search = Search(db, writer.store, versions)
            spellings = identities(db, search.show, typed)
            names = sorted({name for names in spellings.values() for name in names})
            known = search.knows(names)
            row_keys = sorted(search.other_identities(names))
            words = sorted(search.words_of_theirs_alone([*names, *row_keys]))
            manifest, unread = _carry_out(db, writer, versions, Journal(names=names, row_keys=row_keys, words=words))
        _conclude(config, writer.store, manifest)

    found = [user_id for user_id in typed if known.intersection(spellings[user_id])]
    earlier = [user_id for user_id in typed if salted_hash(current.salt, user_id) in current.erased]
    said = _account(len(found), len({*earlier} - {*found}), versions, manifest, unread)
    if missing := [str(place) for place, user_id in enumerate(typed, 1) if user_id not in (*found, *earlier)]:
        which = "that id" if len(typed) == 1 else f"id number {', '.join(missing)} of those given"
        problem = f"no such person was found for {which}; letter case counts. Any rows that come under it stay out."
        raise PulsepathError(f"{problem} {said}".strip())
    return said


def finish_erasure(config: Config) -> None:
    """Completes an erasure that was killed, if there is one."""
    if open_store(config.lake_location).read(JOURNAL) is None:
        return
    with sole_writer(config, "erasure") as (current, writer):
        if (content := writer.store.read(JOURNAL)) is None:
            return
        try:
            journal = Journal.model_validate_json(content)
        except ValidationError:
            writer.store.delete(JOURNAL)
            raise LakeError("the record of an unfinished erasure was damaged; repeat that `pulsepath erase`") from None
        with explained("finish an erasure"), working_connection(config, writer.store) as db:
            manifest, _ = _carry_out(db, writer, _versions(writer.store, current), journal)
        _conclude(config, writer.store, manifest)


def _versions(store: Store, current: Manifest) -> list[Manifest]:
    """Those that are kept, and then the one to build on."""
    return with_damage_set_aside(store, [described(manifest) for manifest in (*kept_manifests(store), current)])


def _carry_out(
    db: duckdb.DuckDBPyConnection, writer: Writer, versions: list[Manifest], journal: Journal
) -> tuple[Manifest, int]:
    """Returns the new version, and the number of damaged files that could not be searched and so were deleted."""
    store, (*older, current) = writer.store, versions
    store.write(JOURNAL, journal.model_dump_json().encode())
    scrubber = Scrubber(db, writer, [*journal.names, *journal.row_keys], journal.names, journal.words)
    erased = sorted({*current.erased, *(salted_hash(current.salt, user_id) for user_id in scrubber.ids)})
    *rewritten, newest = (
        old.model_copy(update={"erased": erased, "tables": {n: scrubber.table(n, t) for n, t in old.tables.items()}})
        for old in versions
    )
    wanted = set().union(*(manifest.paths for manifest in (*rewritten, newest)))
    replaced = set(journal.replaced).union(*(manifest.paths for manifest in older)) - wanted
    store.write(JOURNAL, journal.model_copy(update={"replaced": sorted(replaced)}).model_dump_json().encode())

    manifest = commit(store, current, kind="erasure", erased=erased, tables=newest.tables)
    point_readers_at(store, manifest)
    for old in rewritten:
        write_manifest(store, old)
    drop_version_folders(store, [manifest])
    for path in replaced:
        store.delete(path)
    drop_leftovers(store, "data")

    whole = {file.path for old in (*rewritten, newest) for state in old.tables.values() for file in state.all_files}
    strays = [path for path in store.names("data") if DATA_FILE.fullmatch(path) and path not in whole]
    unread = [path for path in strays if not scrubber.stray_file(path)]
    for path in unread:
        store.delete(path)
    return manifest, len(unread)


def _conclude(config: Config, store: Store, manifest: Manifest) -> None:
    """An output that is down must not stop later runs, which bring it up to date by themselves."""
    try:
        rewrite_exports(config, store, manifest)
    except PulsepathError as error:
        store.delete(JOURNAL)
        raise PulsepathError(f"erased from the lake, but not yet from everything that it feeds: {error}") from error
    store.delete(JOURNAL)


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
