"""Publishing an earlier version's tables again."""

from pulsepath.config import Config
from pulsepath.engine.connection import working_connection
from pulsepath.engine.log import LOG_TABLES
from pulsepath.engine.shards import resharded
from pulsepath.engine.staging import run_folder
from pulsepath.errors import ConfigError, LakeError
from pulsepath.lake.manifest import Manifest, commit, kept_manifests, published
from pulsepath.lake.reader import point_readers_at
from pulsepath.lake.store import open_store
from pulsepath.lake.writer import Writer
from pulsepath.outputs.reports import REPORT, save_report


def rollback(config: Config, version: int | None = None) -> str:
    """What was issued to people, and the log of runs, stay as they are now: those things did happen."""
    store = open_store(config.lake_location)
    with store.lock("writer"):
        current = published(store)
        target = _target(current, [manifest for manifest in kept_manifests(store) if manifest.day], version)
        staying = {name: state for name, state in current.tables.items() if state.issued or name in LOG_TABLES}
        if target.shards != current.shards:
            assert target.day
            writer = Writer(store, run_folder(current, "rollback"), target.shards, target.day)
            with working_connection(config, store) as db:
                staying = {name: resharded(db, writer, name, state) for name, state in staying.items()}
        restored = {"day": target.day, "night": target.night, "shards": target.shards}
        manifest = commit(store, current, kind="rollback", tables=target.tables | staying, **restored)
        point_readers_at(store, manifest)
        if REPORT in store.names("exports"):
            save_report(store)
    return (
        f"Published version {manifest.version}: the tables of version {target.version}, for {target.day}. "
        "Issued goals and alerts stay. The next run takes in again whatever later files are still in the sources."
    )


def _target(current: Manifest, kept: list[Manifest], version: int | None) -> Manifest:
    if version is None:
        if earlier := [manifest for manifest in kept if manifest.night < current.night]:
            return max(earlier, key=lambda manifest: (manifest.night, manifest.version))
        raise LakeError("no earlier version is kept to roll back to")
    by_version = {manifest.version: manifest for manifest in kept}
    if version not in by_version:
        raise ConfigError(f"version {version} is not kept; these are: {', '.join(map(str, by_version))}")
    return by_version[version]
