"""The file of current goals that the app's back end loads."""

from datetime import date, timedelta

from pulsepath.lake.manifest import published
from pulsepath.lake.store import Store
from pulsepath.lake.views import open_duckdb, select_table
from pulsepath.sqltext import literal

EXPORT = "exports/goals/goals.jsonl"


def week_to_issue(day: date) -> date:
    """The Monday of the week that contains the next day, so that Sunday's run issues the coming week's goals."""
    tomorrow = day + timedelta(days=1)
    return tomorrow - timedelta(days=tomorrow.weekday())


def export_goals(lake: Store, day: date) -> list[str]:
    """Makes the file hold the published goals from that day's week on, a JSON object a line. Returns notes."""
    goals, exported = published(lake).tables.get("goals"), lake.read(EXPORT)
    if goals is None or (not goals.files and exported is None):
        return []
    current = f"""
        SELECT COLUMNS(lambda name: NOT starts_with(name, 'previous_'))
        FROM ({select_table(lake, goals)})
        WHERE week_start >= {literal(week_to_issue(day))}
        ORDER BY week_start, user_id"""
    with lake.scratch() as scratch, open_duckdb(temp_directory=str(scratch)) as db:
        lake.attach(db)
        file = scratch / "goals.jsonl"
        [(rows,)] = db.execute(f"COPY ({current}) TO {literal(str(file))} (FORMAT json)").fetchall()
        if file.read_bytes() == exported:
            return []
        lake.put(file, EXPORT)
    return [f"{rows:,} current goal(s) are in {lake.location}/{EXPORT}"]
