"""Each session's type. A night classifies only the sessions that changed, unless the types did."""

from datetime import date

import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.lake.manifest import BEGINNING
from pulsepath.navigation.model import Model, update_model
from pulsepath.sqltext import literal

_SESSIONS_AT_ONCE = 200_000
_ANY_SCREEN = "SELECT 1 FROM sessions ANTI JOIN automated_users USING (user_id) WHERE len(screens) > 0 LIMIT 1"


def build(run: Run) -> None:
    if not run.db.execute(_ANY_SCREEN).fetchall():
        run.note("no event has a screen, so there are no chains or types of session")
        run.delete_from("session_clusters", BEGINNING)
        return
    model, since = update_model(run)
    run.delete_from("session_clusters", since)
    run.map_shards(_classify_shard, model, since)


def _classify_shard(run: Run, model: Model, since: date) -> None:
    redone = f"FROM sessions WHERE day >= {literal(since)}"
    batches = run.db.sql(f"SELECT screens {redone}").to_arrow_reader(_SESSIONS_AT_ONCE)
    clusters = pa.chunked_array([model.classify(batch["screens"]) for batch in batches], pa.int64())
    run.db.register("labels", pa.table({"cluster_id": clusters}))
    # DuckDB scans files in order, so the labels line up with a second scan.
    run.db.execute(f"CREATE TABLE classified AS FROM (SELECT session_id, user_id, day {redone}) POSITIONAL JOIN labels")
    run.write("session_clusters", "FROM classified")
