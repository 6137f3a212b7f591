"""One person's page: where they stand, their use of the app, and their goals."""

from collections.abc import Iterator

from pulsepath.report.cards import Figures, Findings, Section, Table, card
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.explorer import type_name
from pulsepath.report.lake import NoData, Reader
from pulsepath.report.private import exercise
from pulsepath.report.private.worklist import LISTINGS, REVIEWS, Listing, review_in_words
from pulsepath.report.reasons import require, why_no_forecast
from pulsepath.report.sections.churn import LIFETIME_AXIS
from pulsepath.report.sections.engagement import ECDF_AXIS, GAP_AXIS
from pulsepath.report.sections.navigation import require_chains
from pulsepath.report.wording import chance, days, in_words, on

ACTIVITY_DAYS = 730
_BACKFILL = "There is a point for each night run; “pulsepath backfill” adds earlier ones."
_NO_NIGHT = "No night has given them a figure."
_REFERENCES = """
    compared AS (
        SELECT subject AS who, coalesce(reference, 'all') AS reference FROM user_segments
        LEFT JOIN (SELECT DISTINCT subject AS reference FROM gap_distribution) ON reference = 'segment:' || segment)"""
"""Whom each is compared with: their segment, unless it is too small to show without showing someone else's data."""


def _require_someone(lake: Reader) -> None:
    if not lake.gate.subjects:
        raise NoData("No one is on today’s list or in review. “pulsepath report --user ID” writes anyone’s page.")


def _segment(lake: Reader) -> str:
    require(lake, "user_segments", "sessions")
    for (segment,) in lake.own("SELECT subject, segment FROM user_segments"):
        return str(segment)
    raise NoData("This person has no events in the app.")


def _others(lake: Reader) -> str:
    [(reference,)] = lake.own(f"WITH {_REFERENCES} SELECT who, reference FROM compared")
    return "Everyone" if reference == "all" else f"Segment {_segment(lake)}"


@card("In short", wide=True)
def summary(lake: Reader) -> Findings:
    topics = {"To review": _reviews, "The list": _listing, "Rhythm": _silence, "Risk": _risk, "Lifetime": _lifetime}
    return Findings(topics | {"Goal": exercise.goal_now})


def _reviews(lake: Reader) -> Iterator[str]:
    for review in lake.own_of("goal_reviews", REVIEWS, lake.manifest.day):
        yield review_in_words(*review)


def _listing(lake: Reader) -> Iterator[str]:
    for row in lake.own_of("churn_alerts", LISTINGS, lake.manifest.day):
        listing = Listing(*row)
        yield f"They are number {listing.rank} on today’s list of people to contact. {listing.why}"
        if listing.expected_gain is not None:
            yield f"Contact is expected to add {100 * listing.expected_gain:.0f} points to their chance of coming back."
        yield from listing.opening()
        return
    if lake.has("churn_alert_days"):
        yield "They are not on today’s list of people to contact."
    earlier = "SELECT subject, max(day), arg_max(reason, day) FROM churn_alerts WHERE day < ? GROUP BY subject"
    for day, reason in lake.own_of("churn_alerts", earlier, lake.manifest.day):
        yield f"They were last listed on {on(day)}: {reason}."


def _silence(lake: Reader) -> Iterator[str]:
    latest = """
        SELECT subject, day, days_since_login, days_since_login - observed_silent_days, ecdf_endo, personal_churn_days
        FROM engagement WHERE day = ?"""
    for day, away, unobserved, unusual, usual in lake.own_of("engagement", latest, lake.through("active_users")):
        if not away:
            yield f"They used the app on {on(day)}, the latest day."
        elif unusual is None:
            yield f"They have been away for {days(away)}."
        else:
            than = "any" if unusual == 1 else f"{unusual:.0%}"
            yield f"They have been away for {days(away)}, which makes this gap longer than {than} of their own."
        if unobserved:
            yield f"Their part of the feed was down for {days(unobserved)} of that, which does not count."
        yield f"They are usually back within {days(usual)}." if usual else "They have too few visits to show a rhythm."


