"""Any public table as one file: `pulsepath export`."""

import tempfile
from pathlib import Path

import duckdb

from pulsepath.config.strict import suggestion
from pulsepath.errors import ConfigError
from pulsepath.lake.damage import refuse_damage
from pulsepath.lake.manifest import Manifest, published
from pulsepath.lake.reader import open_published
from pulsepath.lake.store import Store
from pulsepath.outputs.portable import as_json, is_nested, json_safe
from pulsepath.spreadsheet import as_text, text_in_sql
from pulsepath.sqltext import identifier, literal

_FORMATS = {".csv": "csv", ".jsonl": "json", ".ndjson": "json", ".parquet": "parquet"}


def export_table(store: Store, table: str, output: Path) -> str:
    """The file appears whole or not at all, and only its owner can read it."""
    manifest, output = published(store), output.expanduser()
    if table not in (public := public_tables(manifest)):
        raise ConfigError(f"there is no public table '{table}'{suggestion(table, public)}")
    if not (form := _FORMATS.get(output.suffix.lower())):
        raise ConfigError(f"the output's name must end in one of {', '.join(_FORMATS)}")
    state = manifest.tables[table]
    read = [table, *state.seen] if state.view else [table]
    refuse_damage(store, manifest.model_copy(update={"tables": {name: manifest.tables[name] for name in read}}))
    columns = ", ".join(_column(name, kind, form) for name, kind in state.types.items())
    output.parent.mkdir(parents=True, exist_ok=True)
    with open_published(store, manifest) as db, tempfile.TemporaryDirectory(prefix=".", dir=output.parent) as folder:
        whole = Path(folder, "rows")
        copy = f"COPY (SELECT {columns} FROM {identifier(table)}) TO {literal(str(whole))} (FORMAT {form})"
        try:
            [(rows,)] = db.execute(copy).fetchall()
        except duckdb.IOException as error:  # such as a full disk
            raise OSError(str(error)) from None
        whole.chmod(0o600)
        whole.replace(output)
    return f"Wrote {rows:,} rows of {table} to {output}"


def public_tables(manifest: Manifest) -> list[str]:
    return sorted(name for name, state in manifest.tables.items() if not state.internal)


def _column(name: str, kind: str, form: str) -> str:
    value = identifier(name)
    if form == "json":
        return f"{json_safe(value, duckdb.sqltype(kind))} AS {value}"
    if form == "parquet":
        return value
    if is_nested(kind):
        value = as_json(value, kind)
    elif duckdb.sqltype(kind).id in ("varchar", "enum"):
        value = text_in_sql(f"CAST({value} AS VARCHAR)")
    return f"{value} AS {identifier(str(as_text(name)))}"
