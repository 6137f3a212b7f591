"""The file of current goals that the app's back end loads, and the network behind them."""

import re
from datetime import timedelta
from functools import partial

from pulsepath.engine.staging import digest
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
    if not lake.has("current_goals"):  # a version that the previous release wrote
        week = f"date_trunc('week', {literal(lake.manifest.day + timedelta(days=1))})"
        columns = "COLUMNS(lambda name: NOT starts_with(name, 'previous_'))"
        table, current = "goals", f"SELECT {columns} FROM goals WHERE week_start >= {week}"
    elif lake.manifest.tables["current_goals"].through:
        table, current = "current_goals", "FROM current_goals"
    else:  # the run stopped before the goals, which withdraws none
        return []
    if not (lake.manifest.tables["goals"].rows or record.written or lake.store.read(GOALS) is not None):
        return []
    export = Export(GOALS, digest(lake.stamp(table), current), partial(_json_lines, lake, current))
    changed = keep_in_step(lake.store, record, re.escape(GOALS), [export])
    return [f"current goals: {lake.place(GOALS)}"] if changed else []


def _json_lines(lake: Published, current: str) -> dict[str, bytes]:
    with lake.store.scratch() as scratch:
        file = scratch / "goals.jsonl"
        lake.db.execute(f"COPY ({current} ORDER BY week_start, user_id) TO {literal(str(file))} (FORMAT json)")
        return {GOALS: file.read_bytes()}


def export_network(lake: Published, record: Record) -> list[str]:
    def make() -> dict[str, bytes]:
        return {f"{NETWORK}/{name}": content for name, content in network_files(lake.db).items()}

    is_learned = lake.has("goal_network") and lake.manifest.tables["goal_network"].rows
    exports = [Export(NETWORK, lake.stamp("goal_network"), make)] if is_learned else []
    changed = keep_in_step(lake.store, record, f"{NETWORK}/.*", exports)
    return [f"the goal network: {lake.place(NETWORK)}"] if changed and exports else []
