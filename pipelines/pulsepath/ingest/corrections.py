"""What a new version of a file means for the rows of its earlier ones.

Rows that it corrects stay landed, and are listed in `replaced_rows` under the new file: forgetting it brings them back.
"""

from collections.abc import Iterable

import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.ingest.ledger import DueFile, Entry, Ledger
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.presets import WEARABLES
from pulsepath.ingest.wording import count
from pulsepath.sqltext import literal

_SHOWS_A_CUT = (".gz", ".zst", ".zip", ".parquet", ".json", ".jsonl", ".ndjson", ".xlsx")
_LATEST_UNENDED_FILES = 50


def mark_replaced_rows(run: Run, ledger: Ledger, resolved: ResolvedSource, new: list[tuple[DueFile, Entry]]) -> None:
    kind, others = resolved.kind, ledger.of(resolved)
    versions = [(entry, old) for due, entry in new for old in due.follows]
    if resolved.source.on_rewrite == "replace":
        _mark(run, resolved, "replaced_rows/rewritten.sql", versions)
        if rejected := [old for _, old in versions if old.rows_rejected]:
            run.delete("rejected_rows", _of(rejected))
    elif kind.is_timed:
        overlapping = [(entry, old) for entry, old in versions if _overlap(entry, old)]
        if n_rows := _mark(run, resolved, "replaced_rows/corrected.sql", overlapping):
            run.note(f"{resolved.name}: {count(n_rows, 'row')} gave way to a corrected version of their file")

    _mark(run, resolved, "replaced_rows/cut_short.sql", _maybe_cut(resolved, others, new))

    if kind.name == "users" and len(others) > 3:
        # A users file is exported whole every night, and most of it says nothing new.
        files = {"of_source": [old.file_id for old in others], "new": [entry.file_id for _, entry in new]}
        run.db.execute(f"CREATE OR REPLACE TABLE restated AS {run.render_file('landed_users/restated.sql', **files)}")
        run.delete("landed_users", "(file_id, part, line) IN (FROM restated)")
    elif kind.name != "users" and resolved.source.on_rewrite == "replace":
        # The version before the latest is kept, in case the latest is forgotten.
        remove_files(run, ledger, resolved, [old for due, _ in new for old in due.follows[:-1]])


def remove_files(run: Run, ledger: Ledger, resolved: ResolvedSource, entries: list[Entry]) -> None:
    if entries:
        for table in ("rejected_rows", "replaced_rows", *resolved.kind.landed_tables):
            run.delete(table, _of(entries))
        ledger.remove(entries)


def remove_for_rereading(run: Run, ledger: Ledger, resolved: ResolvedSource, entries: list[Entry]) -> None:
    """Under new settings a row may no longer equal its copy in a file that is gone, and would count twice."""
    if not entries:
        return
    kind, again = resolved.kind, {entry.file_id for entry in entries}
    outdated = ledger.outdated(resolved)
    gone = [entry for entry in outdated if entry.file_id not in again]
    changed = [entry for entry in outdated if entry.file_id in again and not entry.is_of_format_1]
    run.delete("rejected_rows", _of(entries))
    for table in kind.landed_tables:
        condition = _of(entries)
        if gone and changed and kind.is_timed:
            row = f"hash(user_id, ts, {', '.join(kind.content)})"
            run.db.execute(f"CREATE OR REPLACE TABLE retaken AS SELECT {row} FROM {table} WHERE {_of(changed)}")
            condition += f" OR {_of(gone)} AND {row} IN (FROM retaken)"
        run.delete(table, condition)


def _maybe_cut(
    resolved: ResolvedSource, entries: list[Entry], new: list[tuple[DueFile, Entry]]
) -> list[tuple[Entry, Entry]]:
    """Plain text without a final line feed, each with a file that may be the whole of it."""
    if resolved.source.preset in WEARABLES:
        return []
    unended = {old.file_id: old for old in entries if not old.ends_line and not old.file.lower().endswith(_SHOWS_A_CUT)}
    latest, pairs = list(unended.values())[-_LATEST_UNENDED_FILES:], []
    for due, entry in new:
        pairs += [(entry, old) for old in due.follows[-1:] if old.file_id in unended]
        elsewhere = [old for old in latest if old.path_digest != entry.path_digest and old.settings == entry.settings]
        # Only a later file replaces rows.
        shorter = [old for old in elsewhere if old.file_id < entry.file_id and old.size_bytes < entry.size_bytes]
        pairs += [(entry, old) for old in shorter if _covers(entry, old)]
    return pairs


def _mark(run: Run, resolved: ResolvedSource, template: str, pairs: list[tuple[Entry, Entry]]) -> int:
    if not pairs:
        return 0
    run.db.register("pairs", pa.Table.from_pylist([_pair(new, old) for new, old in pairs]))
    run.db.execute("CREATE OR REPLACE TABLE file_pairs AS FROM pairs")
    files = {entry.file_id: entry for pair in pairs for entry in pair}
    first_day = min((entry.first_at.date() for entry in files.values() if entry.first_at), default=run.since)
    query = run.render_file(template, kind=resolved.kind, files=sorted(files), first_day=first_day)
    run.db.execute(f"CREATE OR REPLACE TABLE marked AS SELECT *, {literal(resolved.kind.name)} AS kind FROM ({query})")
    return run.write("replaced_rows", "FROM marked")


def _pair(new: Entry, old: Entry) -> dict[str, object]:
    return {
        "new_file_id": new.file_id,
        "old_file_id": old.file_id,
        "is_same_path": new.path_digest == old.path_digest,
        "is_same_size": new.rows_read == old.rows_read,
        "old_last_line": old.last_line,
        "stated_on": new.stated_on,
        "differing_columns": ["", *(set(new.columns_found) ^ set(old.columns_found or new.columns_found))],
    }


def _overlap(new: Entry, old: Entry) -> bool:
    if not (new.first_at and new.last_at and old.first_at and old.last_at):
        return False
    return new.first_at.date() <= old.last_at.date() and old.first_at.date() <= new.last_at.date()


def _covers(new: Entry, old: Entry) -> bool:
    if not (new.first_at and new.last_at and old.first_at and old.last_at):
        return False
    return new.first_at.date() <= old.first_at.date() and old.last_at <= new.last_at


def _of(entries: Iterable[Entry]) -> str:
    return f"file_id IN (SELECT unnest({literal([entry.file_id for entry in entries])}::INTEGER[]))"
