"""Loading one source's new files: their rows, the ledger, and what to tell the user."""

from collections import Counter
from datetime import date, timedelta

from pulsepath.engine.run import Run
from pulsepath.errors import InputError
from pulsepath.ingest.batches import NumberedFile, batches, land_batch
from pulsepath.ingest.conversion import Fault
from pulsepath.ingest.corrections import mark_replaced_rows, remove_files, remove_for_rereading
from pulsepath.ingest.ledger import DueFile, Entry, Ledger
from pulsepath.ingest.mapping import MAP_PREFIXES, ResolvedSource
from pulsepath.ingest.presets import WEARABLES
from pulsepath.ingest.staging import StagedFile
from pulsepath.ingest.verdicts import PartCounts, refusal
from pulsepath.ingest.wording import count, some
from pulsepath.lake.manifest import latest

_A_ROW_A_LINE = (".csv", ".tsv", ".jsonl", ".ndjson")


def load_files(run: Run, ledger: Ledger, resolved: ResolvedSource, due: list[DueFile]) -> None:
    earlier = ledger.of(resolved)
    has_given_rows = any(entry.rows_read > entry.rows_rejected for entry in earlier)
    last_columns = (earlier[-1].file, set(earlier[-1].columns_found)) if earlier else None
    orders = {entry.date_order for entry in earlier if entry.date_order}
    first_open_day = run.day if resolved.kind.is_timed else _first_open_day(run)
    numbered = [_numbered(ledger, file, first_open_day) for file in due]
    remove_for_rereading(run, ledger, resolved, [file.rereads for file in due if file.rereads])

    run.make_room(sum(file.content.lines for file in due if file.file.path.lower().endswith(_A_ROW_A_LINE)))
    work = batches(resolved, orders, numbered)
    # A database's rows wait in this machine's scratch folder, where no other can read them.
    landed = [land_batch(run, batch) for batch in work] if resolved.source.url else run.map(land_batch, work)
    numbered = [file for batch in landed for file in batch]
    parts = [part for file in numbered for part in file.staged.parts.values()]
    if not has_given_rows:
        _check_something_read(parts)
    whole = []
    for file, outcome in zip(due, numbered, strict=True):
        if not outcome.staged.waits_because:
            remove_files(run, ledger, resolved, file.replaces)
            whole.append((file, _with_counts(ledger.record(resolved, file, outcome.file_id), outcome)))
        elif file.rereads or (resolved.holds_consent and not earlier):
            # Going on would lose the file's rows, or contact people whose opt-outs are in it.
            raise InputError(f"{resolved.name_of(file.file)} is not whole: {outcome.staged.waits_because}; run again")
    mark_replaced_rows(run, ledger, resolved, whole)
    if resolved.source.preset not in WEARABLES:
        _check_one_row_a_day(run, resolved, [entry for _, entry in whole])
        _warn_of_lost_columns(run, last_columns, parts)
    _report(run, resolved, [file.staged for file in numbered], parts)
    if resolved.holds_consent and earlier:
        _warn_of_held_flags(run, resolved, ledger, [entry for _, entry in whole])


def _first_open_day(run: Run) -> date:
    published = latest(run.writer.store).day
    return published + timedelta(days=1) if published else run.day


def _numbered(ledger: Ledger, due: DueFile, first_open_day: date) -> NumberedFile:
    stated_on = due.named_day or min(due.file.modified_at.date(), first_open_day)
    if old := due.extends:
        return NumberedFile(old.file_id, due.as_of, stated_on, StagedFile(due.file, old.last_line, old.date_order))
    if old := due.rereads:
        return NumberedFile(old.file_id, old.as_of or due.as_of, old.stated_on or stated_on, StagedFile(due.file))
    return NumberedFile(ledger.new_id(), due.as_of, stated_on, StagedFile(due.file))


