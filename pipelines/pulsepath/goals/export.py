"""The file of current goals that the app's back end loads."""

from datetime import date, timedelta

import duckdb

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


def network_files(db: duckdb.DuckDBPyConnection) -> dict[str, bytes]:
    """The learned network by file name, from a reader's connection. Empty where there is none."""
    if not db.execute("FROM duckdb_views() WHERE view_name = 'goal_network'").fetchall():
        return {}
    found = db.execute("SELECT xmlbif FROM internal.goal_network").fetchall()
    return {"network.xml": found[0][0].encode()} if found else {}
