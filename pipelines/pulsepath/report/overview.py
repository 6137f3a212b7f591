"""The report's overview: what changed, active users, retention, lifecycle and funnels."""

from collections.abc import Iterator
from itertools import groupby

from pulsepath.report import churn, goals, quality
from pulsepath.report.blocks import Block, Figures, Findings, Reader, Table
from pulsepath.report.changes import usage_changes
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.history import require
from pulsepath.report.segments import (
    SMALLEST_GROUP,
    by_segment,
    plot_each,
    plot_together,
    segments_left_out,
    table_rows,
)
from pulsepath.report.wording import count_change, on

LIFECYCLE_WEEKS = 26
RETENTION_WEEKS = 26
COHORTS = 10


def blocks(lake: Reader) -> Iterator[Block]:
    headlines = {
        "Churn": [*churn.outlook(lake)],
        "Exercise": [*goals.last_week(lake)],
        "Data": [*quality.verdict(lake)],
    }
    yield Findings("What changed", usage_changes(lake) | headlines)
    require(lake, "active_users", "engagement")
    yield _figures(lake)
    yield Chart(
        "Active users",
        "People with at least one event on the day, and in the 7 and 30 days up to it. "
        "The closer the lines, the more of a daily habit the app is.",
        Axis("Day", "date"),
        Axis("People", "count"),
        plot_each(
            by_segment(lake, "SELECT segment, day, mau, wau, dau FROM active_users"),
            {"In 30 days": "line", "In 7 days": "line", "On the day": "line"},
        ),
    )
    yield _lifecycle(lake)
    yield _retention(lake)
    yield _cohorts(lake)
    yield from _segments(lake)
    yield from _funnels(lake)


def _figures(lake: Reader) -> Figures:
    [(day, *counts), *earlier] = lake.rows("""
        SELECT day, dau, wau, mau FROM active_users WHERE segment = 'all'
        QUALIFY max(day) OVER () - day IN (0, 7) ORDER BY day DESC""")
    [(ever,)] = lake.rows("SELECT count(*) FROM user_segments")
    labels = [f"Active on {day:%A}", "Active in 7 days", "Active in 30 days"]
    active = [
        (label, f"{now:,}", f"{count_change(now, earlier[0][place])} a week earlier" if earlier else "")
        for place, (label, now) in enumerate(zip(labels, counts, strict=True), 1)
    ]
    return Figures([*active, ("Ever active", f"{ever:,}", f"up to {on(day)}")])


def _lifecycle(lake: Reader) -> Chart:
    weeks = f"""
        SELECT segment, period_start, returning_users, new_users, resurrected_users, -dormant_users
        FROM lifecycle WHERE period = 'week' AND complete
        QUALIFY max(period_start) OVER () - period_start < {7 * LIFECYCLE_WEEKS}"""
    return Chart(
        "Who came and who left",
        "Above zero, each week’s active people. Below it, those of the week before who stayed away. "
        "The app grows when new and back outweigh them.",
        Axis("Week starting", "date"),
        Axis("People", "count"),
        plot_each(
            by_segment(lake, weeks), dict.fromkeys(["Stayed", "New", "Back after a break", "Went quiet"], "stack")
        ),
        if_empty="No week has ended yet.",
    )


def _retention(lake: Reader) -> Chart:
    curves = f"""
        SELECT segment, periods_since, sum(active_users) / sum(cohort_users) FROM retention
        WHERE period = 'week' AND complete AND periods_since BETWEEN 1 AND {RETENTION_WEEKS}
        GROUP BY ALL HAVING sum(cohort_users) >= {SMALLEST_GROUP}"""
    return Chart(
        "Retention",
        "Of everyone who joined long enough ago, the share active in each later week. "
        "A curve that levels off has found a lasting audience.",
        Axis("Weeks since joining", "count"),
        Axis("Active that week", "share"),
        plot_together(by_segment(lake, curves), "dots"),
        if_empty=f"Fewer than {SMALLEST_GROUP} people have had a whole week since the one in which they joined.",
    )


def _cohorts(lake: Reader) -> Table:
    weeks = (1, 2, 3, 4, 6, 8)
    shares = ", ".join(f"any_value(retention) FILTER (periods_since = {week})" for week in weeks)
    return Table(
        "Retention of recent cohorts",
        "A row follows the people who joined in one week. Read down a column to see whether newer cohorts stay longer.",
        {"Joined": "", "People": ",d"} | {f"Week {week}": ".0%" for week in weeks},
        lake.rows(f"""
            SELECT cohort_start, cohort_users, {shares} FROM retention
            WHERE segment = 'all' AND period = 'week' AND complete AND periods_since > 0
                AND cohort_users >= {SMALLEST_GROUP}
            GROUP BY ALL ORDER BY cohort_start DESC LIMIT {COHORTS}""")[::-1],
        shaded=True,
        if_empty=f"No cohort of {SMALLEST_GROUP} or more people has finished its next week.",
    )


def _segments(lake: Reader) -> Iterator[Table]:
    latest = """
        SELECT segment, now.mau, now.wau, now.wau - before.wau, now.stickiness
        FROM (FROM active_users WHERE day = (SELECT max(day) FROM active_users)) AS now
        LEFT JOIN (FROM active_users WHERE day = (SELECT max(day) - 7 FROM active_users)) AS before USING (segment)"""
    rows = table_rows(by_segment(lake, latest))
    if len(rows) > 1 or segments_left_out(lake):
        yield Table(
            "Segments",
            "Stickiness is the last day’s active people as a share of those active in 30 days."
            + segments_left_out(lake),
            {"Segment": "", "In 30 days": ",d", "In 7 days": ",d", "On the week before": "+,d", "Stickiness": ".0%"},
            rows,
        )


def _funnels(lake: Reader) -> Iterator[Chart]:
    steps = "SELECT funnel, step || '. ' || step_name, conversion FROM funnels WHERE segment = 'all' ORDER BY 1, step"
    if rows := lake.rows_of("funnels", steps):
        yield Chart(
            "Funnel" if rows[0][0] != rows[-1][0] else f"Funnel: {rows[0][0]}",
            "Of the people who took the first step, the share who got to each. The largest drop is the place to look.",
            Axis("Step", "name"),
            Axis("Got this far", "share"),
            [
                plot([row[1:] for row in its_rows], {"Got this far": "bar"}, funnel)
                for funnel, its_rows in groupby(rows, key=lambda row: row[0])
            ],
            sideways=True,
        )
