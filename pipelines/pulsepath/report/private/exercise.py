"""One person's exercise and goals, as a coach would explain them."""

from collections.abc import Iterator

from pulsepath.report.cards import Table, card
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.lake import Reader
from pulsepath.report.sections.goals import EXERCISE_AXIS
from pulsepath.report.wording import chance, on

_NO_EXERCISE = "This person has no exercise data and no goals."
_PAUSES = {
    "warning_sign": "they reported a warning sign or an injury. A person has to resume them",
    "override": "a coach or clinician paused them",
    "zero_goal": "the app gave a goal of 0",
    "under_age": "they are under age",
}
_SET_BY = {"given": "The app", "issued": "pulsepath", "standing": "Left standing"}


def goal_now(lake: Reader) -> Iterator[str]:
    current = """
        SELECT subject, week_start, status, pause_reason, goal_met_minutes, reason, chance_to_meet, message
        FROM current_goals"""
    for week, status, pause, goal, reason, likely, message in lake.own_of("current_goals", current):
        if status == "paused":
            yield f"Their goals are paused, because {_PAUSES.get(pause, 'someone paused them')}."
            return
        yield f"For the week of {on(week)} it is {goal:,} MET-minutes, or {goal / 4:,.0f} minutes of brisk walking."
        yield reason
        if likely is not None:
            yield f"Going by their past weeks and their answers, the chance that they meet it is {chance(likely)}."
        if message:
            yield f"They are told: “{message}”"
        return
    given = """
        SELECT subject, max(week_start), arg_max(goal_met_minutes, week_start) FROM activity_weekly
        WHERE goal_source = 'given' GROUP BY subject"""
    for week, goal in lake.own_of("activity_weekly", given):
        yield f"The app last gave them {goal:,.0f} MET-minutes, for the week of {on(week)}."
        yield "pulsepath has no goal for them now: that takes recent exercise data, or a programme that has just begun."


@card(
    "Exercise against the goal",
    "A bar that reaches its dot is a goal met. A week without a bar has no exercise, or no data.",
    wide=True,
)
def weeks(lake: Reader) -> Chart:
    weekly = "SELECT subject, week_start, met_minutes, goal_met_minutes FROM activity_weekly ORDER BY week_start"
    bars = plot(lake.own_of("activity_weekly", weekly), {"Exercise": "bar", "Goal": "dots"})
    return Chart(Axis("Week starting", "date"), EXERCISE_AXIS, [bars], _NO_EXERCISE)


@card(
    "Goals and their reasons",
    "Latest first, in MET-minutes a week. “Chance” is how likely the decision network thought they were to meet the "
    "goal, going by their past weeks and answers. Even the lowest goal can be unlikely for someone who has stopped.",
    wide=True,
)
def goals(lake: Reader) -> Table:
    weekly = """
        SELECT subject, week_start, coalesce(weekly.goal_met_minutes, goals.goal_met_minutes),
            coalesce(goal_source, 'issued') AS source, met_minutes, outcome,
            if(source = 'issued', reason, NULL), if(source = 'issued', chance_to_meet, NULL)
        FROM activity_weekly AS weekly FULL JOIN goals USING (subject, week_start)
        WHERE coalesce(weekly.goal_met_minutes, goals.goal_met_minutes) IS NOT NULL ORDER BY week_start DESC"""
    columns = {"Week": "date", "Goal": ",.0f", "Set by": "text", "Done": ",.0f", "Outcome": "text"}
    return Table(
        columns | {"Reason": "prose", "Chance": "risk"},
        [(week, goal, _SET_BY.get(by, by), *rest) for week, goal, by, *rest in lake.own_of("activity_weekly", weekly)],
        "They have had no goal, from the app or from pulsepath.",
    )
