"""The step's one pass over sessions: each gets its cluster, and its steps are counted.

Counts are kept by day while a window or a comparison may need them so, and by month before that. A night then reads
only the sessions that changed, and adds up a table that grows by the month.
"""

from datetime import date, timedelta

import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.lake.manifest import BEGINNING
from pulsepath.navigation.model import Model, update_model

_SESSIONS_AT_ONCE = 200_000

_FIRST_DAY_OF_MOVED_USERS = """
SELECT min(now.first_day) FROM user_segments AS now JOIN published.navigation_users AS counted USING (user_id)
WHERE now.segment <> counted.segment
"""


def build(run: Run) -> None:
    if not run.db.execute("SELECT 1 FROM sessions WHERE len(screens) > 0 LIMIT 1").fetchall():
        run.note("no event has a screen, so there are no chains or types of session")
        _clear_from(run, BEGINNING)
        return
    model, since = update_model(run)
    [(moved,)] = run.db.execute(_FIRST_DAY_OF_MOVED_USERS).fetchall()
    since = min(since, moved or since)
    daily_from = _daily_from(run, run.day)
    was_daily_from = _daily_from(run, run.tables["navigation_counts"].through or run.day)
    if was_daily_from < daily_from:
        since = min(since, was_daily_from)
    if since < daily_from:
        since = since.replace(day=1)
    _clear_from(run, since)
    run.map_shards(_classify_shard, model, since, daily_from)


def _daily_from(run: Run, day: date) -> date:
    settings = run.config.navigation
    return (day - timedelta(days=max(2 * settings.change_days, settings.window_days or 0))).replace(day=1)


def _clear_from(run: Run, day: date) -> None:
    run.delete_from("session_clusters", day)
    run.delete_from("navigation_counts", day)


def _classify_shard(run: Run, model: Model, since: date, daily_from: date) -> None:
    run.write("navigation_users", "SELECT user_id, segment FROM user_segments")
    run.db.execute(run.render("CREATE VIEW redone AS FROM sessions WHERE day >= {{ since }}", since=since))
    batches = run.db.sql("SELECT screens FROM redone").to_arrow_reader(_SESSIONS_AT_ONCE)
    clusters = pa.chunked_array([model.classify(batch["screens"]) for batch in batches], pa.int64())
    run.db.register("labels", pa.table({"cluster_id": clusters}))
    # DuckDB scans files in order, so the labels line up with a second scan.
    run.db.execute("""
        CREATE TABLE classified AS
        SELECT session_id, user_id, day, screens, screen_seconds, cluster_id FROM redone POSITIONAL JOIN labels""")
    run.write("session_clusters", "FROM classified")
    run.write("navigation_counts", run.render_file("navigation_counts/count.sql", daily_from=daily_from))
