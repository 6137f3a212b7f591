"""Decisions as rows of the `goals` table."""

from datetime import date, timedelta
from math import ceil

import numpy as np
import pyarrow as pa

from pulsepath.config import Config
from pulsepath.goals import states
from pulsepath.goals.policy import Decisions
from pulsepath.goals.reasons import explain
from pulsepath.goals.rules import within_range
from pulsepath.goals.workouts import Fitness, workout_days, workout_sizes

DIGITS = 6
"""Matrix products differ in their last bits with the size of the batch; the published figures must not."""


def week_to_issue(day: date) -> date:
    """The Monday of the week that contains the next day, so that Sunday's run issues the coming week's goals."""
    tomorrow = day + timedelta(days=1)
    return tomorrow - timedelta(days=tomorrow.weekday())


def goal_rows(people: pa.Table, decisions: Decisions, day: date, config: Config) -> pa.Table:
    """`people` has the rows of due.sql, in the order of `decisions`."""
    settings, last, now, week = config.goals, decisions.last_week, decisions.circumstances, week_to_issue(day)
    step, everyone = settings.step_met_minutes, np.arange(len(people))
    utility_by_steps = np.pad(decisions.expected_utility, [(0, 0), (1, 1)], constant_values=np.nan)
    same = within_range(decisions.leeway.start).astype(int)
    figures = {
        "chance_to_meet": decisions.chance_to_meet[everyone, (decisions.goal - 1) // step],
        "self_efficacy_estimate": decisions.belief.self_efficacy,
        "quit_probability": 1 - decisions.belief.active,
        "expected_utility_down": utility_by_steps[everyone, same - 1],
        "expected_utility_same": utility_by_steps[everyone, same],
        "expected_utility_up": utility_by_steps[everyone, same + 1],
        "profile_similarity": decisions.profiles.similarity,
    }
    known = {
        "previous_goal_met_minutes": last.goal,
        "previous_met_minutes": last.met_minutes,
        "previous_self_efficacy": last.self_efficacy,
        "previous_illness": now.ill,
        "previous_hold": now.on_hold,
        "previous_baseline_met_minutes": now.baseline,
        "previous_ceiling_met_minutes": decisions.leeway.ceiling,
    }
    policy = np.where(decisions.by_rules, "rules", "network")
    outcome = np.select([last.met, last.missed], ["met", "missed"], "unknown")
    constants = {"week_start": week, "issued_on": day, "step_met_minutes": step}
    return pa.table(
        {
            "user_id": people["user_id"],
            "goal_met_minutes": decisions.goal,
            "rule_goal_met_minutes": decisions.rule_goal,
            "network_goal_met_minutes": decisions.network_goal,
            "policy": policy,
            "assigned_policy": policy if settings.policy == "split" else pa.nulls(len(people), pa.string()),
            "reason": explain(decisions, settings),
            "profile": pa.array([*states.PROFILES, None]).take(decisions.profiles.state),
            "programme_week": decisions.programme_week,
            "workouts": _workouts(people, decisions, week, config),
            "previous_outcome": pa.array(outcome, mask=np.isnan(last.goal)),
            **{name: _nan_as_null(values.round(DIGITS)) for name, values in figures.items()},
            **{name: _nan_as_null(values) for name, values in known.items()},
            **{name: pa.repeat(value, len(people)) for name, value in constants.items()},
        }
    )


def _workouts(people: pa.Table, decisions: Decisions, week: date, config: Config) -> pa.Array:
    """Few plans are distinct, so each is made once."""
    exercise, now = config.exercise, decisions.circumstances
    habits = {name: people[name].to_numpy() for name in Fitness._fields if name != "convalescent"}
    sizes = workout_sizes(decisions.goal, Fitness(**habits, convalescent=now.ill | now.on_hold), config)
    amounts = (column.tolist() for column in (decisions.goal, *sizes))
    calendars = people["first_workout_day"].to_pylist(), map(tuple, people["training_days"].to_pylist())
    distinct: dict[tuple, int] = {}
    plan_of = [distinct.setdefault(needs, len(distinct)) for needs in zip(*amounts, *calendars, strict=True)]
    plans = [
        [
            {
                "day": week + timedelta(days=weekday - 1),
                "met_minutes": ceil(goal / count),
                "walking_minutes": ceil(goal / count / exercise.moderate_met),
                "running_minutes": ceil(goal / count / exercise.vigorous_met) if may_run else None,
            }
            for weekday in workout_days(count, first_day, training_days)
        ]
        for goal, count, may_run, first_day, training_days in distinct
    ]
    return pa.array(plans).take(plan_of)


def _nan_as_null(values: np.ndarray) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))
