"""The report's goals section. Exercise is health data, so no figure is about a group of only a few people."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from pulsepath.report.blocks import Block, Findings, NoData, Reader, Table
from pulsepath.report.charts import Axis, Chart, Plot, Series, plot
from pulsepath.report.history import require
from pulsepath.report.segments import SMALLEST_GROUP
from pulsepath.report.wording import on, people, share_change

LONGEST_PROGRAMME = 52
EXERCISE_AXIS = Axis("MET-minutes a week", "count")
_LATEST_GOALS = "(FROM goals WHERE week_start = (SELECT max(week_start) FROM goals))"
_TOO_FEW = f"No finished week has data from {SMALLEST_GROUP} or more people."


class Week(NamedTuple):
    """A finished week, either of the calendar or of people's own programmes."""

    start: date | None
    of_programme: int | None
    users: int
    quartiles: list[float]
    median_goal: float | None
    met_goal: float | None
    on_target: float | None


def blocks(lake: Reader) -> Iterator[Block]:
    if not (lake.has("activity_daily") and lake.has("activity_weekly")):
        require(lake, "goals", "goals")
    [(latest_goals,)] = lake.rows(f"SELECT count(*) FROM {_LATEST_GOALS}")
    if not _weeks(lake) and latest_goals < SMALLEST_GROUP:
        raise NoData(
            f"Fewer than {SMALLEST_GROUP} people have exercise data or a goal in any one week, so figures here would "
            "give away someone’s own. “pulsepath report --user ID” shows one person’s."
        )
    yield Findings("In short", {"Exercise": [*last_week(lake)], "Latest goals": [*_next_week(lake)]})
    yield _progress(lake)
    yield Chart(
        "Goals met",
        "Of the people with data in each week, the share who met their own goal, and who reached the final target.",
        Axis("Week starting", "date"),
        Axis("Share of people", "share"),
        [
            plot(
                [(week.start, week.met_goal, week.on_target) for week in _weeks(lake) if week.start],
                {"Met their goal": "line", "Reached the target": "line"},
            )
        ],
        if_empty=_TOO_FEW,
    )
    if latest_goals >= SMALLEST_GROUP:
        yield _choices(lake)
        yield _profiles(lake)


def target(lake: Reader) -> int | None:
    [(minutes,)] = lake.rows("SELECT 5 * arg_max(step_met_minutes, week_start) FROM goals")
    return int(minutes) if minutes else None


def last_week(lake: Reader) -> Iterator[str]:
    weeks = {week.start: week for week in _weeks(lake) if week.start}
    if not weeks:
        return
    start = max(weeks)
    week, before = weeks[start], next((week for day, week in weeks.items() if (start - day).days == 7), None)
    sentence = (
        f"In the week of {on(start)}, the {people(week.users)} with exercise data did a median of "
        f"{week.quartiles[1]:,.0f} MET-minutes"
    )
    if week.on_target is not None:
        sentence += f", and {week.on_target:.0%} reached the target of {target(lake):,}"
    if week.met_goal is not None:
        sentence += f". {week.met_goal:.0%} met their own goal"
        if before and before.met_goal is not None:
            sentence += f", {share_change(week.met_goal, before.met_goal)} the week before"
    yield f"{sentence}."


def _weeks(lake: Reader) -> list[Week]:
    if not lake.has("activity_weekly"):
        return []
    weeks = f"""
        SELECT week_start, programme_week, count(*), quantile_cont(met_minutes, [0.25, 0.5, 0.75]),
            if(count(goal_met_minutes) >= {SMALLEST_GROUP}, median(goal_met_minutes), NULL),
            if(count(goal_met) >= {SMALLEST_GROUP}, avg(goal_met::INTEGER), NULL),
            avg((met_minutes >= ?)::INTEGER)
        FROM activity_weekly WHERE finished AND met_minutes IS NOT NULL
        GROUP BY GROUPING SETS (week_start, programme_week)
        HAVING count(*) >= {SMALLEST_GROUP} AND (week_start IS NOT NULL OR programme_week <= {LONGEST_PROGRAMME})
        ORDER BY week_start, programme_week"""
    return [Week(*row) for row in lake.rows(weeks, target(lake))]