def _check_something_read(parts: list[PartCounts]) -> None:
    """However small its files, a new source of which not one row can be read is set up wrongly."""
    if all(part.rejected.total() == part.rows for part in parts):
        for part in parts:
            if any(fault.points_at_file for fault in part.rejected):
                raise refusal(part, part.rejected)


def _check_one_row_a_day(run: Run, resolved: ResolvedSource, entries: list[Entry]) -> None:
    if resolved.kind.name != "activity" or resolved.source.same_day or not entries:
        return
    files = {entry.file_id: entry.file for entry in entries}
    for file_id, first, last in run.db.execute(
        run.render_file("landed_activity/same_day.sql", files=list(files))
    ).fetchall():
        raise InputError(
            f"{files[file_id]}: lines {first} and {last} are for the same user and day. If such rows add up, as one "
            'for each workout does, set the source\'s same_day = "add"; if the later corrects the earlier, "latest"'
        )


def _with_counts(entry: Entry, file: NumberedFile) -> Entry:
    parts = list(file.staged.parts.values())
    entry.date_order, entry.as_of, entry.stated_on = file.staged.date_order, file.as_of, file.stated_on
    entry.parts = [part.file.removeprefix(entry.file) for part in parts]
    entry.columns_found = sorted({*entry.columns_found, *(name for part in parts for name in part.found | part.filled)})
    times = [time for time in (entry.first_at, entry.last_at, *(t for part in parts for t in part.span)) if time]
    entry.first_at, entry.last_at = min(times, default=None), max(times, default=None)
    entry.last_line = max([entry.last_line, *(part.last_line for part in parts)])
    entry.rows_read += sum(part.rows for part in parts)
    entry.rows_rejected += sum(part.rejected.total() for part in parts) - file.rejections_erased
    entry.rows_erased += file.rows_erased
    return entry


def _report(run: Run, resolved: ResolvedSource, files: list[StagedFile], parts: list[PartCounts]) -> None:
    name, n_rows = resolved.name, sum(part.rows for part in parts)
    waiting = [f"{resolved.name_of(staged.file)} ({staged.waits_because})" for staged in files if staged.waits_because]
    if waiting:
        run.warn(f"not whole yet, so left for the next run: {some(waiting)}")
    if n_rows:
        run.note(f"{name}: read {count(n_rows, 'row')} from {count(len(files) - len(waiting), 'file')}")
    if rejected := sum((part.rejected for part in parts), Counter[Fault]()):
        reasons = some([f"{fault.reason} ({n:,})" for fault, n in rejected.most_common()])
        run.warn(f"{name}: {count(rejected.total(), 'row')} set aside in rejected_rows: {reasons}")
    flaws = [
        f"{flaw.reason} ({count(n, 'row')} of {part.name}, first at line {part.first_lines[flaw]})"
        for part in parts
        for flaw, n in part.flawed.items()
    ]
    if flaws:
        run.warn(f"{name}: users kept without the value, or with a flag taken as true: {some(flaws)}")


def _warn_of_lost_columns(run: Run, last: tuple[str, set[str]] | None, parts: list[PartCounts]) -> None:
    for part in parts:
        # JSON records leave out what they do not have.
        if last and part.found and (lost := sorted(last[1] - part.found - part.unproven - set(MAP_PREFIXES))):
            run.warn(f"{part.name} has no {' or '.join(lost)}, though {last[0]} had")
            return


def _warn_of_held_flags(run: Run, resolved: ResolvedSource, ledger: Ledger, entries: list[Entry]) -> None:
    files = {"of_source": [entry.file_id for entry in ledger.of(resolved)], "new": [entry.file_id for entry in entries]}
    [(n_held,)] = run.db.execute(run.render_file("landed_users/held_flags.sql", **files)).fetchall()
    if n_held:
        run.warn(
            f"{resolved.name}: {count(n_held, 'user')} stay opted out or excluded, though the latest file has no value "
            "for that; only a value of false lifts a flag"
        )
