"""Loading one source's new files: their rows, the rows that they replace, the ledger, and what to tell the user."""

from collections import Counter

from pulsepath.engine.run import Run
from pulsepath.ingest.batches import NumberedFile, batches, land_batch, landed_tables
from pulsepath.ingest.conversion import is_unreadable
from pulsepath.ingest.ledger import DueFile, Entry, Ledger
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.presets import WEARABLES
from pulsepath.ingest.staging import StagedFile
from pulsepath.ingest.verdicts import PartCounts, refusal
from pulsepath.ingest.wording import count, some
from pulsepath.sqltext import literal


def load_files(run: Run, ledger: Ledger, reading: ResolvedSource, loads: list[DueFile]) -> None:
    earlier = ledger.of(reading)
    due = [
        NumberedFile(old.file_id, load.as_of, StagedFile(load.file, old.last_line, old.date_order))
        if (old := load.extends)
        else NumberedFile(ledger.new_id(), load.as_of, StagedFile(load.file))
        for load in loads
    ]
    arrivals = [arrival for batch in run.map(land_batch, batches(reading, due)) for arrival in batch]
    whole = [(load, arrival) for load, arrival in zip(loads, arrivals, strict=True) if not arrival.intake.waits_because]
    tallies = [tally for arrival in arrivals for tally in arrival.intake.parts.values()]
    if not any(entry.rows_read > entry.rows_rejected for entry in earlier):
        _check_something_read(tallies)
    if earlier and (lost := _lost_columns(earlier[-1], tallies)):
        run.warn(lost)
    _remove_replaced(run, ledger, reading, [load for load, _ in whole])
    for load, arrival in whole:
        _add_counts(ledger.record(reading, load, arrival.file_id), arrival)
        if reading.source.kind == "users" and load.follows:
            # A users file is exported whole every night; only the latest word on each user is worth keeping.
            restated = f"SELECT user_id FROM landed_users WHERE file_id = {arrival.file_id}"
            run.db.execute(f"CREATE OR REPLACE TABLE restated AS {restated}")
            older = _in_files({old.file_id for old in load.follows})
            run.delete("landed_users", f"{older} AND user_id IN (FROM restated)")
    _report(run, reading, [arrival.intake for arrival in arrivals], tallies)


def _check_something_read(tallies: list[PartCounts]) -> None:
    """However small its files, a new source of which not one row can be read is set up wrongly."""
    if all(tally.rejected.total() == tally.rows for tally in tallies):
        for tally in tallies:
            if any(map(is_unreadable, tally.rejected)):
                raise refusal(tally, tally.rejected)


def _remove_replaced(run: Run, ledger: Ledger, reading: ResolvedSource, loads: list[DueFile]) -> None:
    replaced = {entry.file_id for load in loads for entry in load.replaces}
    if not replaced:
        return
    outdated = {entry.file_id for entry in ledger.outdated(reading)}
    run.delete("rejected_rows", _in_files(replaced))
    for table in landed_tables(reading):
        condition = _in_files(replaced)
        if outdated - replaced and "tiebreak" in run.tables[table].types:
            # Under new settings a row no longer equals its copy from a file that is gone, and would count twice.
            retaken = f"SELECT user_id, tiebreak FROM {table} WHERE {_in_files(replaced & outdated)}"
            run.db.execute(f"CREATE OR REPLACE TABLE retaken AS {retaken}")
            condition += f" OR {_in_files(outdated)} AND (user_id, tiebreak) IN (FROM retaken)"
        run.delete(table, condition)


def _add_counts(entry: Entry, arrival: NumberedFile) -> None:
    tallies = list(arrival.intake.parts.values())
    entry.date_order = arrival.intake.date_order
    entry.parts = [tally.file.removeprefix(entry.file) for tally in tallies]
    entry.columns_found = sorted({column for tally in tallies for column in tally.found})
    entry.last_line = max([entry.last_line, *(tally.last_line for tally in tallies)])
    entry.rows_read += sum(tally.rows for tally in tallies)
    entry.rows_rejected += sum(tally.rejected.total() for tally in tallies) - arrival.rejections_erased
    entry.rows_erased += arrival.rows_erased


def _report(run: Run, reading: ResolvedSource, intakes: list[StagedFile], tallies: list[PartCounts]) -> None:
    name = reading.name
    waiting = [f"{reading.name_of(intake.file)} ({intake.waits_because})" for intake in intakes if intake.waits_because]
    if waiting:
        run.warn(f"not whole yet, so left for the next run: {some(waiting)}")
    if n_files := len(intakes) - len(waiting):
        run.note(f"{name}: read {count(sum(tally.rows for tally in tallies), 'row')} from {count(n_files, 'file')}")
    if unread := [reading.name_of(intake.file) for intake in intakes if not intake.parts and not intake.waits_because]:
        wanted = f"{reading.source.preset} heart rate" if reading.source.preset in WEARABLES else "rows"
        (run.note if tallies else run.warn)(f"{name}: no {wanted} in {some(unread)}")
    if rejected := sum((tally.rejected for tally in tallies), Counter[str]()):
        reasons = some([f"{reason} ({n:,})" for reason, n in rejected.most_common()])
        run.warn(f"{name}: {count(rejected.total(), 'row')} set aside in rejected_rows: {reasons}")
    flaws = [
        f"{flaw} ({count(n, 'row')} of {tally.name}, first at line {tally.first_lines[flaw]})"
        for tally in tallies
        for flaw, n in tally.flawed.items()
    ]
    if flaws:
        run.warn(f"{name}: users kept without the value, or with a flag taken as true: {some(flaws)}")


def _lost_columns(previous: Entry, tallies: list[PartCounts]) -> str | None:
    for tally in tallies:
        if tally.found and (lost := sorted(set(previous.columns_found) - tally.found)):
            return f"{tally.name} has no {' or '.join(lost)}, though {previous.file} had"
    return None


def _in_files(file_ids: set[int]) -> str:
    return f"file_id IN (SELECT unnest({literal(sorted(file_ids))}::INTEGER[]))"
