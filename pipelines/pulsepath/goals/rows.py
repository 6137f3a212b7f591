"""Decisions as rows of the `goals` table."""

from datetime import date, timedelta
from math import ceil

import numpy as np
import pyarrow as pa

from pulsepath.config import Config
from pulsepath.goals import states
from pulsepath.goals.export import week_to_issue
from pulsepath.goals.policy import Decisions
from pulsepath.goals.reasons import explain
from pulsepath.goals.rules import within_range
from pulsepath.goals.workouts import workout_days

DIGITS = 6
"""Matrix products differ in their last bits with the size of the batch; the published figures must not."""


def goal_rows(people: pa.Table, decisions: Decisions, day: date, config: Config) -> pa.Table:
    """`people` has user_id, first_workout_day and training_days, in the order of `decisions`."""
    settings, last, week = config.goals, decisions.last_week, week_to_issue(day)
    step, everyone = settings.step_met_minutes, np.arange(len(people))
    utility_by_steps = np.pad(decisions.expected_utility, [(0, 0), (1, 1)], constant_values=np.nan)
    same = within_range(last.goal / step).astype(int)
    figures = {
        "chance_to_meet": decisions.chance_to_meet[everyone, decisions.goal // step - 1],
        "self_efficacy_estimate": decisions.self_efficacy,
        "quit_probability": decisions.quit_probability,
        "expected_utility_down": utility_by_steps[everyone, same - 1],
        "expected_utility_same": utility_by_steps[everyone, same],
        "expected_utility_up": utility_by_steps[everyone, same + 1],
        "profile_similarity": decisions.profiles.similarity,
    }
    known = {
        "previous_goal_met_minutes": last.goal,
        "previous_met_minutes": last.met_minutes,
        "previous_self_efficacy": last.self_efficacy,
        "previous_illness": last.ill,
    }
    constants = {"week_start": week, "issued_on": day, "policy": settings.policy, "step_met_minutes": step}
    return pa.table(
        {
            "user_id": people["user_id"],
            "goal_met_minutes": decisions.goal,
            "rule_goal_met_minutes": decisions.rule_goal,
            "network_goal_met_minutes": decisions.network_goal,
            "assigned_policy": pa.nulls(len(people), pa.string()),
            "reason": explain(decisions, settings),
            "profile": pa.array([*states.PROFILES, None]).take(decisions.profiles.state),
            "programme_week": decisions.programme_week,
            "workouts": _workouts(people, decisions.goal, week, config),
            **{name: _nan_as_null(values.round(DIGITS)) for name, values in figures.items()},
            **{name: _nan_as_null(values) for name, values in known.items()},
            **{name: pa.repeat(value, len(people)) for name, value in constants.items()},
        }
    )


def _workouts(people: pa.Table, goals: np.ndarray, week: date, config: Config) -> pa.Array:
    """Few plans are distinct, so each is made once."""
    count, exercise = config.goals.workouts_per_week, config.exercise
    calendars = people["first_workout_day"].to_pylist(), map(tuple, people["training_days"].to_pylist())
    distinct: dict[tuple[int, int, tuple[int, ...]], int] = {}
    plan_of = [distinct.setdefault(needs, len(distinct)) for needs in zip(goals.tolist(), *calendars, strict=True)]
    plans = [
        [
            {
                "day": week + timedelta(days=weekday - 1),
                "met_minutes": ceil(goal / count),
                "walking_minutes": ceil(goal / count / exercise.moderate_met),
                "running_minutes": ceil(goal / count / exercise.vigorous_met),
            }
            for weekday in workout_days(count, first_day, training_days)
        ]
        for goal, first_day, training_days in distinct
    ]
    return pa.array(plans).take(plan_of)


def _nan_as_null(values: np.ndarray) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))
