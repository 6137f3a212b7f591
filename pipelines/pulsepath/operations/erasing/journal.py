"""Carrying out an erasure so that it survives a kill.

A journal is written before anything changes. While it exists, whoever takes the writer's lock finishes it first.
"""

import duckdb
from pydantic import BaseModel, ValidationError

from pulsepath.config import Config
from pulsepath.engine.connection import explained, working_connection
from pulsepath.engine.states import described
from pulsepath.errors import LakeError, PulsepathError
from pulsepath.lake.cleanup import drop_leftovers
from pulsepath.lake.damage import with_damage_set_aside
from pulsepath.lake.erasure import JOURNAL, salted_hash
from pulsepath.lake.leftovers import DATA_FILE
from pulsepath.lake.manifest import Manifest, commit, kept_manifests, write_manifest
from pulsepath.lake.reader import drop_version_folders, point_readers_at
from pulsepath.lake.store import Store
from pulsepath.lake.writer import Writer
from pulsepath.operations.erasing.scrub import Scrubber
from pulsepath.outputs.exports import rewrite_exports


class Journal(BaseModel):
    names: list[str]
    """The people's ids, and those of devices that only they used."""
    row_keys: list[str]
    """Their anonymous rows on devices that others use too."""
    words: list[str]
    replaced: list[str] = []
    """Files that no version lists any more."""


def finish_erasure(config: Config, current: Manifest, writer: Writer) -> None:
    """Completes the erasure whose journal is in the lake."""
    store = writer.store
    try:
        journal = Journal.model_validate_json(store.read(JOURNAL) or b"")
    except ValidationError:
        store.delete(JOURNAL)
        raise LakeError("the record of an unfinished erasure was damaged; repeat that `pulsepath erase`") from None
    with explained("finish an erasure"), working_connection(config, store) as db:
        manifest, _ = carry_out(db, writer, versions_to_scrub(store, current), journal)
    conclude(config, store, manifest)


def versions_to_scrub(store: Store, current: Manifest) -> list[Manifest]:
    """Those that are kept, and then the one to build on."""
    return with_damage_set_aside(store, [described(manifest) for manifest in (*kept_manifests(store), current)])


def carry_out(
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


def conclude(config: Config, store: Store, manifest: Manifest) -> None:
    """An output that is down must not stop later runs, which bring it up to date by themselves."""
    try:
        rewrite_exports(config, store, manifest)
    except PulsepathError as error:
        store.delete(JOURNAL)
        raise PulsepathError(f"erased from the lake, but not yet from everything that it feeds: {error}") from error
    store.delete(JOURNAL)
