"""The report's overview: how the latest day went, what needs attention, and who is active and stays."""

from itertools import groupby
from operator import itemgetter

from pulsepath.report.cards import Counts, Findings, Section, Table, card
from pulsepath.report.charts import Axis, Chart, column, plot
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import NoData, Reader, Rows
from pulsepath.report.reasons import require, why_nothing_from
from pulsepath.report.sections import changes, churn, contact, experiments, forecasts, goals, quality, releases

RETENTION_WEEKS = 26
EXITS = 3
NOT_ACTIVE = "No one in this group has been active."


@card("The latest day", wide=True)
def summary(lake: Reader) -> Findings:
    topics = {
        "Verdict": changes.latest_day,
        "The week": changes.latest_week,
        "Newcomers": changes.newcomers,
        "Churn": churn.outlook,
        "Exercise": goals.last_week,
    }
    return Findings(topics, why_nothing_from(lake, "engagement"))


@card("What needs attention", wide=True)
def attention(lake: Reader) -> Findings:
    topics = {
        "Data": quality.troubles,
        "Navigation": changes.navigation,
        "Releases": releases.alerts,
        "Experiments": experiments.alerts,
        "Forecasts": forecasts.drift,
        "To contact": contact.the_list,
        "To review": goals.reviews,
    }
    return Findings(topics, "Nothing in the figures needs attention.")


def _active(lake: Reader) -> Rows:
    require(lake, "active_users", "engagement")
    if not (rows := lake.own("SELECT subject, day, mau, wau, dau, observed FROM active_users ORDER BY day")):
        raise NoData(NOT_ACTIVE)
    return rows


@card("People active", wide=True)
def tiles(lake: Reader) -> Counts:
    rows = _active(lake)
    places = {"On": 3, "In the 7 days to": 2, "In the 30 days to": 1}
    counts = {label: column(rows, place) for label, place in places.items()}
    return Counts([day for day, *_ in rows], counts, [day for day, *_, observed in rows if not observed])


@card(
    "Active users",
    "People who used the app on the day, and in the 7 and 30 days up to it. "
    "The closer the lines, the more of a daily habit the app is.",
)
def active_users(lake: Reader) -> Chart:
    rows = [(day, *(n if observed else None for n in counts)) for day, *counts, observed in _active(lake)]
    lines = plot(rows, {"In 30 days": "line", "In 7 days": "line", "On the day": "line"})
    note = "A gap is an outage. The 7-day and 30-day counts just after one are too low."
    has_gaps = any(row[1] is None for row in rows)
    return Chart(Axis("Day", "date"), Axis("People", "count"), [lines], NOT_ACTIVE, note=note if has_gaps else "")


@card(
    "Who came and who left",
    "Above zero, each week’s active people. Below it, those of the week before who stayed away. "
    "The app grows when new and back outweigh them.",
)
def lifecycle(lake: Reader) -> Chart:
    require(lake, "lifecycle", "engagement")
    weeks = """
        SELECT subject, period_start, returning_users, new_users, resurrected_users, -dormant_users
        FROM lifecycle WHERE period = 'week' AND complete ORDER BY period_start"""
    bars = plot(lake.own(weeks), dict.fromkeys(["Stayed", "New", "Back after a break", "Went quiet"], "stack"))
    return Chart(Axis("Week starting", "date"), Axis("People", "count"), [bars], "No week has ended yet.")


@card(
    "Retention",
    "Of everyone who joined long enough ago, and after the log began, the share active in each later week. "
    "A curve that levels off has found a lasting audience.",
)
def retention(lake: Reader) -> Chart:
    require(lake, "retention", "engagement")
    curves = f"""
        SELECT subject, periods_since, sum(active_users) / sum(cohort_users) FROM retention
        WHERE period = 'week' AND complete AND NOT before_log AND periods_since BETWEEN 1 AND {RETENTION_WEEKS}
        GROUP BY ALL HAVING sum(cohort_users) >= {SMALLEST_GROUP} ORDER BY periods_since"""
    return Chart(
        Axis("Weeks since joining", "count"),
        Axis("Active that week", "share"),
        [plot(lake.own(curves), {"Active": "dots"})],
        f"Fewer than {SMALLEST_GROUP} people who joined after the log began have had a whole week since.",
        compares=True,
    )


