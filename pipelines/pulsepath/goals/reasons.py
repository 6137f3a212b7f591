"""Says in plain words why each goal was chosen."""

import math

from pulsepath.config.goals import GoalSettings
from pulsepath.goals.policy import Decisions
from pulsepath.goals.states import TARGET


def explain(decisions: Decisions, settings: GoalSettings) -> list[str]:
    last = decisions.last_week
    reasons = []
    for person, (goal, previous) in enumerate(zip(decisions.goal.tolist(), last.goal.tolist(), strict=True)):
        if math.isnan(previous):
            reasons.append(f"Start at {goal} MET-minutes: everyone's first goal is the smallest.")
            continue
        move = "Up to" if goal > previous else "Down to" if goal < previous else "Stay at"
        result = _result(previous, last.met_minutes[person], last.hindered[person], last.ill[person])
        reasons.append(f"{move} {goal} MET-minutes. {result} {_grounds(decisions, person, settings)}")
    return reasons


def _result(goal: float, done: float, hindered: bool, ill: bool) -> str:
    if math.isnan(done):
        result = "No exercise could be measured last week"
    else:
        result = f"Last week's goal was {'met' if done >= goal else 'missed'} ({math.floor(done)} of {goal:g})"
    if hindered or ill:
        result += f", and {'illness' if ill else 'an outside obstacle'} was reported"
    return result + "."


def _grounds(decisions: Decisions, person: int, settings: GoalSettings) -> str:
    last, step = decisions.last_week, settings.step_met_minutes
    goal, previous, target = decisions.goal[person], last.goal[person], TARGET * step
    done = last.met_minutes[person]
    if goal != previous and (previous > target or previous < step):
        return f"Goals run from {step} to {target}."
    if goal == previous - previous % step:
        if previous % step:
            return f"Goals come in steps of {step}."
        if math.isnan(done):
            return "A week without data is not a failure, but the goal does not rise after one."
        if goal == target and done >= previous:
            return "This is the programme's target: keep it up."
        if last.ill[person]:
            return "The goal does not rise straight after illness."
    if settings.policy == "rules":
        answer = last.self_efficacy[person]
        if math.isnan(answer):
            return "With no self-efficacy answers, the rule table keeps the goal."
        return f"Self-efficacy was {'high' if answer >= settings.high_self_efficacy else 'low'} ({answer:.2f} of 4)."

    chances = decisions.chance_to_meet[person]
    chance = chances[goal // step - 1]
    estimate = f"Self-efficacy is estimated at {decisions.self_efficacy[person]:.1f} of 4"
    if goal > previous:
        return f"{estimate}, and the chance of meeting the higher goal at {chance:.0%}."
    if goal < previous:
        return f"{estimate}; an easier week is the better way to rebuild towards {target}."
    if done >= previous:
        return (
            f"{estimate}, and the chance of meeting {goal + step} at {chances[goal // step]:.0%} against {chance:.0%} "
            f"here; another week at this level is the surer way to {target}."
        )
    return f"{estimate}, and the chance of meeting it this week at {chance:.0%}; it does not rise after a miss."
