"""Publishing an earlier version's tables again."""

from dataclasses import replace

import duckdb

from pulsepath.config import Config
from pulsepath.engine.connection import explained, working_connection
from pulsepath.engine.log import LOG_TABLES
from pulsepath.engine.shards import resharded
from pulsepath.engine.states import described, outdated
from pulsepath.engine.withholding import withhold
from pulsepath.errors import ConfigError, LakeError
from pulsepath.lake.damage import with_damage_set_aside
from pulsepath.lake.manifest import Manifest, TableState, commit, kept_manifests
from pulsepath.lake.reader import point_readers_at
from pulsepath.lake.store import Store
from pulsepath.lake.views import select_files
from pulsepath.operations.protection import with_protecting_files
from pulsepath.operations.writing import sole_writer
from pulsepath.outputs.exports import rewrite_exports


def rollback(config: Config, version: int | None = None) -> str:
    """What was issued to people, and the log of runs, stay as they are now: those things did happen."""
    with sole_writer(config, "rollback") as (current, writer), explained("roll back"):
        store = writer.store
        target = _target(current, [manifest for manifest in kept_manifests(store) if manifest.day], version)
        target, checked = with_damage_set_aside(store, [described(target), current])
        writer = replace(writer, shards=target.shards, today=target.day or writer.today)
        staying = _staying(checked, target)
        with working_connection(config, store) as db:
            if target.shards != current.shards:
                staying = {name: resharded(db, writer, name, state) for name, state in staying.items()}
            tables = target.tables | staying | with_protecting_files(db, config, writer, checked, target)
            last_file_id = max([current.last_file_id, *_digests(db, store, checked.tables)])
            # A file that the new version holds is wanted again.
            forgotten = sorted({*current.forgotten, *target.forgotten} - {*_digests(db, store, tables).values()})
        damaged = {name for name, state in tables.items() if state.damaged}
        tables |= withhold(config, writer, tables, tables.keys() - damaged)
        restored = {"day": target.day, "night": target.night, "shards": target.shards, "tables": tables}
        manifest = commit(store, current, kind="rollback", forgotten=forgotten, last_file_id=last_file_id, **restored)
        point_readers_at(store, manifest)
        rewrite_exports(config, store, manifest)
    return (
        f"Published version {manifest.version}: the tables of version {target.version}, for {target.day}. "
        "Issued goals and alerts stay, and so do files of users, overrides, reports, given goals and contacts; "
        "`pulsepath forget` takes out a wrong one. The next run takes in again the other later files that are still in "
        "the sources."
    ) + (f" Damaged: {', '.join(sorted(damaged))}; see `pulsepath verify`." if damaged else "")


def _staying(current: Manifest, target: Manifest) -> dict[str, TableState]:
    """Exclusions, pauses and withdrawals hold without waiting for a run. Damaged tables go back with the rest."""
    whole = {name: state for name, state in current.tables.items() if not (state.damaged and name in target.tables)}
    records = {name: state for name, state in whole.items() if state.issued or name in LOG_TABLES}
    return records | {name: outdated(state) for name, state in whole.items() if state.protects_people and state.rows}


def _digests(db: duckdb.DuckDBPyConnection, store: Store, tables: dict[str, TableState]) -> dict[int, str]:
    """Of the source files, by their numbers."""
    if (ledger := tables.get("source_files")) is None:
        return {}
    rows = select_files(store, ledger.types, ledger.files)
    return dict(db.execute(f"SELECT file_id, digest FROM ({rows})").fetchall())


def _target(current: Manifest, kept: list[Manifest], version: int | None) -> Manifest:
    if version is None:
        if earlier := [manifest for manifest in kept if manifest.night < current.night]:
            return max(earlier, key=lambda manifest: (manifest.night, manifest.version))
        raise LakeError("no earlier version is kept to roll back to")
    by_version = {manifest.version: manifest for manifest in kept}
    if version not in by_version:
        raise ConfigError(f"version {version} is not kept, or is damaged; these are: {', '.join(map(str, by_version))}")
    return by_version[version]
