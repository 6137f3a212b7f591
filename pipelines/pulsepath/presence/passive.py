"""Builds `passive_events`, says what was taken as passive, and points out what looks so."""

from pulsepath.engine.run import Run

_NAMES_SHOWN = 8
# Enough events to see how a name behaves, however large the app.
_SAMPLE_ROWS = 200_000


def build(run: Run) -> None:
    run.write("passive_events", run.render_file("passive_events/counts.sql"))
    taken = run.db.execute(
        "SELECT event, sum(n_events) AS n FROM passive_events WHERE day >= ? GROUP BY event ORDER BY n DESC, event",
        [run.since],
    ).fetchall()
    if taken:
        run.note(f"taken as passive, and so as no login: {_listed([f'{name} ({count:,})' for name, count in taken])}")
        if not run.db.execute("FROM events WHERE is_passive IS NOT TRUE LIMIT 1").fetchall():
            run.warn("every event is passive; if your server records what people do, set passive.server_side = false")

    [(n_recent,)] = run.db.execute("SELECT count(*) FROM events WHERE day > ? - 14", [run.day]).fetchall()
    query = run.render_file("passive_events/suspects.sql", one_in=n_recent // _SAMPLE_ROWS + 1)
    if suspects := [name for (name,) in run.db.execute(query).fetchall()]:
        run.warn(
            f"counted as logins, but they come with no other sign of the person: {_listed(suspects)}. "
            "Name each in passive.events, or in passive.active if people do it themselves"
        )


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
