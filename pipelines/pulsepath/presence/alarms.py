"""What is wrong with the feeds on the lake's latest day, for a run's warnings, `status` and the report."""

import duckdb

_GOING_ON = """
SELECT kind, attribute, value, reason, first_day, status
FROM feed_outages
JOIN (FROM feed_health QUALIFY day = max(day) OVER ()) USING (kind)
WHERE last_day = day AND is_down
ORDER BY kind, attribute <> 'all', attribute, value, reason
"""


def feed_alarms(db: duckdb.DuckDBPyConnection, *, named: bool = True) -> list[str]:
    """A sentence for each outage that is going on. `db` has the tables `feed_health` and `feed_outages`.

    Text that leaves the team sets `named` to false, since a source's path or an attribute's value may be private.
    """
    alarms = []
    for kind, attribute, value, reason, first_day, status in db.execute(_GOING_ON).fetchall():
        part = f" for the {attribute} `{value}`" if named else f" for one {attribute}"
        part = "" if attribute == "all" else part
        if reason == "declared":
            alarms.append(f"the {kind} feed is declared down{part}, since {first_day}")
        elif reason == "mass_silence":
            alarms.append(f"the {kind} feed is partly down{part}: a mass silence, since {first_day}")
        elif part:
            alarms.append(f"the {kind} feed is down{part}, since {first_day}")
        else:
            alarms.append(f"the {kind} feed is {'low' if status == 'low' else 'silent'}, since {first_day}")
    return alarms
