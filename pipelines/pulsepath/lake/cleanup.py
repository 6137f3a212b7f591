"""Deleting what the lake can prove that it no longer needs. A file that is merely unlisted stays."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from pulsepath.lake.leftovers import unpublished
from pulsepath.lake.manifest import Manifest, damaged_versions, kept_manifests, manifest_name
from pulsepath.lake.reader import drop_version_folders
from pulsepath.lake.store import Store


def drop_old_versions(store: Store, keep: int, hours: float) -> int:
    """Keeps a version of each of the last `keep` nights, and any that a reader could have opened within `hours`."""
    manifests = kept_manifests(store)
    if not manifests:
        return 0
    wanted = sorted({manifest.night: manifest.version for manifest in manifests}.values())[-keep:]
    horizon = datetime.now(UTC) - timedelta(hours=hours)
    kept, expired = [manifests[-1]], list[Manifest]()
    for manifest, successor in pairwise(manifests):
        (kept if manifest.version in wanted or successor.published_at > horizon else expired).append(manifest)

    # The files go first: a manifest is the only proof that they are the lake's to delete.
    for name in sorted(_listed(expired) - _listed(kept)):
        store.delete(name)
    for manifest in expired:
        store.delete(manifest_name(manifest.version))
    # A run that builds on the current version may still be in progress; those before it can never publish.
    in_progress = f"data/{manifests[-1].data_version:08d}"
    _drop_unpublished(store, [name for name in store.names("data") if name < in_progress], kept)
    drop_version_folders(store, kept)
    return len(expired)


def drop_leftovers(store: Store, folder: str) -> None:
    """Deletes what failed or killed runs left in a folder. The caller holds the lake's lock alone."""
    _drop_unpublished(store, store.names(folder), None)
    store.clear_scratch()


def _drop_unpublished(store: Store, names: list[str], kept: list[Manifest] | None) -> None:
    # A manifest that cannot be read may list any of them.
    if (leftovers := unpublished(store, names)) and not damaged_versions(store):
        listed = _listed(kept or kept_manifests(store))
        for name in leftovers:
            if name not in listed:
                store.delete(name)


def _listed(manifests: list[Manifest]) -> set[str]:
    return set().union(*(manifest.paths for manifest in manifests))