@card(
    "Retention by cohort",
    "A row follows the people who joined in one week. Read down a column to see whether newer cohorts stay longer.",
)
def cohorts(lake: Reader) -> Table:
    require(lake, "retention", "engagement")
    weeks = (1, 2, 3, 4, 6, 8)
    shares = ", ".join(f"any_value(retention) FILTER (periods_since = {week})" for week in weeks)
    return Table(
        {"Joined": "date", "People": ",d"} | {f"Week {week}": "shaded" for week in weeks},
        lake.own(f"""
            SELECT subject, cohort_start, cohort_users, {shares} FROM retention
            WHERE period = 'week' AND complete AND NOT before_log AND periods_since > 0
                AND cohort_users >= {SMALLEST_GROUP}
            GROUP BY ALL ORDER BY cohort_start DESC"""),
        f"No cohort of {SMALLEST_GROUP} or more people who joined after the log began has finished its next week.",
    )


@card("Side by side", "Stickiness is the last day’s active people as a share of those active in 30 days.")
def groups(lake: Reader) -> Table:
    require(lake, "active_users", "engagement")
    latest = """
        SELECT subject, now.mau, now.wau, now.wau - before.wau, now.stickiness
        FROM (FROM active_users WHERE day = (SELECT max(day) FROM active_users)) AS now
        LEFT JOIN (FROM active_users WHERE day = (SELECT max(day) - 7 FROM active_users)) AS before USING (subject)"""
    return Table(
        {"In 30 days": ",d", "In 7 days": ",d", "On the week before": "+,d", "Stickiness": ".0%"},
        lake.own(latest),
        NOT_ACTIVE,
        compares=True,
        note="Past a breakdown’s largest groups, the rest count only under Everyone. So do those of "
        f"under {SMALLEST_GROUP} people, and those from which such a group could be worked out.",
    )


def _require_funnels(lake: Reader) -> None:
    require(lake, "active_users", "engagement")
    if not lake.has("funnels"):
        raise NoData("No funnel is set up. Name its steps under [engagement.funnels.NAME] in the config.")


@card(
    "Funnel", "Of the people who took the first step, the share who got to each. The largest drop is the place to look."
)
def funnel(lake: Reader) -> Chart:
    _require_funnels(lake)
    steps = """
        SELECT subject, funnel, step || '. ' || step_name, conversion FROM funnels WHERE conversion IS NOT NULL
        ORDER BY funnel, step"""
    plots = [
        plot([row[1:] for row in rows], {"Got this far": "bar"}, name)
        for name, rows in groupby(lake.own(steps), itemgetter(0))
    ]
    return Chart(Axis("Step", "name"), Axis("Got this far", "share"), plots, "No one has taken a first step.", True)


@card(
    "Funnel by week of entry",
    "Of those who first took the first step in each week, the share who got to each later one in time. "
    f"A week is drawn once its time is up, if {SMALLEST_GROUP} people entered in it.",
)
def funnel_weeks(lake: Reader) -> Chart:
    _require_funnels(lake)
    weeks = f"""
        SELECT subject, funnel, period_start, list(step || '. ' || step_name ORDER BY step)[2:],
            list(conversion ORDER BY step)[2:]
        FROM funnel_periods WHERE period = 'week' AND complete AND NOT before_log
        GROUP BY subject, funnel, period_start HAVING max(users) >= {SMALLEST_GROUP} ORDER BY funnel, period_start"""
    plots = []
    for name, found in groupby(lake.own(weeks), itemgetter(0)):
        rows = list(found)
        plots.append(plot([(week, *shares) for _, week, _, shares in rows], dict.fromkeys(rows[0][2], "line"), name))
    why = f"No week in which {SMALLEST_GROUP} people entered has had its full time."
    return Chart(Axis("Week of entry", "date"), Axis("Got this far", "share"), plots, why)


@card("Where those who stopped went", "For each step at which people stopped, the screens that they went to instead.")
def funnel_exits(lake: Reader) -> Table:
    _require_funnels(lake)
    exits = f"""
        SELECT subject, funnel, step || '. ' || step_name, went_to, sum(users), sum(share) FROM funnel_exits
        GROUP BY subject, funnel, step, step_name, went_to
        QUALIFY row_number() OVER (PARTITION BY subject, funnel, step ORDER BY sum(users) DESC, went_to) <= {EXITS}
        ORDER BY funnel, step, sum(users) DESC, went_to"""
    columns = {"Funnel": "text", "Stopped at": "text", "Went to": "text", "People": ",d", "Share": ".0%"}
    return Table(columns, lake.own(exits), "No one has stopped short.")


SECTION = Section(
    "overview",
    "Overview",
    "How the latest day went, who is active, and who stays.",
    [
        summary,
        attention,
        tiles,
        active_users,
        lifecycle,
        retention,
        cohorts,
        groups,
        funnel,
        funnel_weeks,
        funnel_exits,
    ],
)
