"""What changed with each release, beyond the usual swings."""

from collections import defaultdict
from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from pulsepath.comparisons.swings import LEAST_PAST_WEEKS, against_usual
from pulsepath.config.comparisons import ComparisonSettings
from pulsepath.engine.run import Run

_WEEK = timedelta(days=7)


def build(run: Run) -> None:
    run.db.execute("CREATE TABLE compared AS " + run.render_file("release_changes/compared.sql"))
    run.delete("release_changes", "release NOT IN (SELECT release FROM compared)")
    # Releases on one weekday are compared over the same windows, which are then read only once.
    alike: dict[tuple[int, int], list[tuple[str, date]]] = defaultdict(list)
    for name, day in run.db.execute("FROM compared ANTI JOIN release_changes USING (release)").fetchall():
        alike[day.weekday(), min((run.day - day).days + 1, _WEEK.days)].append((name, day))

    changes = []
    for (_, length), releases in alike.items():
        weeks = range(run.config.comparisons.release_weeks + 2)
        starts = sorted({day - week * _WEEK for _, day in releases for week in weeks})
        run.db.register("sums", pa.concat_tables(run.map_shards(_sums, starts, length)))
        changes += [_changes(run, name, day, length) for name, day in releases]
    if changes:
        run.write("release_changes", pa.concat_tables(changes))


def _sums(run: Run, starts: list[date], length: int) -> pa.Table:
    return run.db.sql(run.render_file("release_changes/sums.sql", starts=starts, length=length)).to_arrow_table()


def _changes(run: Run, name: str, day: date, length: int) -> pa.Table:
    figures = run.db.sql(run.render_file("release_changes/weeks.sql", release_day=day, length=length)).to_arrow_table()
    columns = _judged(figures, run.config.comparisons)
    if (flagged := np.count_nonzero(columns["is_flagged"])) and run.day - day < 2 * _WEEK:
        run.note(
            f"since the release of {day}, {flagged} figure(s) changed beyond their usual swings; see release_changes"
        )
    for column, value in (("release", name), ("release_day", day), ("days", length)):
        columns[column] = pa.repeat(value, len(figures))
    return pa.table(dict(zip(figures.column_names, figures.columns, strict=True)) | columns)


def _judged(figures: pa.Table, settings: ComparisonSettings) -> dict[str, pa.Array]:
    z, mean, variance, n_past, users = (
        figures[name].cast(pa.float64()).to_numpy()
        for name in ("sampling_z", "past_mean", "past_variance", "n_past", "users_compared")
    )
    score, p_value = against_usual(z, mean, variance, n_past)
    was_down = figures["was_down"].to_numpy()
    is_judged = ~was_down & (users >= settings.min_users) & (n_past >= LEAST_PAST_WEEKS)
    # Each breakdown has its own allowance of false alarms, so that adding one changes no other's rows.
    breakdown = figures["breakdown"].combine_chunks().dictionary_encode().indices.to_numpy()
    is_flagged = is_judged & (p_value * np.bincount(breakdown, is_judged)[breakdown] < settings.false_alarms)
    finding = np.select(
        [was_down, ~is_judged, ~is_flagged, z > 0], ["not observed", "too few to tell", "as usual", "rose"], "fell"
    )
    return {
        "z": pa.array(score.round(5), mask=~is_judged),
        "is_flagged": pa.array(is_flagged),
        "finding": pa.array(finding, pa.string()),
    }
