"""The ids under which the lake may hold a person."""

from collections.abc import Callable, Sequence

import duckdb

from pulsepath.ingest.identity import ANONYMOUS_PREFIX, stored_id


def identities(
    db: duckdb.DuckDBPyConnection, show: Callable[[str], bool], typed: Sequence[str]
) -> dict[str, list[str]]:
    """For each id as typed: as it is stored, its aliases, and the anonymous ids of devices that are theirs alone.

    `show` makes a view of a table, and says whether it has rows.
    """
    found = {user_id: [*{user_id, stored_id(user_id)}] for user_id in typed}
    if show("user_aliases"):
        for names in found.values():
            merged = db.execute(
                """
                SELECT unnest([alias, user_id]) FROM user_aliases WHERE user_id IN (
                    SELECT user_id FROM user_aliases WHERE list_contains($ids, user_id) OR list_contains($ids, alias)
                )""",
                {"ids": names},
            )
            names += {name for (name,) in merged.fetchall()} - set(names)
    if show("landed_events"):
        everyone = [name for names in found.values() for name in names]
        devices = db.execute(
            """
            SELECT device_id, list(DISTINCT user_id) FROM landed_events
            WHERE device_id IN (SELECT device_id FROM landed_events WHERE list_contains($ids, user_id))
            GROUP BY device_id HAVING bool_and(list_contains($ids, user_id))""",
            {"ids": everyone},
        ).fetchall()
        for names in found.values():
            names += [ANONYMOUS_PREFIX + device for device, users in devices if set(users) & set(names)]
    return found
