"""The report's goals section. Exercise is health data, so no figure is about a group of only a few people."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from pulsepath.report.cards import Findings, Section, Table, card
from pulsepath.report.charts import Axis, Chart, Plot, Series, plot
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import EVERYONE, NoData, Reader
from pulsepath.report.privacy import large_enough
from pulsepath.report.reasons import require
from pulsepath.report.wording import WORKLIST, capital, in_words, on, people, share_change

LONGEST_PROGRAMME = 52
EXERCISE_AXIS = Axis("MET-minutes a week", "count")
_TOO_FEW = (
    f"Too few people have data: a figure takes {SMALLEST_GROUP}, and so does what is left of everyone without it."
)


def _by_group(rows: str) -> str:
    """Someone who exercises and never opens the app is in no group, but is one of everyone."""
    return f"""(
        SELECT 'all' AS subject, * FROM {rows}
        UNION ALL BY NAME FROM {rows} JOIN members USING (person) WHERE subject <> 'all')"""


_LATEST_GOALS = _by_group("(FROM goals WHERE week_start = (SELECT max(week_start) FROM goals))")
_WITH_ENOUGH_GOALS = f"""(
    WITH latest AS MATERIALIZED {_LATEST_GOALS}
    FROM latest
    SEMI JOIN (SELECT subject FROM latest GROUP BY subject QUALIFY {large_enough("count(*)")}) USING (subject))"""
_CELL = ("week_start", "programme_week")
_WEEKS = f"""
    WITH weeks AS MATERIALIZED (FROM activity_weekly WHERE fully_observed AND met_minutes IS NOT NULL)
    SELECT subject, week_start, programme_week, count(*), quantile_cont(met_minutes, [0.25, 0.5, 0.75]),
        if({large_enough("count(goal_met_minutes)", *_CELL)}, median(goal_met_minutes), NULL),
        if({large_enough("count(goal_met)", *_CELL)}, avg(goal_met::INTEGER), NULL),
        avg((met_minutes >= ?)::INTEGER)
    FROM {_by_group("weeks")}
    GROUP BY GROUPING SETS ((subject, week_start), (subject, programme_week))
    HAVING week_start IS NOT NULL OR programme_week <= {LONGEST_PROGRAMME}
    QUALIFY {large_enough("count(*)", *_CELL)}
    ORDER BY week_start, programme_week"""


class Week(NamedTuple):
    """A finished week, either of the calendar or of people's own programmes."""

    start: date | None
    of_programme: int | None
    users: int
    quartiles: list[float]
    median_goal: float | None
    met_goal: float | None
    on_target: float | None


def _require(lake: Reader) -> None:
    if not (lake.has("activity_daily") and lake.has("activity_weekly")):
        require(lake, "goals", "goals")
    if not (
        lake.by_subject(_WEEKS, _target(lake)).get(EVERYONE.key) or lake.rows(f"FROM {_WITH_ENOUGH_GOALS} LIMIT 1")
    ):
        raise NoData(
            f"Fewer than {SMALLEST_GROUP} people have exercise data or a goal in any one week, so figures here would "
            "give away someone’s own. “pulsepath report --user ID” shows one person’s."
        )


def _target(lake: Reader) -> int | None:
    [(minutes,)] = lake.rows("SELECT 5 * arg_max(step_met_minutes, week_start) FROM goals")
    return int(minutes) if minutes else None


def _weeks(lake: Reader) -> list[Week]:
    return [Week(*row) for row in lake.own(_WEEKS, _target(lake))] if lake.has("activity_weekly") else []


@card("In short", wide=True)
def summary(lake: Reader) -> Findings:
    return Findings({"Exercise": last_week, "Latest goals": _next_week, "To review": reviews}, _TOO_FEW)


def last_week(lake: Reader) -> Iterator[str]:
    weeks = {week.start: week for week in _weeks(lake) if week.start}
    if not weeks:
        return
    start = max(weeks)
    week, before = weeks[start], next((week for day, week in weeks.items() if (start - day).days == 7), None)
    sentence = (
        f"In the week of {on(start)}, the {people(week.users)} whose week was fully recorded did a median of "
        f"{week.quartiles[1]:,.0f} MET-minutes"
    )
    if week.on_target is not None:
        sentence += f", and {week.on_target:.0%} reached the target of {_target(lake):,}"
    if week.met_goal is not None:
        sentence += f". {week.met_goal:.0%} met their own goal"
        if before and before.met_goal is not None:
            sentence += f", {share_change(week.met_goal, before.met_goal)} the week before"
    yield f"{sentence}."


