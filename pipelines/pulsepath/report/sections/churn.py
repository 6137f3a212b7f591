"""The report's churn section: how long people stay, and who is about to leave."""

from collections.abc import Iterator

from pulsepath.report.cards import Findings, Section, Table, card
from pulsepath.report.charts import Axis, Chart, Plot, Series, column, plot
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import Reader
from pulsepath.report.reasons import require, why_no_forecast
from pulsepath.report.sections import forecasts
from pulsepath.report.wording import capital, chance, days, in_words, people

CURVE_POINTS = 120
MOST_SIGNALS = 12
LIFETIME_AXIS = Axis("Days since first login", "count")


@card("In short", wide=True)
def summary(lake: Reader) -> Findings:
    return Findings(
        {"Definition": definition_in_use, "Now": outlook, "Lifetime": _lifetimes, "The model": forecasts.verdict}
    )


def definition_in_use(lake: Reader) -> Iterator[str]:
    setting = lake.config.churn.silent_days
    latest = "SELECT max(churn_after_days) FROM churn_risk WHERE day = ? GROUP BY day"
    in_use = [silence for (silence,) in lake.rows_of("churn_risk", latest, lake.through("user_lifetimes"))]
    if isinstance(setting, int):
        yield f"Forecasts, lifetimes and the list take churn to be {days(in_use[0] if in_use else setting)} of silence."
        yield "The ECDF and RCMM definitions are for comparison; the setting churn.silent_days can adopt one."
    else:
        method = "RCMM" if setting == "rcmm" else "the ECDF of everyone’s gaps"
        now = f", now {days(in_use[0])} of silence" if in_use else ""
        yield f"Forecasts, lifetimes and the list take their definition of churn from {method}{now}."


def outlook(lake: Reader) -> Iterator[str]:
    expected = """
        SELECT subject, count(*), sum(churn_probability), max(churn_after_days)
        FROM churn_risk JOIN members USING (person) WHERE day = ? GROUP BY subject"""
    for users, leaving, silence in lake.own_of("churn_risk", expected, lake.through("user_lifetimes")):
        if users >= SMALLEST_GROUP:
            yield (
                f"Of {people(users)} who have not churned, about {leaving:,.0f} ({chance(leaving / users)}) are "
                f"expected to: to reach {silence} days without a login."
            )


def _lifetimes(lake: Reader) -> Iterator[str]:
    curves = """
        SELECT subject, 1 - coalesce(min(survival) FILTER (lifetime_days = 0), 1),
            min(lifetime_days) FILTER (survival <= 0.5), max(lifetime_days), min(survival)
        FROM survival_curves GROUP BY subject"""
    for one_day, median, longest, lowest in lake.own(curves):
        if median == 0:
            yield f"Most people, {one_day:.0%}, come on one day and never again."
        elif median:
            yield f"Half stop within {days(median)} of their first visit, and {one_day:.0%} come on one day only."
        elif longest:
            yield f"Most people stay: {lowest:.0%} are still using the app {days(longest)} after their first visit."


@card(
    "How long people stay (Kaplan-Meier)",
    "The share who go on using the app beyond each day, with 95% bands. Where two bands are apart, the groups "
    f"really differ. A curve ends when fewer than {SMALLEST_GROUP} people are left to follow.",
)
def survival(lake: Reader) -> Chart:
    rows = lake.own(f"""
        WITH ends AS (
            SELECT subject, max(lifetime_days) AS last FROM survival_curves
            WHERE n_at_risk >= {SMALLEST_GROUP} GROUP BY subject),
        grid AS (
            -- Denser early on, where curves are steepest.
            SELECT DISTINCT round(longest * (point / {CURVE_POINTS}) ** 2)::INTEGER AS lifetime_days
            FROM range({CURVE_POINTS + 1}) AS points (point), (SELECT max(last) AS longest FROM ends))
        SELECT subject, lifetime_days, coalesce(survival, 1), coalesce(lower, 1), coalesce(upper, 1)
        FROM (FROM ends JOIN grid ON lifetime_days <= last)
        ASOF LEFT JOIN survival_curves USING (subject, lifetime_days) ORDER BY lifetime_days""")
    curve = Series("Still using the app", "step", column(rows, 1), (column(rows, 2), column(rows, 3)))
    return Chart(
        LIFETIME_AXIS,
        Axis("Still using the app", "share"),
        [Plot([day for day, *_ in rows], [curve])],
        f"No curve yet: it takes {SMALLEST_GROUP} people followed for long enough that someone has churned.",
        compares=True,
    )


@card(
    "Risk now",
    "Everyone who has not churned, by the chance that their present silence lasts until they have. "
    "Those at high risk who were seen this week are the easiest to reach.",
)
def risks(lake: Reader) -> Chart:
    tenths = f"""
        WITH counts AS MATERIALIZED (
            SELECT subject, least(floor(churn_probability * 10), 9) AS tenth, count_if(days_since_login < 7) AS recent,
                count_if(days_since_login >= 7) AS away
            FROM churn_risk JOIN members USING (person) WHERE day = ? GROUP BY ALL)
        SELECT subject, printf('%d–%d%%', 10 * tenth, 10 * tenth + 10), coalesce(recent, 0), coalesce(away, 0)
        FROM (SELECT subject FROM counts GROUP BY subject HAVING sum(recent + away) >= {SMALLEST_GROUP})
        CROSS JOIN range(10) AS tenths (tenth) LEFT JOIN counts USING (subject, tenth) ORDER BY tenth"""
    rows = lake.own(tenths, lake.through("user_lifetimes"))
    return Chart(
        Axis("Chance of churn", "name"),
        Axis("People", "count"),
        [plot(rows, {"Seen in the last 7 days": "stack", "Away for longer": "stack"})],
        f"Fewer than {SMALLEST_GROUP} people have a forecast." if lake.has("churn_risk") else why_no_forecast(lake),
    )


@card(
    "What goes with staying",
    "What people did in their first week, and the share of those who did it, and of the rest, who stayed. "
    "These are associations: keen people both do more and stay longer. “At equal visits” compares people who came "
    "on as many days; near 0, the thing itself tells nothing.",
    wide=True,
)
def staying(lake: Reader) -> Table:
    signals = f"""
        SELECT kind, coalesce(label, signal), n_users, stayed_with, stayed_without,
            printf('%+.0f (%+.0f to %+.0f)', 100 * difference, 100 * lower, 100 * upper), 100 * adjusted_difference,
            if(is_clear, 'yes', 'no')
        FROM staying_signals LEFT JOIN clusters ON kind = 'session_type' AND signal = cluster_id::VARCHAR
        WHERE n_users >= {SMALLEST_GROUP} AND other_users >= {SMALLEST_GROUP} ORDER BY rank LIMIT {MOST_SIGNALS}"""
    rows = lake.rows_of("staying_signals", signals)
    columns = {"First week": "text", "People": ",d", "Stayed": ".0%", "Of the rest": ".0%"}
    return Table(
        columns | {"Difference, points": ".0f", "At equal visits": "+.0f", "Beyond chance": "text"},
        [(f"{capital(in_words(kind))}: {signal}", *figures) for kind, signal, *figures in rows],
        "Too few people joined long enough ago to tell who stayed.",
    )


SECTION = Section(
    "churn",
    "Churn",
    "How long people stay, who is about to leave, and how well that is predicted.",
    [summary, survival, risks, staying, *forecasts.CARDS],
    lambda lake: require(lake, "user_lifetimes", "churn"),
)
