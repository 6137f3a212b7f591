"""The file of current goals that the app's back end loads, and the network behind them."""

import json
import re
from datetime import date, timedelta
from functools import partial

from pulsepath.engine.staging import digest
from pulsepath.engine.withholding import Excluded
from pulsepath.goals.export import network_files
from pulsepath.outputs.files import Export, keep_in_step
from pulsepath.outputs.published import Published
from pulsepath.outputs.records import Record
from pulsepath.sqltext import literal

GOALS = "exports/goals/goals.jsonl"
NETWORK = "exports/goals/network"


def export_goals(lake: Published, record: Record) -> list[str]:
    if not (lake.manifest.day and lake.has("goals")):
        return []
    if not (lake.manifest.tables["goals"].rows or _has_paused(lake) or GOALS in lake.store.names("exports/goals")):
        return []
    changed = keep_in_step(lake.store, record, re.escape(GOALS), [_goals_file(lake, lake.manifest.day)])
    return [f"current goals: {lake.place(GOALS)}"] if changed else []


def _has_paused(lake: Published) -> bool:
    """Someone can be paused before their first goal."""
    return lake.has("goal_restrictions") and bool(lake.manifest.tables["goal_restrictions"].rows)


def _goals_file(lake: Published, day: date) -> Export:
    if not lake.has("current_goals"):  # a version that the previous release wrote
        week = f"date_trunc('week', {literal(day + timedelta(days=1))})"
        columns = "COLUMNS(lambda name: NOT starts_with(name, 'previous_'))"
        table, current = "goals", f"SELECT {columns} FROM goals WHERE week_start >= {week}"
    elif lake.manifest.tables["current_goals"].through:
        table, current = "current_goals", "FROM current_goals"
    else:
        return Export(GOALS, digest(lake.stamp("excluded_users")), partial(_without_the_excluded, lake))
    return Export(GOALS, digest(lake.stamp(table), current), partial(_json_lines, lake, current))


def _json_lines(lake: Published, current: str) -> dict[str, bytes]:
    with lake.store.scratch() as scratch:
        file = scratch / "goals.jsonl"
        lake.db.execute(f"COPY ({current} ORDER BY week_start, user_id) TO {literal(str(file))} (FORMAT json)")
        return {GOALS: file.read_bytes()}


def _without_the_excluded(lake: Published) -> dict[str, bytes]:
    """A run with new settings that stops before the goals leaves their table unbuilt, which withdraws nobody else's."""
    if (content := lake.store.read(GOALS)) is None:
        return {}
    listed = lake.db.execute("SELECT user_id, is_pattern FROM internal.excluded_users").fetchall()
    excluded = Excluded(
        ids=tuple(text for text, is_pattern in listed if not is_pattern),
        patterns=tuple(text for text, is_pattern in listed if is_pattern),
    )
    lines = [(json.loads(line)["user_id"], line) for line in content.splitlines(keepends=True)]
    people = f"SELECT unnest(CAST({literal([user_id for user_id, _ in lines])} AS VARCHAR[])) AS user_id"
    theirs = excluded.condition(lake.manifest.tables["goals"])
    gone = {row["user_id"] for row in lake.rows(f"FROM ({people}) WHERE {theirs}")}
    return {GOALS: b"".join(line for user_id, line in lines if user_id not in gone)}


def export_network(lake: Published, record: Record) -> list[str]:
    def make() -> dict[str, bytes]:
        return {f"{NETWORK}/{name}": content for name, content in network_files(lake.db).items()}

    is_learned = lake.has("goal_network") and lake.manifest.tables["goal_network"].rows
    exports = [Export(NETWORK, lake.stamp("goal_network"), make)] if is_learned else []
    changed = keep_in_step(lake.store, record, f"{NETWORK}/.*", exports)
    return [f"the goal network: {lake.place(NETWORK)}"] if changed and exports else []
