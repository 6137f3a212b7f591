"""From histories to the coming week's goals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pulsepath.config.goals import GoalSettings
from pulsepath.goals import states
from pulsepath.goals.filtering import Belief, filter_beliefs
from pulsepath.goals.history import Evidence, History, observe
from pulsepath.goals.network import Network
from pulsepath.goals.planning import Planner, week_weights
from pulsepath.goals.profiles import Profiles
from pulsepath.goals.rules import allowed_goals, no_higher_than, rule_goal, within_range
from pulsepath.goals.tables import Tables


class Circumstances(NamedTuple):
    """What is known of each person beside their finished weeks. Amounts are in MET-minutes, and NaN is none."""

    # In the latest week or since:
    ill: np.ndarray
    unrecognised: np.ndarray
    implausible: np.ndarray
    was_paused: np.ndarray

    paused_weeks: np.ndarray  # since their last goal
    baseline: np.ndarray  # the lesser of their latest two observed weeks
    max_met_minutes: np.ndarray
    coin: np.ndarray  # from 0 to 1, for a split between the policies

    @classmethod
    def ordinary(cls, ill: np.ndarray) -> Circumstances:
        """With no overrides, and nothing reported but illness."""
        no, zero, none = np.zeros(len(ill), bool), np.zeros(len(ill)), np.full(len(ill), np.nan)
        return cls(ill, no, no, no, zero, none, none, zero)

    @property
    def on_hold(self) -> np.ndarray:
        return self.unrecognised | self.implausible | self.was_paused


@dataclass(frozen=True)
class LastWeek:
    """What the guard rails and the rule table go by. A week that is neither met nor missed is unknown."""

    goal: np.ndarray
    met_minutes: np.ndarray
    partial: np.ndarray
    self_efficacy: np.ndarray
    hindered: np.ndarray
    ends_a_break: np.ndarray  # an unworn device is not a failure, but after weeks of it the goal may come down

    @classmethod
    def of(cls, history: History, settings: GoalSettings) -> LastWeek:
        return cls(
            goal=history.standing_goal,
            met_minutes=history.last(history.met_minutes),
            partial=history.last(history.partial, False),
            self_efficacy=history.last(history.self_efficacy),
            hindered=history.last(history.hindered, False),
            ends_a_break=history.weeks_without_data >= settings.inactive_after_weeks,
        )

    @property
    def met(self) -> np.ndarray:
        return self.met_minutes >= self.goal

    @property
    def missed(self) -> np.ndarray:
        return (self.met_minutes < self.goal) & ~self.partial


class Leeway(NamedTuple):
    """What the guard rails and overrides leave to a policy. An amount between two goals stands on the higher one."""

    start: np.ndarray  # in steps: the goal to move from, or the first goal
    options: np.ndarray  # person, each of the five goals
    ceiling: np.ndarray  # MET-minutes, from a limit or from weeks of pause
    most: np.ndarray  # MET-minutes: the ceiling, or the last goal where that must not rise

    @classmethod
    def of(cls, last: LastWeek, now: Circumstances, step: int) -> Leeway:
        first, in_doubt = np.isnan(last.goal), now.ill | now.on_hold
        may_rise, may_fall = last.met & ~in_doubt, (last.missed | now.ill | last.ends_a_break) & ~first

        # Fitness fades during a pause, so each week of it takes a step off.
        rested = np.where(now.paused_weeks > 0, step * (within_range(last.goal / step) - now.paused_weeks), np.nan)
        ceiling = np.floor(np.fmin(now.max_met_minutes, np.maximum(rested.round(6), step)))
        most = np.fmin(ceiling, np.where(may_rise | (last.goal < 1), np.nan, np.floor(last.goal)))

        stands = (last.goal == ceiling) | ~(may_rise | may_fall)
        start = np.where(stands, np.ceil(last.goal / step), last.goal / step)
        start = np.where(first, within_range(np.where(in_doubt, np.nan, np.floor(now.baseline / step))), start)
        options = allowed_goals(start, may_rise, may_fall, must_fall=last.missed & now.ill)
        highest = np.nan_to_num(np.ceil(most / step), nan=states.TARGET)
        return cls(start, no_higher_than(options, highest), ceiling, most)

    def amount(self, goal: np.ndarray, step: int) -> np.ndarray:
        return np.fmin(goal * step, self.most).astype(int)


@dataclass(frozen=True)
class Decisions:
    """A row per person. Goals are in MET-minutes."""

    goal: np.ndarray
    rule_goal: np.ndarray
    network_goal: np.ndarray
    by_rules: np.ndarray  # whether the rule table chose
    expected_utility: np.ndarray  # person, each of the five goals; NaN where the guard rails bar it
    chance_to_meet: np.ndarray  # person, each of the five goals
    evidence: Evidence
    belief: Belief
    profiles: Profiles
    programme_week: np.ndarray
    last_week: LastWeek
    circumstances: Circumstances
    leeway: Leeway


def decide(history: History, now: Circumstances, tables: Tables, settings: GoalSettings) -> Decisions:
    network, step = Network(tables), settings.step_met_minutes
    last = LastWeek.of(history, settings)
    leeway = Leeway.of(last, now, step)
    evidence, profiles = observe(history, settings, leeway.start)
    belief = filter_beliefs(network, evidence)

    programme_week = history.skipped + history.length + 1
    stage = np.minimum(programme_week, settings.programme_weeks + 1)
    utility, chance = np.empty(leeway.options.shape), np.empty(leeway.options.shape)
    for profile in np.unique(profiles.state):
        planner, alike = Planner(network, profile), profiles.state == profile
        chance[alike] = belief.hidden[alike] @ planner.chance_to_meet.T * belief.active[alike, None]
        for week in np.unique(stage[alike]):
            people = alike & (stage == week)
            weights = week_weights(week, settings)
            utility[people] = planner.expected_utility(belief.hidden[people], leeway.options[people], weights)
    # The plan supposes that the person has not quit, and is in no hurry. Neither suits everyone.
    lowest, highest = states.GOALS[leeway.options.argmax(axis=1)], (leeway.options * states.GOALS).max(axis=1)
    stopped = last.missed & (belief.active < 0.5)
    outgrown = last.met_minutes >= np.maximum(states.OUTCOME_EDGES[-1] * last.goal, last.goal + step)
    by_network = np.select([stopped, outgrown], [lowest, highest], states.GOALS[np.nanargmax(utility, axis=1)])

    high, low = last.self_efficacy >= settings.high_self_efficacy, last.self_efficacy < settings.high_self_efficacy
    by_rule = rule_goal(leeway.start, up=last.met & high, down=last.missed & low)
    by_rules = now.coin < {"network": 0, "split": settings.rules_share, "rules": np.inf}[settings.policy]
    chosen = np.where(by_rules, np.minimum(by_rule, highest), by_network)
    return Decisions(
        goal=leeway.amount(chosen, step),
        rule_goal=by_rule * step,
        network_goal=leeway.amount(by_network, step),
        by_rules=by_rules,
        expected_utility=utility,
        chance_to_meet=chance,
        evidence=evidence,
        belief=belief,
        profiles=profiles,
        programme_week=programme_week,
        last_week=last,
        circumstances=now,
        leeway=leeway,
    )
