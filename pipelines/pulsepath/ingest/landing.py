"""Taking new and changed files into the lake. When there are none, this only lists folders."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from pathlib import Path

from pulsepath.config.kinds import KINDS
from pulsepath.engine.run import Run
from pulsepath.errors import ConfigError, InputError
from pulsepath.ingest.files import RawFile, list_files
from pulsepath.ingest.formats import unread
from pulsepath.ingest.identity import Erased
from pulsepath.ingest.ledger import DueFile, Entry, Ledger, path_digest
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.wearables import by_kind
from pulsepath.ingest.wording import count, some
from pulsepath.lake.manifest import latest
from pulsepath.sqltext import literal


def land(run: Run) -> None:
    sources, ledger = _opened(run)
    if not sources:
        raise ConfigError("the config has no [[sources]]; `pulsepath init FILE...` proposes them")
    n_files = 0
    for kinds in sources:
        if to_do := kinds[0].source.to_do:
            raise ConfigError(f"source {kinds[0].name} is not settled: {to_do}; then delete its to_do line")
        with _files_of(run, ledger, kinds[0]) as files:
            _land_source(run, ledger, kinds, files)
        n_files += len(files)
    if not n_files and not ledger.entries:
        paths = some([first.masked(first.source.path) or first.name for first, *_ in sources])
        raise InputError(f"no file matches {paths}; paths are relative to {run.config.root}")
    if orphans := ledger.not_yet_warned(ledger.orphans(), "no source"):
        run.warn(f"no longer in any source, but the rows stay: {some([entry.file for entry in orphans])}")
    ledger.follow_renames()
    _save(run, ledger)


def land_again(run: Run) -> None:
    """After damage: reads again the files that are still in the sources as they were, and takes in no other."""
    sources, ledger = _opened(run)
    for kind in KINDS.values():
        for table in kind.landed_tables:
            for (file_id,) in run.db.execute(f"SELECT DISTINCT file_id FROM {table}").fetchall():
                if file_id not in ledger.entries:
                    ledger.add(Entry(file_id, kind.name, "(unknown)", "(unknown)", is_current=False, parts=[""]))
    for kinds in sources:
        files = [] if kinds[0].source.url else _listed(run, kinds[0])
        for resolved in kinds:
            _load(run, ledger, resolved, ledger.unchanged(resolved, files))
    _save(run, ledger)


def entries_named(run: Run, names: list[str]) -> dict[str, list[int]]:
    """For each file as someone typed it, the ids of its versions, oldest first. It need not exist any more."""
    root, entries = run.config.root.resolve(), _opened(run)[1].entries.values()
    found = {}
    for name in names:
        spellings = {name, name.partition("://")[2] or name}
        for typed in (Path(name).expanduser(), root / name):
            for path in (typed.parent.resolve() / typed.name, typed.absolute()):
                spellings |= {path.as_posix(), _relative(path, root)}
        digests = set(map(path_digest, spellings))
        # A name that hides a user's id stands for many people's files, so it only counts where it is one file's.
        shown = {entry.path_digest for entry in entries if entry.file in spellings}
        digests |= shown if len(shown) == 1 else set()
        found[name] = [entry.file_id for entry in entries if entry.path_digest in digests]
    return found


def _relative(path: Path, root: Path) -> str:
    for steps_up, folder in enumerate([root, *root.parents]):
        with suppress(ValueError):
            return "../" * steps_up + path.relative_to(folder).as_posix()
    return path.as_posix()


def _opened(run: Run) -> tuple[list[list[ResolvedSource]], Ledger]:
    """Each source of the config, once for each kind of row that it gives; and the ledger."""
    config, erased = run.config, Erased(run.salt, frozenset(run.erased))
    if repeated := [name for name, n in Counter(source.name for source in config.sources).items() if n > 1]:
        raise ConfigError(f"two sources are called {repeated[0]!r}; give each a name of its own")
    sources = [
        [ResolvedSource(of_kind, config.ingest, config.timezone, erased) for of_kind in by_kind(source)]
        for source in config.sources
    ]
    columns = ", ".join(field.name for field in fields(Entry))
    entries = run.db.execute(f"SELECT {columns} FROM source_files ORDER BY file_id").fetchall()
    names = {resolved.name for kinds in sources for resolved in kinds}
    return sources, Ledger((Entry(*row) for row in entries), names, latest(run.writer.store).last_file_id)


@contextmanager
def _files_of(run: Run, ledger: Ledger, resolved: ResolvedSource) -> Iterator[list[RawFile]]:
    if not resolved.source.url:
        yield _listed(run, resolved)
        return
    from pulsepath.ingest.databases import pull

    stamps = [entry.stamp for entry in ledger.of(resolved) if entry.settings.startswith(resolved.fingerprint)]
    with run.scratch() as folder:
        yield pull(resolved.source, run.config.root, folder, stamps)


def _listed(run: Run, resolved: ResolvedSource) -> list[RawFile]:
    return list_files(resolved.source, run.config.root, Path(run.config.lake_location))


def _land_source(run: Run, ledger: Ledger, kinds: list[ResolvedSource], files: list[RawFile]) -> None:
    first, has_loaded = kinds[0], False
    if not files and not ledger.of(first) and not first.source.url:
        run.warn(f"no file matches {first.masked(first.source.path)}")
    for resolved in kinds:
        due, unsettled = ledger.plan(resolved, files)
        if unsettled and resolved is first:
            names = some(list(map(resolved.name_of, unsettled)))
            if resolved.holds_consent and not ledger.of(resolved) and not due:
                raise InputError(f"{names} is empty or still being written, and may hold opt-outs; run again")
            run.warn(f"empty or still being written, so left for the next run: {names}")
        forgotten = [resolved.name_of(file.file) for file in due if file.content.digest in run.forgotten]
        if forgotten and resolved is first:
            run.note(f"passed over, since their content was forgotten: {some(forgotten)}")
        due = [file for file in due if file.content.digest not in run.forgotten]
        _load(run, ledger, resolved, due)
        has_loaded |= bool(due)
        outdated = [entry for entry in ledger.outdated(resolved) if not entry.is_of_format_1]
        if gone := ledger.not_yet_warned(outdated, resolved.fingerprint):
            rows = count(sum(entry.rows_read - entry.rows_rejected for entry in gone), "row")
            names = some([entry.file if entry.is_current else f"an earlier {entry.file}" for entry in gone])
            run.warn(
                f"{resolved.name} has new settings, but {rows} keep the old ones, as their files are gone: {names}"
            )
    if has_loaded:
        for warning in unread.warnings(first, ledger.rows_by_file(kinds, files)):
            run.warn(warning)


def _load(run: Run, ledger: Ledger, resolved: ResolvedSource, due: list[DueFile]) -> None:
    if due:
        from pulsepath.ingest.loading import load_files

        load_files(run, ledger, resolved, due)


def _save(run: Run, ledger: Ledger) -> None:
    if not ledger.changed:
        return
    import pyarrow as pa

    run.delete("source_files", f"file_id IN (SELECT unnest({literal(sorted(ledger.changed))}))")
    if kept := [asdict(entry) for file_id, entry in ledger.entries.items() if file_id in ledger.changed]:
        run.write("source_files", pa.Table.from_pylist(kept))
