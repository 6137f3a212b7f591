"""The days that a build really changed, and the per-day rows that this makes due again."""

from datetime import date

from pulsepath.engine.draft import Draft
from pulsepath.engine.run import Run
from pulsepath.lake.manifest import BEGINNING, WHOLE
from pulsepath.lake.views import select_table
from pulsepath.sqltext import identifier, literal
from pulsepath.tables.catalog import Table, Unit

Changes = dict[str, dict[int, date]]


def upstream_changes(draft: Draft, unit: Unit) -> Changes:
    """For each upstream table that changed after the unit's last build, each shard's earliest changed day."""
    seen = draft.tables[unit.names[0]].seen
    changes = {name: draft.tables[name].changed_after(seen.get(name, "")) for name in unit.upstream}
    return {name: by_shard for name, by_shard in changes.items() if by_shard}


def days_due(draft: Draft, unit: Unit) -> list[date]:
    """The run's days, and those that a daily table holds but that late data or new logic has outdated."""
    daily = next((table for table in unit.tables if table.refresh == "daily"), None)
    if daily is None:
        return draft.period.days
    state = draft.tables[daily.name]
    asked = set(draft.period.days) - set(() if draft.period.recompute else state.days)
    # A snapshot is rebuilt whole each night, which says nothing of which days it changed.
    dated = [
        day
        for name, by_shard in upstream_changes(draft, unit).items()
        if state.is_derived and _is_dated(draft.catalog.tables[name])
        for day in by_shard.values()
    ]
    if state.through is not None:
        return sorted(asked | {day for day in state.days if day >= min(dated, default=date.max)})
    # A table of ours that is new in a release catches up with the others, which may read it.
    alike = [other for other in draft.tables.values() if other.is_derived] if state.is_derived else [state]
    return sorted(asked.union(*(other.days for other in alike)))


def changed_since(run: Run, table: Table) -> dict[int, date]:
    """Per shard, the earliest day that a build changed."""
    touched = run.edits.since.get(table.name, {})
    if not (table.affects_from and touched):
        return touched
    state = run.tables[table.name]
    old, new = (select_table(run.writer.store, state, files) for files in (state.all_files, run.files(table.name)))
    day = f"coalesce(CAST({identifier(table.affects_from)} AS DATE), {literal(BEGINNING)})"
    # Comparing each day's sum of hashes is ten times cheaper than comparing the rows.
    row = f"hash(hash({', '.join(f'{name}, {name} IS NULL' for name in map(identifier, state.types))}))"
    old, new = (f"SELECT {day} AS day, sum({row}) AS digest FROM ({rows}) GROUP BY 1" for rows in (old, new))
    [(first_day,)] = run.db.execute(f"""
        SELECT min(day) FROM ({old}) AS old FULL JOIN ({new}) AS new USING (day)
        WHERE old.digest IS DISTINCT FROM new.digest""").fetchall()
    return {WHOLE: max(first_day, BEGINNING)} if first_day else {}


def _is_dated(table: Table) -> bool:
    return bool(table.affects_from) or (table.refresh != "snapshot" and bool(table.dated_by))
