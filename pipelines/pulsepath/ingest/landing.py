"""Taking new and changed files into the lake. When there are none, this only lists folders."""

from collections import Counter
from dataclasses import asdict, fields
from pathlib import Path

from pulsepath.engine.run import Run
from pulsepath.errors import ConfigError, InputError
from pulsepath.ingest.files import RawFile, list_files
from pulsepath.ingest.identity import Erased
from pulsepath.ingest.ledger import Entry, Ledger
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.wording import count, some
from pulsepath.sqltext import literal


def land(run: Run) -> None:
    config = run.config
    names = Counter(source.name for source in config.sources)
    if not names:
        raise ConfigError("the config has no [[sources]]; `pulsepath init FILE...` proposes them")
    if repeated := [name for name, n in names.items() if n > 1]:
        raise ConfigError(f"two sources are called {repeated[0]!r}; give each a name of its own")

    erased = Erased(run.salt, frozenset(run.erased))
    readings = [ResolvedSource(source, config.ingest, config.timezone, erased) for source in config.sources]
    columns = ", ".join(field.name for field in fields(Entry))
    entries = run.db.execute(f"SELECT {columns} FROM source_files ORDER BY file_id").fetchall()
    ledger = Ledger((Entry(*row) for row in entries), {reading.name for reading in readings})
    n_files = 0
    for reading in readings:
        files = list_files(reading.source, config.root, Path(config.lake_location))
        _land_source(run, ledger, reading, files)
        n_files += len(files)
    if not n_files and not ledger.entries:
        paths = some([reading.masked(reading.source.path) for reading in readings])
        raise InputError(f"no file matches {paths}; paths are relative to {config.root}")
    if orphans := ledger.not_yet_warned(ledger.orphans(), "no source"):
        run.warn(f"no longer in any source, but the rows stay: {some([entry.file for entry in orphans])}")
    _save(run, ledger)


def _land_source(run: Run, ledger: Ledger, reading: ResolvedSource, files: list[RawFile]) -> None:
    if not files and not ledger.of(reading):
        run.warn(f"no file matches {reading.masked(reading.source.path)}")
    loads, unsettled = ledger.plan(reading, files)
    if unsettled:
        run.warn(
            f"empty or still being written, so left for the next run: {some(list(map(reading.name_of, unsettled)))}"
        )
    if loads:
        from pulsepath.ingest.loading import load_files

        load_files(run, ledger, reading, loads)
    if gone := ledger.not_yet_warned(ledger.outdated(reading), reading.fingerprint):
        rows = count(sum(entry.rows_read - entry.rows_rejected for entry in gone), "row")
        names = some([entry.file if entry.is_current else f"an earlier {entry.file}" for entry in gone])
        run.warn(f"{reading.name} has new settings, but {rows} keep the old ones, as their files are gone: {names}")


def _save(run: Run, ledger: Ledger) -> None:
    if not ledger.changed:
        return
    import pyarrow as pa

    run.delete("source_files", f"file_id IN (SELECT unnest({literal(sorted(ledger.changed))}))")
    kept = [asdict(entry) for file_id, entry in ledger.entries.items() if file_id in ledger.changed]
    run.write("source_files", pa.Table.from_pylist(kept))
