"""Checking, compaction and retention. A night does some of each; this does all that can be done."""

from pulsepath.config import Config
from pulsepath.engine.connection import explained, working_connection
from pulsepath.engine.withholding import withhold
from pulsepath.lake.cleanup import drop_old_versions
from pulsepath.lake.damage import refuse_damage
from pulsepath.lake.manifest import commit, published
from pulsepath.lake.reader import point_readers_at
from pulsepath.operations.writing import sole_writer


def upkeep(config: Config) -> str:
    with sole_writer(config, "upkeep") as (_, writer), explained("merge files"):
        store = writer.store
        before = after = published(store)
        refuse_damage(store, before, thorough=True)  # or the versions that could mend it would expire
        with working_connection(config, store) as db:
            tables = {
                name: state.model_copy(update={"files": writer.compact(db, name, state, at_least=2)})
                for name, state in before.tables.items()
            }
        if any(set(state.files) != set(before.tables[name].files) for name, state in tables.items()):
            after = commit(store, before, kind="upkeep", tables=tables | withhold(config, writer, tables, tables))
        point_readers_at(store, after)
        dropped = drop_old_versions(store, config.retention.versions, config.retention.hours)
    return (
        f"Data files: {len(before.paths):,} before, all whole, and {len(after.paths):,} now. "
        f"Old versions deleted: {dropped}."
    )
