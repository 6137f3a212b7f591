"""Checking the ways in that other tools use: `pulsepath.duckdb`, and the links in `tables/`."""

import filecmp
import shutil
from pathlib import Path

from pulsepath.lake.checksum import checksum
from pulsepath.lake.damage import Damage
from pulsepath.lake.manifest import DataFile, Manifest, kept_manifests
from pulsepath.lake.reader import DATABASE, point_readers_at
from pulsepath.lake.store import LocalStore, Store


def damaged_entrances(store: Store) -> list[Damage]:
    """They are judged by the version that they show, which trails the published one if a run was killed between."""
    if not isinstance(store, LocalStore) or not any(store.folder.glob("versions/*")):
        return []
    tables, kept = store.folder / "tables", kept_manifests(store)
    folder = tables.resolve().parent if tables.is_symlink() else max(store.folder.glob("versions/*"))
    if not (tables.is_dir() and folder.parent == store.folder / "versions"):
        return [Damage("tables", "is missing")]
    found = []
    views, copy = store.folder / DATABASE, folder / DATABASE
    if not (views.is_file() and copy.is_file() and filecmp.cmp(views, copy, shallow=False)):
        found.append(Damage(DATABASE, f"differs from its copy in versions/{folder.name}, or one of them is missing"))
    for manifest in kept:
        if folder.name.startswith(f"{manifest.version:08d}-"):
            found += _damaged_links(store, manifest)
    return found


def rebuild_entrances(store: Store, manifest: Manifest) -> None:
    if isinstance(store, LocalStore):
        shutil.rmtree(store.folder / "versions", ignore_errors=True)
        if (store.folder / "tables").is_symlink():
            (store.folder / "tables").unlink()
    point_readers_at(store, manifest)


def _damaged_links(store: LocalStore, manifest: Manifest) -> list[Damage]:
    links = {
        f"tables/{name}/{Path(file.path).name}": file
        for name, state in manifest.tables.items()
        if not (state.internal or state.view)
        for file in state.files
    }
    return [Damage(link, "is missing or altered") for link, file in links.items() if not _shows(store, link, file)]


def _shows(store: LocalStore, link: str, file: DataFile) -> bool:
    if (store.folder / link).resolve() == store.folder / file.path:
        return True
    if not (store.folder / link).is_file():
        return False
    with store.open(link) as content:  # the lake was copied by a tool that follows links
        return file.checksum in ("", checksum(content))
