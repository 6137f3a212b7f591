"""Moving one source's converted rows into the landed tables, and saying what happened to them."""

from collections import Counter

import pyarrow as pa

from pulsepath.build.run import Run
from pulsepath.ingest.conversion import is_unreadable
from pulsepath.ingest.identity import ANONYMOUS_PREFIX
from pulsepath.ingest.ledger import Entry, Ledger, Load
from pulsepath.ingest.mapping import Reading
from pulsepath.ingest.presets import WEARABLES
from pulsepath.ingest.staging import Intake, Stage
from pulsepath.ingest.verdicts import Tally, refusal
from pulsepath.ingest.wording import count, some
from pulsepath.sqltext import literal


def load_files(run: Run, ledger: Ledger, reading: Reading, loads: list[Load]) -> None:
    intakes = [
        Intake(load.file, load.extends.last_line, load.extends.date_order) if load.extends else Intake(load.file)
        for load in loads
    ]
    earlier = [entry for entry in ledger.entries.values() if entry.source == reading.source.name]
    is_first_take = not any(entry.rows_read > entry.rows_rejected for entry in earlier)
    with run.scratch() as folder:
        stage = Stage(run.db, folder, reading)
        stage.take(intakes)
        whole = [(load, intake) for load, intake in zip(loads, intakes, strict=True) if not intake.waits_because]
        tallies = [tally for _, intake in whole for tally in intake.parts.values()]
        if is_first_take:
            _check_something_read(tallies)
        _remove_replaced(run, ledger, reading, [load for load, _ in whole])
        entered = [(_enter(ledger, reading, load, intake), load, intake) for load, intake in whole]
        if stage.rows and tallies:
            _write(run, ledger, reading, stage.rows, entered)
    _report(run, reading, intakes, tallies)
    if earlier and (lost := _lost_columns(earlier[-1], tallies)):
        run.warn(lost)


def _tables_of(reading: Reading) -> dict[str, str]:
    """The kind's landed tables, each with the condition for its rows."""
    anonymous = {"landed_anonymous_events": "arrivals.user_id IS NULL"} if reading.source.kind == "events" else {}
    return {f"landed_{reading.source.kind}": "arrivals.user_id IS NOT NULL"} | anonymous


def _check_something_read(tallies: list[Tally]) -> None:
    """However small its files, a new source of which not one row can be read is set up wrongly."""
    if all(tally.rejected.total() == tally.rows for tally in tallies):
        for tally in tallies:
            if any(map(is_unreadable, tally.rejected)):
                raise refusal(tally, tally.rejected)


def _remove_replaced(run: Run, ledger: Ledger, reading: Reading, loads: list[Load]) -> None:
    replaced = {entry.file_id for load in loads for entry in load.replaces}
    if not replaced:
        return
    outdated = {entry.file_id for entry in ledger.outdated(reading)}
    run.delete("rejected_rows", _in_files(replaced))
    for table in _tables_of(reading):
        condition = _in_files(replaced)
        if outdated - replaced and "tiebreak" in run.tables[table].types:
            # Under new settings a row no longer equals its copy from a file that is gone, and would count twice.
            run.db.execute(
                f"CREATE OR REPLACE TABLE retaken AS SELECT user_id, tiebreak FROM {table} WHERE {_in_files(replaced & outdated)}"
            )
            condition += f" OR {_in_files(outdated)} AND (user_id, tiebreak) IN (FROM retaken)"
        run.delete(table, condition)


def _enter(ledger: Ledger, reading: Reading, load: Load, intake: Intake) -> Entry:
    entry = ledger.record(reading, load)
    entry.date_order = intake.date_order
    for tally in intake.parts.values():
        entry.columns_found = sorted(tally.found)
        entry.last_line = max(entry.last_line, tally.last_line)
        entry.rows_read += tally.rows
        entry.rows_rejected += tally.rejected.total()
    return entry


def _write(run: Run, ledger: Ledger, reading: Reading, rows: str, entered: list[tuple[Entry, Load, Intake]]) -> None:
    parts = [
        {"part_id": part_id, "file_id": entry.file_id, "member": tally.member, "file": entry.file + tally.member}
        | {"as_of": load.as_of}
        for entry, load, intake in entered
        for part_id, tally in intake.parts.items()
    ]
    run.db.register("parts", pa.Table.from_pylist(parts))
    person = (
        f"coalesce(user_id, {literal(ANONYMOUS_PREFIX)} || device_id)" if reading.source.kind == "events" else "user_id"
    )
    run.db.execute(f"""
        CREATE OR REPLACE VIEW arrivals AS
        SELECT *, {literal(reading.source.name)} AS source, {person} AS person FROM {rows} JOIN parts USING (part_id)""")
    if run.erased:
        erased = "SELECT file_id, count(*), count(reason) FROM arrivals WHERE is_erased(person) GROUP BY ALL"
        for file_id, n_erased, n_rejected in run.db.execute(erased).fetchall():
            ledger.entries[file_id].rows_erased += n_erased
            ledger.entries[file_id].rows_rejected -= n_rejected
    kept = "SELECT * REPLACE (person AS user_id) FROM arrivals WHERE NOT is_erased(person)"
    if any(entry.rows_rejected for entry, _, _ in entered):
        run.write("rejected_rows", f"{kept} AND reason IS NOT NULL ORDER BY file_id, line")
    for table, condition in _tables_of(reading).items():
        run.write(table, f"{kept} AND reason IS NULL AND {condition}")
    if reading.source.kind == "users":
        # A users file is exported whole every night; only the latest word on each user is worth keeping.
        for entry, load, _ in entered:
            if load.follows:
                restated = f"SELECT user_id FROM arrivals WHERE file_id = {entry.file_id} AND reason IS NULL"
                run.delete(
                    "landed_users", f"{_in_files({old.file_id for old in load.follows})} AND user_id IN ({restated})"
                )


def _report(run: Run, reading: Reading, intakes: list[Intake], tallies: list[Tally]) -> None:
    name = reading.source.name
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


def _lost_columns(previous: Entry, tallies: list[Tally]) -> str | None:
    for tally in tallies:
        if tally.found and (lost := sorted(set(previous.columns_found) - tally.found)):
            return f"{tally.name} has no {' or '.join(lost)}, though {previous.file} had"
    return None


def _in_files(file_ids: set[int]) -> str:
    return f"file_id IN (SELECT unnest({literal(sorted(file_ids))}::INTEGER[]))"