def _risk(lake: Reader) -> Iterator[str]:
    if lake.own_of("user_lifetimes", "SELECT subject FROM user_lifetimes WHERE churned"):
        yield "They have been silent for long enough to count as churned."
    latest = """
        SELECT subject, churn_probability, earlier_probability, churn_after_days, risk_factors FROM churn_risk
        WHERE day = ?"""
    for now, earlier, silence, factors in lake.own_of("churn_risk", latest, lake.through("user_lifetimes")):
        yield f"Their chance of churn, of reaching {silence} days without a login, is {chance(now)}."
        if chance(earlier) != chance(now):
            yield f"It was {chance(earlier)} a week earlier, or at their last visit if that is later."
        if factors:
            from pulsepath.churn.risk_factors import PHRASES  # it brings pandas, which the report does without

            yield f"What raises it: {'; '.join(PHRASES.get(code, in_words(code)) for code in factors)}."


def _lifetime(lake: Reader) -> Iterator[str]:
    lifetime = "SELECT subject, lifetime_days, median_lifetime_days FROM user_lifetimes WHERE lifetime_days > 0"
    for so_far, median in lake.own_of("user_lifetimes", lifetime):
        forecast = f" Half of people like them last {days(median)} in all." if median and median > so_far else ""
        yield f"From their start to their latest visit is {days(so_far)}.{forecast}"


@card("Who", wide=True)
def tiles(lake: Reader) -> Figures:
    items = [("User", lake.subject.name)]
    logins = """
        SELECT subject, segment, min(day), max(day), count(*)
        FROM user_daily JOIN (SELECT user_id, segment FROM user_segments) USING (user_id) GROUP BY ALL"""
    for segment, first, last, n in lake.own_of("user_daily", logins):
        items += [("Segment", segment), ("First seen", str(first)), ("Last seen", str(last)), ("Login days", f"{n:,}")]
    return Figures(items)


@card("Activity", "A bar for each day on which they used the app. Widening spaces between bars mean a fading habit.")
def activity(lake: Reader) -> Chart:
    _segment(lake)
    # The last day is always there, so that a present silence shows.
    actions = f"""
        SELECT subject, day, sum(actions)
        FROM (SELECT subject, day, actions FROM user_daily UNION ALL SELECT subject, $1, 0 FROM user_segments)
        GROUP BY subject, day
        QUALIFY row_number() OVER (PARTITION BY subject ORDER BY day DESC) <= {ACTIVITY_DAYS}
        ORDER BY day"""
    bars = plot(lake.own(actions, lake.manifest.day), {"Actions": "bar"})
    return Chart(Axis("Day", "date"), Axis("Actions", "count"), [bars], "They have no login day.")


@card(
    "Their rhythm",
    "The share of gaps between logins that were over within so many days. "
    "The higher their curve at the mark, the more unusual the present silence.",
)
def rhythm(lake: Reader) -> Chart:
    _segment(lake)
    require(lake, "gap_distribution", "engagement")
    curves = f"""
        WITH {_REFERENCES},
        own AS (
            SELECT subject AS who, gap_days,
                sum(count(*)) OVER (PARTITION BY who ORDER BY gap_days) / sum(count(*)) OVER (PARTITION BY who) AS share
            FROM user_daily WHERE day < $1 AND gap_days <= (SELECT max(gap_days) FROM gap_distribution)
            GROUP BY who, gap_days),
        silences AS (SELECT subject AS who, $1 - max(day) AS away FROM user_daily GROUP BY who),
        grid AS (
            SELECT who, reference, away, unnest(range(1, greatest(max(gap_days), away, 7) + 2)) AS gap_days
            FROM own JOIN silences USING (who) JOIN compared USING (who) GROUP BY who, reference, away)
        SELECT who, gap_days, coalesce(share, 0), coalesce(share_at_most, 0), away
        FROM grid ASOF LEFT JOIN own USING (who, gap_days)
        ASOF LEFT JOIN (SELECT subject AS reference, gap_days, share_at_most FROM gap_distribution)
            USING (reference, gap_days)
        ORDER BY gap_days"""
    rows = lake.own(curves, lake.through("active_users") or lake.manifest.day)
    mark = (away, f"away {days(away)}") if rows and (away := rows[0][-1]) > 0 else None
    lines = plot(rows, {"This person": "step", _others(lake): "step"}, mark=mark)
    return Chart(GAP_AXIS, ECDF_AXIS, [lines], "They have no earlier gap between logins to go by.")


