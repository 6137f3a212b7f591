"""Compaction and retention. A night does some of both; this does all that can be done."""

from pulsepath.config import Config
from pulsepath.engine.connection import working_connection
from pulsepath.engine.staging import run_folder
from pulsepath.lake.cleanup import drop_leftovers, drop_old_versions
from pulsepath.lake.manifest import commit, published
from pulsepath.lake.reader import point_readers_at
from pulsepath.lake.store import open_store
from pulsepath.lake.writer import Writer


def upkeep(config: Config) -> str:
    store = open_store(config.lake_location)
    with store.lock("writer"):
        before = after = published(store)
        writer = Writer(store, run_folder(before, "upkeep"), before.shards, before.day or before.published_at.date())
        with working_connection(config, store) as db:
            tables = {
                name: state.model_copy(update={"files": writer.compact(db, name, state, at_least=2)})
                for name, state in before.tables.items()
            }
        if any(set(state.files) != set(before.tables[name].files) for name, state in tables.items()):
            after = commit(store, before, kind="upkeep", tables=tables)
        point_readers_at(store, after)
        dropped = drop_old_versions(store, config.retention.versions, config.retention.hours)
        drop_leftovers(store, writer.folder)
    return f"Data files: {len(before.paths):,} before, {len(after.paths):,} now. Old versions deleted: {dropped}."
