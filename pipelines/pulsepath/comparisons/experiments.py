"""Each experiment's arms, checked against the intended split and compared with the control."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pulsepath.comparisons.randomised import compare, planned_size, split_p_value
from pulsepath.config import Config
from pulsepath.config.churn import DEFAULT_SILENT_DAYS
from pulsepath.config.comparisons import GOAL_POLICY, Experiment, Outcome
from pulsepath.engine.run import Run

_ARMS = "SELECT arm, count(*), count_if(is_mixed) FROM experiment_users WHERE experiment = ? GROUP BY arm"
_ENTRY_DAYS = "SELECT entered_on - min(entered_on) OVER () AS day, arm FROM experiment_users WHERE experiment = ?"


@dataclass(frozen=True)
class Arm:
    arm: str
    is_control: bool
    n_users: int
    mixed_users: int
    intended_share: float


def build(run: Run) -> None:
    arm_rows, result_rows = [], []
    for name, experiment in run.config.experiments.items():
        arms = _arms(run, name, experiment)
        p_value = split_p_value([arm.n_users for arm in arms], [arm.intended_share for arm in arms])
        arm_rows += [{"experiment": name, **vars(arm), "split_p_value": p_value} for arm in arms]
        is_valid = p_value >= run.config.comparisons.split_p_value
        if problem := _problem(run, experiment, arms, is_valid):
            run.warn(f"experiment {name}: {problem}")
        if mixed := sum(arm.mixed_users for arm in arms):
            run.warn(
                f"experiment {name}: {mixed:,} user(s) were seen in two arms, and count in their first;"
                " see experiment_users.is_mixed, and set `end` if the experiment is over"
            )
        if len(arms) <= run.config.comparisons.max_values:
            result_rows += _results(run, name, experiment, [arm.arm for arm in arms if not arm.is_control], is_valid)
    for table, rows in (("experiment_arms", arm_rows), ("experiment_results", result_rows)):
        if rows:
            run.write(table, pa.Table.from_pylist(rows))


def _arms(run: Run, name: str, experiment: Experiment) -> list[Arm]:
    counts = {arm: (users, mixed) for arm, users, mixed in run.db.execute(_ARMS, [name]).fetchall()}
    shares = experiment.split or dict.fromkeys(counts, 1.0)
    if experiment.attribute == GOAL_POLICY and not experiment.split:
        shares = {"rules": run.config.goals.rules_share, "network": 1 - run.config.goals.rules_share}
    total = sum(shares.values())
    return [
        Arm(arm, arm == experiment.control, *counts.get(arm, (0, 0)), shares[arm] / total) for arm in sorted(shares)
    ]


def _problem(run: Run, experiment: Experiment, arms: list[Arm], is_valid: bool) -> str:
    filled = [arm for arm in arms if arm.n_users]
    if experiment.start and experiment.start > run.day:
        return ""
    if not filled:
        return f"no one has entered; check that a source gives the attribute `{experiment.attribute}`"
    if len(arms) > run.config.comparisons.max_values:
        return f"`{experiment.attribute}` has {len(arms):,} values, too many for arms; name the arms in `split`"
    if not any(arm.is_control for arm in filled):
        return f"no one is in the control, `{experiment.control}`; experiment_arms has the arms as they are spelled"
    if not is_valid:
        return "the arms' sizes cannot come from the intended `split`, so its verdicts are invalid; see experiment_arms"
    return "everyone is in the control" if len(filled) == 1 else ""


def _results(run: Run, name: str, experiment: Experiment, arms: list[str], is_valid: bool) -> list[dict[str, object]]:
    config, rows = run.config, []
    entries = run.db.execute(_ENTRY_DAYS, [name]).fetchnumpy()
    # Several arms share the chance of a false verdict.
    confidence = 1 - (1 - config.comparisons.confidence) / max(len(arms), 1)
    settings = config.comparisons.model_copy(update={"confidence": confidence})
    for metric in dict.fromkeys(experiment.metrics):
        outcome = Outcome.of(metric, experiment.days, config.metrics, config.engagement)
        first, last = _days_covered(outcome, config)
        query = run.render_file(
            "experiment_results/outcomes.sql", experiment=name, outcome=outcome, first=first, last=last
        )
        users = run.db.execute(query).fetchnumpy()
        for arm in arms:
            chosen, entered = (np.isin(table["arm"], [arm, experiment.control]) for table in (users, entries))
            comparison = compare(
                users["outcome"][chosen],
                users["arm"][chosen] == arm,
                before=users["before"][chosen],
                higher_is_better=outcome.kind != "churn" and metric not in experiment.lower_is_better,
                planned_users=experiment.planned_users or planned_size(entries["day"][entered]),
                valid=is_valid,
                settings=settings,
            )
            rows.append({"experiment": name, "metric": metric, "arm": arm, **comparison.row()})
    return rows


def _days_covered(outcome: Outcome, config: Config) -> tuple[int, int]:
    """The first and last day, counted from entry, on which an outcome rests."""
    if outcome.kind == "retention":
        return outcome.days, outcome.days
    silent_days = config.churn.silent_days if isinstance(config.churn.silent_days, int) else DEFAULT_SILENT_DAYS
    return 0, outcome.days - 1 + {"churn": silent_days, "goals_met": 6}.get(outcome.kind, 0)
