"""Finding the rows of a damaged file in the files of kept versions."""

from collections.abc import Sequence

from pulsepath.config import Config
from pulsepath.engine.connection import working_connection
from pulsepath.lake.damage import is_whole
from pulsepath.lake.erasure import erased_condition, without_people
from pulsepath.lake.manifest import BEGINNING, WHOLE, DataFile, Manifest, TableState
from pulsepath.lake.views import select_files
from pulsepath.lake.writer import Writer, shard_of
from pulsepath.sqltext import identifier, literal


def recover(config: Config, writer: Writer, manifest: Manifest, name: str, older: Sequence[Manifest]) -> TableState:
    """The table with no damaged file, and with as many of their rows as could be found.

    Files are rewritten as they are merged or added to, so an older version often holds the same rows in other files.
    """
    state, store = manifest.tables[name], writer.store
    files = list(state.files)
    with working_connection(config, store) as db:
        for lost in state.damaged:
            restored = [[lost]] if is_whole(store, lost) else []  # from a backup, since it was set aside
            earlier = [t.all_files for old in reversed(older) if (t := old.tables.get(name)) and t.types == state.types]
            for candidates in restored or earlier:
                rows = f"FROM ({select_files(store, state.types, candidates)}) WHERE {_scope(state, lost, manifest)}"
                if "file_id" in state.types and name != "source_files":  # or forgotten and replaced rows would return
                    ledger = manifest.tables["source_files"]
                    taken = f"file_id IN (SELECT file_id FROM ({select_files(store, ledger.types, ledger.files)}))"
                    rows += "" if ledger.damaged else f" AND {taken}"
                rows = without_people(
                    rows, state, lambda value: erased_condition(value, manifest.salt, manifest.erased)
                )
                absent = f"({rows}) EXCEPT ALL ({select_files(store, state.types, [*files, *state.withheld])})"
                found = writer.write(db, name, state, absent, shard=lost.shard)
                # More rows than were lost would include some that had been removed on purpose.
                if 0 < sum(file.rows for file in found) <= lost.rows:
                    files += found
                    break
    return state.with_change(files, {WHOLE: BEGINNING}).model_copy(update={"damaged": []})


def _scope(state: TableState, lost: DataFile, manifest: Manifest) -> str:
    terms = ["true"]
    if lost.shard != WHOLE:
        terms.append(f"{shard_of('user_id', manifest.shards)} = {lost.shard}")
    if state.dated_by and lost.first_day:
        terms.append(f"{identifier(state.dated_by)} BETWEEN {literal(lost.first_day)} AND {literal(lost.last_day)}")
    return " AND ".join(terms)
