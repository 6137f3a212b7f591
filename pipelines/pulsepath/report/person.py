"""The sections of one person's page."""

from collections.abc import Iterator

from pulsepath.errors import ConfigError
from pulsepath.report.blocks import Block, Figures, Findings, NoData, Reader, Table
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.churn import LIFETIME_AXIS
from pulsepath.report.engagement import ECDF_AXIS, GAP_AXIS
from pulsepath.report.goals import EXERCISE_AXIS, target
from pulsepath.report.history import require, why_no_forecast
from pulsepath.report.segments import segment_name, shown_segments
from pulsepath.report.wording import days, on

_WHERE_PEOPLE_ARE = ("user_segments", "users", "activity_daily", "goals", "events", "heart_rate", "activity_summaries")
_BACKFILL = "There is a point for each night run; “pulsepath backfill” adds earlier ones."


def require_known(lake: Reader) -> None:
    if not any(
        lake.rows_of(t, f"SELECT 1 FROM {t} WHERE user_id = ? LIMIT 1", lake.user_id) for t in _WHERE_PEOPLE_ARE
    ):
        raise ConfigError(
            "no user in the published tables has that id; it must match exactly, and the user must not be excluded "
            "or erased"
        )


def engagement_blocks(lake: Reader) -> Iterator[Block]:
    segment = _segment(lake)
    require(lake, "gap_distribution", "engagement")
    [(first, last, logins)] = lake.rows(
        "SELECT min(day), max(day), count(*) FROM user_daily WHERE user_id = ?", lake.user_id
    )
    yield Findings("In short", {"Rhythm": [*_silence(lake)], "Risk": [*_risk(lake)]})
    yield Figures(
        [("Segment", segment), ("First seen", str(first)), ("Last seen", str(last)), ("Login days", f"{logins:,}")]
    )
    yield _ecdf(lake, _reference(lake))
    scale = "1 is a best day on every count, and 0 has nothing on at least one."
    yield _over_time(lake, "engagement", "engagement_score", Axis("Engagement score"), scale)
    activity = """
        SELECT day, coalesce(actions, 0)
        FROM (SELECT unnest(generate_series(?::DATE, ?::DATE, INTERVAL 1 DAY))::DATE AS day)
        LEFT JOIN (FROM user_daily WHERE user_id = ?) USING (day) ORDER BY day"""
    yield Chart(
        "Activity",
        "A bar for each day on which they used the app. Widening spaces between bars mean a fading habit.",
        Axis("Day", "date"),
        Axis("Actions", "count"),
        [plot(lake.rows(activity, first, lake.manifest.day, lake.user_id), {"Actions": "bar"})],
        wide=True,
    )


def churn_blocks(lake: Reader) -> Iterator[Block]:
    _segment(lake)
    require(lake, "user_lifetimes", "churn")
    yield Findings("In short", {"Risk": [*_risk(lake)], "Lifetime": [*_lifetime(lake)]})
    curve = """
        SELECT lifetime_days, chance, coalesce(survival, 1)
        FROM (
            SELECT unnest(curve_days) AS lifetime_days, unnest(curve) AS chance FROM user_lifetimes WHERE user_id = ?)
        ASOF LEFT JOIN (FROM survival_curves WHERE segment = ?) USING (lifetime_days) ORDER BY lifetime_days"""
    reference = _reference(lake)
    yield Chart(
        "Survival curve",
        "The chance that they go on using the app beyond each day, given that they have lasted until now. "
        "The dashed line is for all who ever joined, counted from their first day.",
        LIFETIME_AXIS,
        Axis("Still using the app", "share"),
        [plot(lake.rows(curve, lake.user_id, reference), {"This person": "line", _others(reference): "guide"})],
        if_empty=_why_no_curve(lake),
    )
    yield _over_time(
        lake,
        "churn_risk",
        "churn_probability",
        Axis("Chance of churn", "share"),
        "It rises as a silence goes on, and falls when they return.",
    )


def goal_blocks(lake: Reader) -> Iterator[Block]:
    if not lake.has("activity_weekly"):
        require(lake, "goals", "goals")
    weekly = "SELECT week_start, met_minutes, goal_met_minutes, ? FROM activity_weekly WHERE user_id = ? ORDER BY 1"
    if not (weeks := lake.rows(weekly, target(lake), lake.user_id)):
        raise NoData("This person has no exercise data and no goals.")
    yield Chart(
        "Exercise against the goal",
        "A bar that reaches its dot is a goal met. A week without a bar has no exercise, or no data.",
        Axis("Week starting", "date"),
        EXERCISE_AXIS,
        [plot(weeks, {"Exercise": "bar", "Goal": "dots", "Target": "guide"})],
        wide=True,
    )
    issued = """
        SELECT week_start, goal_met_minutes, reason, rule_goal_met_minutes, chance_to_meet, replace(profile, '_', ' ')
        FROM goals WHERE user_id = ? ORDER BY week_start DESC"""
    yield Table(
        "Goals and their reasons",
        "Each goal as it was issued, latest first, in MET-minutes a week.",
        {"Week": "", "Goal": ",d", "Reason": "", "By the rule table": ",d", "Chance to meet it": ".0%", "Profile": ""},
        lake.rows(issued, lake.user_id),
        wide=True,
        if_empty="No goal has been issued to them: that takes recent activity, or a programme that has just begun.",
    )


