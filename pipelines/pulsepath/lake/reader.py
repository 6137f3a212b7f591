"""The ways in for readers: a views-only DuckDB file, and folders of Parquet files."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import duckdb

from pulsepath.lake.manifest import Manifest, published
from pulsepath.lake.store import LocalStore, Store
from pulsepath.lake.views import open_duckdb, select_table
from pulsepath.sqltext import identifier, literal

DATABASE = "pulsepath.duckdb"


def open_published(store: Store, manifest: Manifest | None = None) -> duckdb.DuckDBPyConnection:
    manifest = manifest or published(store)
    if isinstance(store, LocalStore) and (ready := store.folder / version_folder(store, manifest) / DATABASE).exists():
        return open_duckdb(str(ready), read_only=True, temp_directory="")
    # A moved or remote lake has no views file for where it is now. An open file outlives its folder.
    with tempfile.TemporaryDirectory() as folder:
        _write_views(store, manifest, Path(folder, DATABASE))
        db = open_duckdb(str(Path(folder, DATABASE)), read_only=True, temp_directory="")
    store.attach(db)
    return db


def version_folder(store: Store, manifest: Manifest) -> str:
    """Views hold absolute paths, so the name depends on where the lake is: a copy never reads the original."""
    place = hashlib.sha256(f"{store.location} {manifest.id}".encode()).hexdigest()[:8]
    return f"versions/{manifest.version:08d}-{place}"


def point_readers_at(store: Store, manifest: Manifest) -> None:
    """Makes `pulsepath.duckdb` and `tables/` show this version, each by one rename. Safe to repeat."""
    if not isinstance(store, LocalStore):
        return
    folder = version_folder(store, manifest)
    target, tables = store.folder / folder, store.folder / "tables"
    if tables.is_symlink() and tables.resolve() == target / "tables":
        return
    with store.scratch() as scratch:
        if not target.exists():
            _write_version_folder(store, manifest, scratch / "version")
            target.parent.mkdir(exist_ok=True)
            (scratch / "version").rename(target)
        shutil.copyfile(target / DATABASE, scratch / DATABASE)
        store.put(scratch / DATABASE, DATABASE)
        if tables.is_dir() and not tables.is_symlink():  # the lake was copied by a tool that follows links
            shutil.rmtree(tables)
        (scratch / "tables").symlink_to(f"{folder}/tables")
        (scratch / "tables").replace(tables)


def drop_version_folders(store: Store, kept: Iterable[Manifest]) -> None:
    if isinstance(store, LocalStore):
        wanted = {store.folder / version_folder(store, manifest) for manifest in kept}
        for folder in set(store.folder.glob("versions/*")) - wanted:
            shutil.rmtree(folder)


def _write_version_folder(store: LocalStore, manifest: Manifest, folder: Path) -> None:
    (folder / "tables").mkdir(parents=True)
    _write_views(store, manifest, folder / DATABASE)
    for name, state in manifest.tables.items():
        if not (state.internal or state.view):
            (folder / "tables" / name).mkdir()
            for file in state.files:
                link = folder / "tables" / name / Path(file.path).name
                link.symlink_to(Path(*[os.pardir] * 4, file.path))


def _write_views(store: Store, manifest: Manifest, path: Path) -> None:
    statements = ["BEGIN", "CREATE SCHEMA internal"]
    for name, state in manifest.tables.items():
        view = f"{'internal' if state.internal else 'main'}.{identifier(name)}"
        statements.append(f"CREATE VIEW {view} AS {_with_internal_tables(store, manifest, name)}")
        statements.append(f"COMMENT ON VIEW {view} IS {literal(state.comment)}")
        for column, comment in state.column_comments.items():
            statements.append(f"COMMENT ON COLUMN {view}.{identifier(column)} IS {literal(comment)}")
    with open_duckdb(str(path)) as db:
        store.attach(db)
        db.execute(";\n".join([*statements, "COMMIT"]))


def _with_internal_tables(store: Store, manifest: Manifest, name: str) -> str:
    """A view names its upstream tables without a schema, and a reader's search path has only `main`."""
    state = manifest.tables[name]
    upstream = state.seen if state.view else ()
    aliases = [f"{identifier(t)} AS (FROM internal.{identifier(t)})" for t in upstream if manifest.tables[t].internal]
    return (f"WITH {', '.join(aliases)} " if aliases else "") + select_table(store, state)
