"""Says in plain words, for a coach, why each goal was chosen."""

import math

from pulsepath.config.goals import GoalSettings
from pulsepath.goals.policy import Decisions
from pulsepath.goals.states import TARGET, UNANSWERED


def explain(decisions: Decisions, settings: GoalSettings) -> list[str]:
    answered = (decisions.evidence.answer != UNANSWERED).any(axis=1).tolist()
    # Someone who has not answered is told nothing of their self-efficacy.
    estimates = [
        f"{mean:.1f}" if known else "" for mean, known in zip(decisions.belief.self_efficacy, answered, strict=True)
    ]
    reasons = []
    for person, (goal, previous) in enumerate(zip(decisions.goal.tolist(), decisions.last_week.goal, strict=True)):
        if math.isnan(previous) or previous < 1:
            reasons.append(f"Start at {goal} MET-minutes. {_why_start_there(decisions, person, settings)}")
            continue
        move = "Up to" if goal > previous else "Down to" if goal < math.floor(previous) else "Stay at"
        grounds = _guard_rail(decisions, person, settings) or (
            _by_rules(decisions, person, settings)
            if decisions.by_rules[person]
            else _by_network(decisions, person, settings, estimates[person])
        )
        reasons.append(f"{move} {goal} MET-minutes. {_result(decisions, person)} {grounds}")
    return reasons


def _why_start_there(decisions: Decisions, person: int, settings: GoalSettings) -> str:
    goal, now = decisions.goal[person], decisions.circumstances
    if goal == now.max_met_minutes[person]:
        return "An override limits it to that."
    if goal > settings.step_met_minutes:
        return f"Each of the latest two observed weeks had {math.floor(now.baseline[person])} or more."
    if now.ill[person] or now.on_hold[person]:
        return "After a recent report, a pause or doubtful data, the first goal is the smallest."
    return "A first goal is the smallest, unless two observed weeks show that the person already does more."


def _result(decisions: Decisions, person: int) -> str:
    last, now = decisions.last_week, decisions.circumstances
    goal, done = last.goal[person], last.met_minutes[person]
    if now.was_paused[person] and not done >= goal:
        result = "Goals have been paused"
    elif math.isnan(done):
        result = "No exercise could be measured last week"
    elif done < goal and last.partial[person]:
        result = f"Last week was only partly observed (at least {math.floor(done)} of {goal:g})"
    else:
        result = f"Last week's goal was {'met' if done >= goal else 'missed'} ({math.floor(done)} of {goal:g})"
    if now.ill[person]:
        return f"{result}, and illness was reported."
    if now.unrecognised[person]:
        return f"{result}, and a report is waiting for a person to read it."
    return f"{result}, and an outside obstacle was reported." if last.hindered[person] else f"{result}."


def _guard_rail(decisions: Decisions, person: int, settings: GoalSettings) -> str:
    """What settled the goal before any policy could, if anything did."""
    last, now, step = decisions.last_week, decisions.circumstances, settings.step_met_minutes
    goal, previous, target = decisions.goal[person], math.floor(last.goal[person]), TARGET * step
    met = last.met_minutes[person] >= last.goal[person]
    missed = last.met_minutes[person] < last.goal[person] and not last.partial[person]
    same = goal == previous
    rails = [
        (goal == now.max_met_minutes[person], "An override limits it to that."),
        (goal == decisions.leeway.ceiling[person] < previous, "It comes down a step for each week of the pause."),
        (goal < previous and missed and now.ill[person], "The goal comes down after an illness with a miss."),
        (not same and not step <= previous <= target, f"Goals run from {step} to {target}."),
        (not same and goal == previous - previous % step, f"Goals come in steps of {step}."),
        (same and now.ill[person], "The goal does not rise straight after illness."),
        (same and now.unrecognised[person], "The goal is held meanwhile."),
        (same and now.implausible[person], "Some of the data cannot be true, so the goal is held."),
        (same and now.was_paused[person], "The goal does not rise straight after a pause."),
        (same and not (met or missed), "An unknown week is not a failure, but the goal does not rise after one."),
        (same and goal == target and met, "This is the programme's target."),
        (same and goal <= step and missed, "There is no smaller goal."),
    ]
    return next((words for applies, words in rails if applies), "")


def _by_rules(decisions: Decisions, person: int, settings: GoalSettings) -> str:
    answer = decisions.last_week.self_efficacy[person]
    if math.isnan(answer):
        return "With no answers last week, the rule table keeps the goal."
    return f"Self-efficacy was {'high' if answer >= settings.high_self_efficacy else 'low'} ({answer:.2f} of 4)."


def _by_network(decisions: Decisions, person: int, settings: GoalSettings, estimate: str) -> str:
    step, chances = settings.step_met_minutes, decisions.chance_to_meet[person]
    goal, previous, target = decisions.goal[person], decisions.last_week.goal[person], TARGET * step
    rung = math.ceil(goal / step) - 1
    if goal > previous:
        grounds = f"The chance of meeting the higher goal is put at {chances[rung]:.0%}."
    elif goal < previous:
        grounds = f"An easier week is the better way to rebuild towards {target}."
    elif decisions.last_week.met_minutes[person] >= previous:
        grounds = (
            f"The chance of meeting {goal + step} is put at {chances[rung + 1]:.0%} against {chances[rung]:.0%} here; "
            f"another week at this level is the surer way to {target}."
        )
    else:
        grounds = f"The chance of meeting it this week is put at {chances[rung]:.0%}; it does not rise after a miss."
    return f"Self-efficacy is estimated at {estimate} of 4. {grounds}" if estimate else grounds
