"""Deleting what no kept version needs."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from pulsepath.lake.manifest import Manifest, kept_manifests, manifest_name
from pulsepath.lake.reader import drop_version_folders
from pulsepath.lake.store import Store


def drop_old_versions(store: Store, keep: int, hours: float) -> int:
    """Keeps a version of each of the last `keep` nights, and any that a reader could have opened within `hours`."""
    manifests = kept_manifests(store)
    if not manifests:
        return 0
    wanted = sorted({manifest.night: manifest.version for manifest in manifests}.values())[-keep:]
    horizon = datetime.now(UTC) - timedelta(hours=hours)
    kept = [manifests[-1]]
    for manifest, successor in pairwise(manifests):
        if manifest.version in wanted or successor.published_at > horizon:
            kept.append(manifest)
        else:
            store.delete(manifest_name(manifest.version))

    # A run that builds on the current version may still be in progress; those before it can never publish.
    in_progress = f"data/{manifests[-1].data_version:08d}"
    _delete_unlisted(store, (name for name in store.names("data") if name < in_progress), kept)
    drop_version_folders(store, kept)
    return len(manifests) - len(kept)


def drop_leftovers(store: Store, folder: str) -> None:
    """Deletes what failed or killed runs left in a folder. The caller holds the lake's lock alone."""
    if names := store.names(folder):
        _delete_unlisted(store, names, kept_manifests(store))
    store.clear_scratch()


def _delete_unlisted(store: Store, names: Iterable[str], kept: list[Manifest]) -> None:
    listed = set().union(*(manifest.paths for manifest in kept))
    for name in names:
        if name not in listed:
            store.delete(name)