def _next_week(lake: Reader) -> Iterator[str]:
    moves = f"""
        SELECT subject, week_start, count(*), count(*) FILTER (goal_met_minutes > previous_goal_met_minutes),
            count(*) FILTER (goal_met_minutes < previous_goal_met_minutes), count_if(previous_goal_met_minutes IS NULL),
            avg((network_goal_met_minutes = rule_goal_met_minutes)::INTEGER), count_if(policy = 'network')
        FROM {_WITH_ENOUGH_GOALS} GROUP BY ALL"""
    for start, users, up, down, first, agreed, by_network in lake.own(moves):
        yield (
            f"For the week of {on(start)}, {people(users)} were issued a goal: {up:,} higher than before, "
            f"{down:,} lower, {users - up - down - first:,} unchanged and {first:,} their first."
        )
        chooser = {users: "The decision network chose them", 0: "The rule table chose them"}.get(
            by_network, f"The decision network chose {by_network:,} and the rule table the rest"
        )
        yield f"{chooser}. The network and the rule table agree on {agreed:.0%}."


def reviews(lake: Reader) -> Iterator[str]:
    today = "SELECT count(DISTINCT person) FROM goal_reviews WHERE day = ? GROUP BY day"
    for (users,) in lake.rows_of("goal_reviews", today, lake.manifest.day):
        yield f"A coach should look at the goals of {people(users)}. They are on {WORKLIST}."


@card(
    "Progress towards the target",
    "The band holds the middle half of people. Only those still sending data count, so later weeks flatter. "
    "MET-minutes weigh time by effort: a minute of brisk walking is about 4.",
)
def progress(lake: Reader) -> Chart:
    weeks = [week for week in _weeks(lake) if week.of_programme]
    lower, median, upper = ([round(week.quartiles[place]) for week in weeks] for place in range(3))
    series = [
        Series("Median exercise", "dots", median, (lower, upper)),
        Series("Median goal", "line", [week.median_goal for week in weeks]),
        Series("Target", "guide", [_target(lake)] * len(weeks)),
    ]
    lines = Plot([week.of_programme for week in weeks], series)
    return Chart(Axis("Week of the person’s programme", "count"), EXERCISE_AXIS, [lines], _TOO_FEW)


@card(
    "Goals met",
    "Of the people whose week was fully recorded, the share who met their own goal, and who reached the target.",
)
def met(lake: Reader) -> Chart:
    rows = [(week.start, week.met_goal, week.on_target) for week in _weeks(lake) if week.start]
    lines = plot(rows, {"Met their goal": "line", "Reached the target": "line"})
    return Chart(Axis("Week starting", "date"), Axis("Share of people", "share"), [lines], _TOO_FEW)


@card(
    "The network’s goals against the rule table’s",
    "How many people each would give each goal in the latest week. The rules look only at last week; "
    "the network weighs the whole history and plans ahead.",
)
def choices(lake: Reader) -> Chart:
    rows = lake.own(f"""
        SELECT subject, goal::VARCHAR, count_if(by_network), count_if(NOT by_network)
        FROM (
            SELECT subject, unnest([network_goal_met_minutes, rule_goal_met_minutes]) AS goal,
                unnest([true, false]) AS by_network
            FROM {_WITH_ENOUGH_GOALS})
        GROUP BY subject, goal ORDER BY goal""")
    bars = plot(rows, {"Decision network": "bar", "Rule table": "bar"})
    return Chart(Axis("Goal, in MET-minutes a week", "name"), Axis("People", "count"), [bars], _TOO_FEW)


@card(
    "Profiles",
    "How close people’s first eight weeks came to an ideal climb in exercise and confidence, closest first, and "
    f"where the network departs from the rules. A profile of under {SMALLEST_GROUP} people is left out.",
)
def profiles(lake: Reader) -> Table:
    rows = lake.own(f"""
        SELECT subject, profile, count(*), avg(goal_met_minutes),
            avg((network_goal_met_minutes > rule_goal_met_minutes)::INTEGER),
            avg((network_goal_met_minutes < rule_goal_met_minutes)::INTEGER)
        FROM {_LATEST_GOALS} WHERE profile IS NOT NULL
        GROUP BY subject, profile QUALIFY {large_enough("count(*)", "profile")}
        ORDER BY avg(profile_similarity) DESC""")
    return Table(
        {"Profile": "text", "People": ",d", "Mean goal": ",.0f", "Network higher": ".0%", "Network lower": ".0%"},
        [(capital(in_words(profile)), *figures) for profile, *figures in rows],
        _TOO_FEW,
    )


SECTION = Section(
    "goals",
    "Goals",
    "How much people exercise, and the goals they get next.",
    [summary, progress, met, choices, profiles],
    _require,
)
