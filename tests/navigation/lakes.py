"""Lakes built from supplied sessions, and from the real logs."""

from datetime import date, timedelta
from uuid import UUID

from tests.sandbox import Sandbox

TABLES = ("screens", "clusters", "chain_orders", "transition_changes", "user_session_types")
FIRST_DAY = date(2026, 1, 1)


def day(number):
    return FIRST_DAY + timedelta(days=int(number))


def session_rows(paths, days=None, n_users=40):
    """Every view but a session's last lasts 10 seconds."""
    return [
        {
            "session_id": str(UUID(int=i)),
            "user_id": f"user-{i % n_users}",
            "day": day(0 if days is None else days[i]),
            "screens": path,
            "screen_seconds": [10.0] * (len(path) - 1) + [None] * bool(path),
        }
        for i, path in enumerate(paths)
    ]


def segment_rows(segment_of=lambda user: "unknown", n_users=40):
    return [{"user_id": f"user-{u}", "segment": segment_of(u), "first_day": FIRST_DAY} for u in range(n_users)]


def lake_of(folder, sessions, config="", segments=None, through=None, checks=False, tables=TABLES):
    lake = (
        Sandbox(folder, config, checks=checks)
        .put("sessions", sessions)
        .put("user_segments", segments or segment_rows())
        .put("user_attributes")
        .put("automated_users")
    )
    return lake.build(*tables, day=through or max(row["day"] for row in sessions))


def lake_of_events(folder, events, through, config="", checks=False):
    """`events` is a query with user_id, ts, screen and tiebreak."""
    lake = Sandbox(folder, config, checks=checks).put("events", f"SELECT *, ts::DATE AS day FROM ({events})")
    return lake.build(*TABLES, day=through)


def start2cycle(folder, shared, checks=False):
    data = shared / "data/start2cycle"
    events = f"""
        SELECT userId AS user_id, epoch_ms(timestamp) AS ts, event_target AS screen, row_number() OVER () AS tiebreak
        FROM '{data}/raw_data.csv'
        WHERE userId IN (SELECT "user id" FROM read_csv('{data}/filtered_user_ids.csv', header = true))"""
    return lake_of_events(folder, events, "2017-10-03", "[navigation.clusters]\nn_clusters = 8", checks)