@card("Chance of churn over time", f"It rises as a silence goes on, and falls when they return. {_BACKFILL}")
def risk(lake: Reader) -> Chart:
    rows = lake.own_of("churn_risk", "SELECT subject, day, churn_probability FROM churn_risk ORDER BY day")
    dots = plot(rows, {"Chance of churn": "dots"})
    return Chart(Axis("Day", "date"), Axis("Chance of churn", "risk"), [dots], _NO_NIGHT)


@card(
    "Survival curve",
    "The chance that they go on using the app beyond each day, given how long they have lasted and their present "
    "silence. The dashed line is for all who ever joined, counted from their first day.",
)
def survival(lake: Reader) -> Chart:
    _segment(lake)
    require(lake, "user_lifetimes", "churn")
    curve = f"""
        WITH {_REFERENCES}
        SELECT who, lifetime_days, chance, coalesce(survival, 1)
        FROM (SELECT subject AS who, unnest(curve_days) AS lifetime_days, unnest(curve) AS chance FROM user_lifetimes)
        JOIN compared USING (who)
        ASOF LEFT JOIN (SELECT subject AS reference, lifetime_days, survival FROM survival_curves)
            USING (reference, lifetime_days)
        ORDER BY lifetime_days"""
    lines = plot(lake.own(curve), {"This person": "line", _others(lake): "guide"})
    return Chart(LIFETIME_AXIS, Axis("Still using the app", "risk"), [lines], _why_no_curve(lake))


def _why_no_curve(lake: Reader) -> str:
    match lake.own("SELECT subject, churned, model FROM user_lifetimes"):
        case [(True, _)]:
            return "They have churned, so their lifetime is known and there is nothing to forecast."
        case [(_, str())]:
            return "They have stayed longer than anyone whom the model saw leave, so it has nothing to go by."
    return why_no_forecast(lake)


@card("Engagement score over time", f"1 is a best day on every count, and 0 has nothing on at least one. {_BACKFILL}")
def score(lake: Reader) -> Chart:
    rows = lake.own_of("engagement", "SELECT subject, day, engagement_score FROM engagement ORDER BY day")
    return Chart(Axis("Day", "date"), Axis("Engagement score"), [plot(rows, {"Engagement score": "dots"})], _NO_NIGHT)


@card("Types of session", "A type is named after the screens that set it apart.")
def types(lake: Reader) -> Table:
    require_chains(lake)
    profile = """
        SELECT subject, cluster_id, label, own.n_sessions, own.share, clusters.share
        FROM user_session_types AS own JOIN clusters USING (cluster_id) ORDER BY own.share DESC, cluster_id"""
    return Table(
        {"Type": "text", "Sessions": ",d", "Their share": ".0%", "Everyone’s share": ".0%"},
        [(type_name(cluster_id, label), *figures) for cluster_id, label, *figures in lake.own(profile)],
        "They have no session in the navigation window.",
    )


SECTION = Section(
    "person",
    "Person",
    "Where they stand, their use of the app, and their goals.",
    [tiles, summary, activity, rhythm, risk, survival, score, types, exercise.weeks, exercise.goals],
    _require_someone,
)
