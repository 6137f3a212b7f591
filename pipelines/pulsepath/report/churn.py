"""The report's churn section: how long people stay, and who is about to leave."""

from collections.abc import Iterator

from pulsepath.report import forecasts
from pulsepath.report.blocks import Block, Findings, Reader
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.history import require, why_no_forecast
from pulsepath.report.segments import SMALLEST_GROUP, by_segment, plot_together
from pulsepath.report.wording import days, people

CURVE_POINTS = 200
LIFETIME_AXIS = Axis("Days since first login", "count")


def blocks(lake: Reader) -> Iterator[Block]:
    require(lake, "user_lifetimes", "churn")
    yield Findings(
        "In short",
        {
            "Now": [*outlook(lake)],
            "Lifetime": [*_lifetimes(lake)],
            "The model": [*forecasts.verdict(lake)],
            "Contacting people": [*_alert_effect(lake)],
        },
    )
    yield _survival(lake)
    yield _risks(lake)
    yield from forecasts.blocks(lake)


def outlook(lake: Reader) -> Iterator[str]:
    if not (day := lake.through("user_lifetimes")):
        return
    expected = """
        SELECT count(*), sum(churn_probability), max(churn_after_days) FROM churn_risk WHERE day = ? GROUP BY day"""
    for users, leaving, silence in lake.rows_of("churn_risk", expected, day):
        yield (
            f"Of {people(users)} seen in the last {silence} days, about {leaving:,.0f} ({leaving / users:.0%}) are "
            f"expected to churn: to reach {silence} days without a login."
        )
    lists = "SELECT basis, n_listed FROM churn_alert_days WHERE day = ?"
    for basis, listed in lake.rows_of("churn_alert_days", lists, day):
        if basis == "feed_down":
            yield "No list of people to contact was made, because the events feed was down."
        else:
            yield f"The list of those worth contacting has {people(listed) if listed else 'no one'} on it."


def _lifetimes(lake: Reader) -> Iterator[str]:
    [(one_day, median, longest, lowest)] = lake.rows("""
        SELECT 1 - coalesce(min(survival) FILTER (lifetime_days = 0), 1), min(lifetime_days) FILTER (survival <= 0.5),
            max(lifetime_days), min(survival)
        FROM survival_curves WHERE segment = 'all'""")
    if median == 0:
        yield f"Most people, {one_day:.0%}, come on one day and never again."
    elif median:
        yield f"Half of people stop within {days(median)} of their first visit, and {one_day:.0%} come on one day only."
    elif longest:
        yield f"Most people stay: {lowest:.0%} are still using the app {days(longest)} after their first visit."


def _alert_effect(lake: Reader) -> Iterator[str]:
    arms = f"""
        SELECT return_rate, lower, upper FROM churn_alert_effect WHERE n_users >= {SMALLEST_GROUP} ORDER BY arm DESC"""
    if lake.has("churn_holdout") and len(rows := lake.rows_of("churn_alert_effect", arms)) == 2:
        listed, held_out = (f"{rate:.0%} ({lower:.0%} to {upper:.0%})" for rate, lower, upper in rows)
        yield f"Of people who were listed, {listed} came back; of those held out at random, {held_out}."


def _survival(lake: Reader) -> Chart:
    curves = f"""
        WITH ends AS (
            SELECT segment, max(lifetime_days) AS last FROM survival_curves
            WHERE n_at_risk >= {SMALLEST_GROUP} GROUP BY segment),
        grid AS (
            -- Denser early on, where curves are steepest.
            SELECT DISTINCT round(longest * (point / {CURVE_POINTS}) ** 2)::INTEGER AS lifetime_days
            FROM range({CURVE_POINTS + 1}) AS points (point), (SELECT max(last) AS longest FROM ends))
        SELECT segment, lifetime_days, coalesce(survival, 1), coalesce(lower, 1), coalesce(upper, 1)
        FROM (FROM ends JOIN grid ON lifetime_days <= last)
        ASOF LEFT JOIN survival_curves USING (segment, lifetime_days)"""
    return Chart(
        "How long people stay (Kaplan-Meier)",
        "The share who go on using the app beyond each day, with 95% bands. Where two bands are apart, the segments "
        f"really differ. A curve ends when fewer than {SMALLEST_GROUP} people are left to follow.",
        LIFETIME_AXIS,
        Axis("Still using the app", "share"),
        plot_together(by_segment(lake, curves), "step"),
        if_empty=f"No curve yet: it takes {SMALLEST_GROUP} people followed for long enough that someone has churned.",
    )


def _risks(lake: Reader) -> Chart:
    tenths = """
        WITH counts AS (
            SELECT least(floor(churn_probability * 10), 9) AS tenth, count_if(days_since_login < 7) AS recent,
                count_if(days_since_login >= 7) AS away
            FROM churn_risk WHERE day = ? GROUP BY ALL)
        SELECT printf('%d–%d%%', 10 * tenth, 10 * tenth + 10), coalesce(recent, 0), coalesce(away, 0)
        FROM range(10) AS tenths (tenth) LEFT JOIN counts USING (tenth) WHERE EXISTS (FROM counts) ORDER BY tenth"""
    return Chart(
        "Risk now",
        "Everyone who has not churned, by the chance that their present silence lasts until they have. "
        "Those at high risk who were seen this week are the easiest to reach.",
        Axis("Chance of churn", "name"),
        Axis("People", "count"),
        [
            plot(
                lake.rows(tenths, lake.through("user_lifetimes")),
                {"Seen in the last 7 days": "stack", "Away for longer": "stack"},
            )
        ],
        if_empty=why_no_forecast(lake, "too little data for churn probabilities"),
    )
