"""The ways in for readers: a views-only DuckDB file, and folders of Parquet files."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import duckdb

from pulsepath.lake.manifest import Manifest, TableState, published
from pulsepath.lake.store import LocalStore, Store
from pulsepath.lake.views import open_duckdb, select_table
from pulsepath.sqltext import identifier, literal

DATABASE = "pulsepath.duckdb"
UNREADABLE = (duckdb.Error, UnicodeError)
"""What reading a damaged file can raise."""
_OLDEST_FORMAT = "v1.0.0"  # DuckDB's own default is one that earlier releases cannot open
_INCOMPLETE = "incomplete"
"""Marks a version's folder that was made while a file was damaged, so that it is made again."""


def open_published(store: Store, manifest: Manifest | None = None) -> duckdb.DuckDBPyConnection:
    manifest = manifest or published(store)
    if isinstance(store, LocalStore) and _is_ready(ready := store.folder / version_folder(store, manifest)):
        with suppress(duckdb.IOException, duckdb.SerializationException):  # the manifest says all that it did
            return open_duckdb(str(ready / DATABASE), read_only=True, temp_directory="")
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
    if _is_ready(target) and tables.resolve() == target / "tables" and (store.folder / DATABASE).exists():
        return
    with store.scratch() as scratch:
        if not _is_ready(target):
            _write_version_folder(store, manifest, scratch / "version")
            shutil.rmtree(target, ignore_errors=True)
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


def _is_ready(folder: Path) -> bool:
    return (folder / DATABASE).exists() and not (folder / _INCOMPLETE).exists()


def _write_version_folder(store: LocalStore, manifest: Manifest, folder: Path) -> None:
    (folder / "tables").mkdir(parents=True)
    if not _write_views(store, manifest, folder / DATABASE):
        (folder / _INCOMPLETE).touch()
    for name, state in manifest.tables.items():
        if not (state.internal or state.view):
            (folder / "tables" / name).mkdir()
            for file in state.files:
                link = folder / "tables" / name / Path(file.path).name
                link.symlink_to(Path(*[os.pardir] * 4, file.path))


def _write_views(store: Store, manifest: Manifest, path: Path) -> bool:
    """Says whether every table could be opened. One that could not gets a view that says so, and stops no other."""
    with open_duckdb() as db:
        store.attach(db)
        db.execute(f"ATTACH {literal(str(path))} AS pulsepath (STORAGE_VERSION '{_OLDEST_FORMAT}'); USE pulsepath")
        db.execute("CREATE SCHEMA internal")
        # A view stores `if` as a function, which DuckDB 1.x does not have.
        db.execute('CREATE MACRO "if"(test, yes, otherwise) AS CASE WHEN test THEN yes ELSE otherwise END')
        queries = {name: _with_internal_tables(store, manifest, name) for name in manifest.tables}
        views = [_view(name, manifest.tables[name], query) for name, query in queries.items()]
        try:
            db.execute(";\n".join(["BEGIN", *views, "COMMIT"]))
        except UNREADABLE:
            with suppress(duckdb.TransactionException):
                db.execute("ROLLBACK")
        else:
            return True
        for (name, state), view in zip(manifest.tables.items(), views, strict=True):
            try:
                db.execute(view)
            except UNREADABLE:
                failure = f"error({literal(f'table {name} has a damaged or missing file; run pulsepath verify')})"
                columns = ", ".join(f"CAST(NULL AS {kind}) AS {identifier(c)}" for c, kind in state.types.items())
                db.execute(_view(name, state, f"SELECT {columns} WHERE {failure}"))
        return False


def _view(name: str, state: TableState, query: str) -> str:
    view = f"{'internal' if state.internal else 'main'}.{identifier(name)}"
    statements = [f"CREATE OR REPLACE VIEW {view} AS {query}", f"COMMENT ON VIEW {view} IS {literal(state.comment)}"]
    for column, comment in () if state.internal else state.column_comments.items():  # each costs a copy of the view
        statements.append(f"COMMENT ON COLUMN {view}.{identifier(column)} IS {literal(comment)}")
    return ";\n".join(statements)


def _with_internal_tables(store: Store, manifest: Manifest, name: str) -> str:
    """A view names its upstream tables without a schema, and a reader's search path has only `main`."""
    state = manifest.tables[name]
    upstream = state.seen if state.view else ()
    aliases = [f"{identifier(t)} AS (FROM internal.{identifier(t)})" for t in upstream if manifest.tables[t].internal]
    return (f"WITH {', '.join(aliases)} " if aliases else "") + select_table(store, state)