def _next_week(lake: Reader) -> Iterator[str]:
    moves = f"""
        SELECT week_start, count(*), count(*) FILTER (goal_met_minutes > previous_goal_met_minutes),
            count(*) FILTER (goal_met_minutes < previous_goal_met_minutes), count_if(previous_goal_met_minutes IS NULL),
            avg((network_goal_met_minutes = rule_goal_met_minutes)::INTEGER), mode(policy)
        FROM {_LATEST_GOALS} GROUP BY ALL HAVING count(*) >= {SMALLEST_GROUP}"""
    for start, users, up, down, first, agreed, policy in lake.rows(moves):
        yield (
            f"For the week of {on(start)}, {people(users)} have a goal: {up:,} higher than before, {down:,} lower, "
            f"{users - up - down - first:,} unchanged and {first:,} their first."
        )
        chooser = "decision network" if policy == "network" else "rule table"
        yield f"The {chooser} chose them. The network and the rule table agree on {agreed:.0%}."


def _progress(lake: Reader) -> Chart:
    weeks = [week for week in _weeks(lake) if week.of_programme]
    lower, median, upper = ([round(week.quartiles[place]) for week in weeks] for place in range(3))
    series = [
        Series("Median exercise", "dots", median, (lower, upper)),
        Series("Median goal", "line", [week.median_goal for week in weeks]),
        Series("Target", "guide", [target(lake)] * len(weeks)),
    ]
    return Chart(
        f"Progress towards {target(lake) or 'the target'}",
        "The band holds the middle half of people. Only those still sending data count, so later weeks flatter. "
        "A minute of brisk walking is about 4 MET-minutes.",
        Axis("Week of the person’s programme", "count"),
        EXERCISE_AXIS,
        [Plot([week.of_programme for week in weeks], series)],
        if_empty=_TOO_FEW,
    )


def _choices(lake: Reader) -> Chart:
    rows = lake.rows(f"""
        SELECT goal::VARCHAR, count_if(by_network), count_if(NOT by_network)
        FROM (
            SELECT unnest([network_goal_met_minutes, rule_goal_met_minutes]) AS goal,
                unnest([true, false]) AS by_network
            FROM {_LATEST_GOALS})
        GROUP BY goal ORDER BY goal""")
    return Chart(
        "The network’s goals against the rule table’s",
        "How many people each would give each goal in the latest week. The rules look only at last week; "
        "the network weighs the whole history and plans ahead.",
        Axis("Goal, in MET-minutes a week", "name"),
        Axis("People", "count"),
        [plot(rows, {"Decision network": "bar", "Rule table": "bar"})],
    )


def _profiles(lake: Reader) -> Table:
    rows = lake.rows(f"""
        SELECT profile, count(*), avg(goal_met_minutes),
            avg((network_goal_met_minutes > rule_goal_met_minutes)::INTEGER),
            avg((network_goal_met_minutes < rule_goal_met_minutes)::INTEGER)
        FROM {_LATEST_GOALS} WHERE profile IS NOT NULL
        GROUP BY profile HAVING count(*) >= {SMALLEST_GROUP} ORDER BY avg(profile_similarity) DESC""")
    return Table(
        "Profiles",
        "How close people’s first eight weeks came to an ideal climb in exercise and confidence, closest first, and "
        f"where the network departs from the rules. A profile of under {SMALLEST_GROUP} people is left out.",
        {"Profile": "", "People": ",d", "Mean goal": ",.0f", "Network higher": ".0%", "Network lower": ".0%"},
        [(profile.replace("_", " ").capitalize(), *figures) for profile, *figures in rows],
        if_empty=f"No profile has {SMALLEST_GROUP} people yet.",
    )
