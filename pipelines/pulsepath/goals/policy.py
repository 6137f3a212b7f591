"""From histories to the coming week's goals."""

from dataclasses import dataclass

import numpy as np

from pulsepath.config.goals import GoalSettings
from pulsepath.goals import states
from pulsepath.goals.filtering import filter_beliefs
from pulsepath.goals.history import History, observe
from pulsepath.goals.network import Network
from pulsepath.goals.planning import Planner, week_weights
from pulsepath.goals.profiles import Profiles
from pulsepath.goals.rules import allowed_goals, rule_goal
from pulsepath.goals.tables import Tables

BREAK_WEEKS = 4
"""An unworn device is not a failure, but after this many weeks without data the goal may come down."""


@dataclass(frozen=True)
class LastWeek:
    """What the guard rails and the rule table go by. A week without a goal or data is neither met nor missed."""

    goal: np.ndarray
    met_minutes: np.ndarray
    self_efficacy: np.ndarray
    hindered: np.ndarray
    ill: np.ndarray
    ends_a_break: np.ndarray

    @classmethod
    def of(cls, history: History, settings: GoalSettings) -> "LastWeek":
        return cls(
            goal=history.standing_goal,
            met_minutes=history.last(history.met_minutes),
            self_efficacy=history.last(history.self_efficacy),
            hindered=history.last(history.hindered, False),
            ill=history.ill,
            ends_a_break=history.weeks_without_data >= BREAK_WEEKS,
        )

    @property
    def met(self) -> np.ndarray:
        return self.met_minutes >= self.goal

    @property
    def missed(self) -> np.ndarray:
        return self.met_minutes < self.goal


@dataclass(frozen=True)
class Decisions:
    """A row per person. Goals are in MET-minutes."""

    goal: np.ndarray
    rule_goal: np.ndarray
    network_goal: np.ndarray
    expected_utility: np.ndarray  # person, each of the five goals; NaN where the guard rails bar it
    chance_to_meet: np.ndarray  # person, each of the five goals
    self_efficacy: np.ndarray
    quit_probability: np.ndarray
    profiles: Profiles
    programme_week: np.ndarray
    last_week: LastWeek


def decide(history: History, tables: Tables, settings: GoalSettings) -> Decisions:
    network, step = Network(tables), settings.step_met_minutes
    evidence, profiles = observe(history, settings)
    belief = filter_beliefs(network, evidence)

    last = LastWeek.of(history, settings)
    options = allowed_goals(last.goal / step, last.met & ~last.ill, last.missed | last.ill | last.ends_a_break)
    high, low = last.self_efficacy >= settings.high_self_efficacy, last.self_efficacy < settings.high_self_efficacy
    by_rule = rule_goal(last.goal / step, up=last.met & high, down=last.missed & low)

    programme_week = history.skipped + history.length + 1
    stage = np.minimum(programme_week, settings.programme_weeks + 1)
    utility, chance = np.empty(options.shape), np.empty(options.shape)
    for profile in np.unique(profiles.state):
        planner, alike = Planner(network, profile), profiles.state == profile
        chance[alike] = belief.hidden[alike] @ planner.chance_to_meet.T * belief.active[alike, None]
        for week in np.unique(stage[alike]):
            people = alike & (stage == week)
            weights = week_weights(week, settings)
            utility[people] = planner.expected_utility(belief.hidden[people], options[people], weights)
    by_network = states.GOALS[np.nanargmax(utility, axis=1)]

    highest_allowed = (options * states.GOALS).max(axis=1)
    chosen = by_network if settings.policy == "network" else np.minimum(by_rule, highest_allowed)
    return Decisions(
        goal=chosen * step,
        rule_goal=by_rule * step,
        network_goal=by_network * step,
        expected_utility=utility,
        chance_to_meet=chance,
        self_efficacy=belief.self_efficacy,
        quit_probability=1 - belief.active,
        profiles=profiles,
        programme_week=programme_week,
        last_week=last,
    )
