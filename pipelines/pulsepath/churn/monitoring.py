"""Builds `churn_scores`: the probabilities that were issued, against what then happened."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pyarrow as pa

from pulsepath.churn.scores import score, standard_error
from pulsepath.engine.run import Run

_STANDARD_ERRORS = 3
_FEWEST_FORECASTS = 30


def build(run: Run) -> None:
    days = run.db.execute(run.render_file("churn_scores/matured.sql")).fetchall()
    rows = [row for start in range(0, len(days), 31) for row in _scored(run, days[start][0], days[: start + 31][-1][0])]
    if not rows:
        return
    run.write("churn_scores", pa.Table.from_pylist(rows))
    if (latest := rows[-1])["drifted"]:
        run.warn(
            f"churn forecasts have drifted: those of {latest['day']} expected {latest['predicted_rate']:.0%} to churn "
            f"and {latest['churn_rate']:.0%} did, with a Brier score of {latest['brier']:.3f}; see churn_scores"
        )


def _scored(run: Run, first: date, last: date) -> Iterator[dict[str, object]]:
    outcomes = run.db.execute(run.render_file("churn_scores/outcomes.sql", first=first, last=last)).df()
    trials = dict(run.db.execute("SELECT trained_on, brier FROM churn_models WHERE served").fetchall())
    for (day, matured_on, model, trained_on), rows in outcomes.groupby(["day", "matured_on", "model", "trained_on"]):
        probability, churned = rows["churn_probability"].to_numpy(), rows["churned"].to_numpy()
        errors, trial_brier = probability - churned, trials.get(trained_on.date())
        excesses = [errors, -errors] + ([] if trial_brier is None else [errors**2 - trial_brier])
        yield {
            "day": day.date(),
            "matured_on": matured_on.date(),
            "model": model,
            **score(probability, churned)._asdict(),
            "trial_brier": trial_brier,
            "drifted": any(_is_real(excess, run.config.churn.drift_tolerance) for excess in excesses),
        }


def _is_real(excess: np.ndarray, tolerance: float) -> bool:
    chance = _STANDARD_ERRORS * standard_error(excess, np.arange(len(excess)))
    return len(excess) >= _FEWEST_FORECASTS and bool(excess.mean() > max(tolerance, chance))