def _segment(lake: Reader) -> str:
    require(lake, "user_segments", "sessions")
    for (segment,) in lake.rows("SELECT segment FROM user_segments WHERE user_id = ?", lake.user_id):
        return str(segment)
    raise NoData("This person has no events in the app.")


def _reference(lake: Reader) -> str:
    """Whom they are compared with. A small segment would show someone else's data."""
    return _segment(lake) if _segment(lake) in shown_segments(lake) else "all"


def _others(reference: str) -> str:
    return segment_name(reference) if reference == "all" else f"Segment {reference}"


def _silence(lake: Reader) -> Iterator[str]:
    latest = (
        "SELECT day, days_since_login, ecdf_endo, personal_churn_days FROM engagement WHERE user_id = ? AND day = ?"
    )
    for day, away, unusual, usual in lake.rows(latest, lake.user_id, lake.through("active_users")):
        if not away:
            yield f"They used the app on {on(day)}, the latest day."
        elif unusual is None:
            yield f"They have been away for {days(away)}."
        else:
            yield f"They have been away for {days(away)}, which makes this gap longer than {unusual:.0%} of their own."
        yield f"They are usually back within {days(usual)}." if usual else "They have too few visits to show a rhythm."


def _risk(lake: Reader) -> Iterator[str]:
    if lake.rows("SELECT 1 FROM user_lifetimes WHERE user_id = ? AND churned", lake.user_id):
        yield "They have been silent for long enough to count as churned."
    latest = "SELECT churn_probability, churn_after_days FROM churn_risk WHERE user_id = ? AND day = ?"
    for chance, silence in lake.rows(latest, lake.user_id, lake.through("user_lifetimes")):
        yield f"Their chance of churn, of reaching {silence} days without a login, is {chance:.0%}."


def _lifetime(lake: Reader) -> Iterator[str]:
    lifetime = "SELECT lifetime_days, median_lifetime_days FROM user_lifetimes WHERE user_id = ? AND lifetime_days > 0"
    for so_far, median in lake.rows(lifetime, lake.user_id):
        forecast = f" Half of people like them last {days(median)} in all." if median and median > so_far else ""
        yield f"From their first visit to their latest is {days(so_far)}.{forecast}"


def _why_no_curve(lake: Reader) -> str:
    match lake.rows("SELECT churned, model FROM user_lifetimes WHERE user_id = ?", lake.user_id):
        case [(True, _)]:
            return "They have churned, so their lifetime is known and there is nothing to forecast."
        case [(_, str())]:
            return "They have stayed longer than anyone whom the model saw leave, so it has nothing to go by."
    return why_no_forecast(lake, "too little data for lifetime forecasts")


def _ecdf(lake: Reader, reference: str) -> Chart:
    [(away,)] = lake.rows("SELECT ? - max(day) FROM user_daily WHERE user_id = ?", lake.manifest.day, lake.user_id)
    curves = """
        WITH own AS (
            SELECT gap_days, sum(count(*)) OVER (ORDER BY gap_days) / sum(count(*)) OVER () AS share
            FROM user_daily
            WHERE user_id = $1 AND day < $4 AND gap_days <= (SELECT max(gap_days) FROM gap_distribution)
            GROUP BY gap_days),
        grid AS (
            SELECT unnest(range(1, greatest(max(gap_days), $3, 7) + 2)) AS gap_days FROM own HAVING count(*) > 0)
        SELECT gap_days, coalesce(share, 0), coalesce(share_at_most, 0)
        FROM grid ASOF LEFT JOIN own USING (gap_days)
        ASOF LEFT JOIN (FROM gap_distribution WHERE segment = $2) USING (gap_days) ORDER BY gap_days"""
    rows = lake.rows(curves, lake.user_id, reference, away, lake.through("active_users"))
    mark = (away, f"away {days(away)}") if away else None
    return Chart(
        "Their rhythm (ECDF)",
        "The share of gaps between logins that were over within so many days. "
        "The higher their curve at the mark, the more unusual the present silence.",
        GAP_AXIS,
        ECDF_AXIS,
        [plot(rows, {"This person": "step", _others(reference): "step"}, mark=mark)],
        if_empty="They have no earlier gap between logins to go by.",
    )


def _over_time(lake: Reader, table: str, column: str, axis: Axis, how_to_read: str) -> Chart:
    rows = lake.rows(f"SELECT day, {column} FROM {table} WHERE user_id = ? ORDER BY day", lake.user_id)
    return Chart(
        f"{axis.label} over time",
        f"{how_to_read} {_BACKFILL}",
        Axis("Day", "date"),
        axis,
        [plot(rows, {axis.label: "dots"})],
        if_empty="No night has given them a figure.",
    )
