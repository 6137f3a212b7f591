"""The other ids under which a person's rows are held."""

from collections.abc import Sequence

import duckdb

from pulsepath.sqltext import literal

ANONYMOUS_PREFIX = "device:"
"""Before a device's id, this makes the user id of its events until someone logs in there."""


def aliases(db: duckdb.DuckDBPyConnection, user_ids: Sequence[str]) -> list[str]:
    """The anonymous ids of every device that these users logged in on. `db` must have `landed_events` in view."""
    devices = db.execute(f"""
        SELECT DISTINCT device_id FROM landed_events
        WHERE user_id IN (SELECT unnest({literal(list(user_ids))}::VARCHAR[])) AND device_id IS NOT NULL
        ORDER BY ALL""")
    return [ANONYMOUS_PREFIX + device for (device,) in devices.fetchall()]
