"""Builds the tables of step `evaluate`."""

import pandas as pd
import pyarrow as pa

from pulsepath.churn.features import Features, breakdown_groups
from pulsepath.churn.user_days import TooLittleData
from pulsepath.engine.run import Run
from pulsepath.evaluation.backtest import forecast_days, forecasts_on, scored
from pulsepath.evaluation.protocol import run_protocol

_ROUNDS_OF_ROWS = 10  # the rounds draw from a pool this many times as large as one of them


def build_protocol(run: Run) -> None:
    settings = run.config.churn
    rows = Features.on(run, run.day).lifetime_sample(run, _ROUNDS_OF_ROWS * settings.evaluation.max_rows)
    try:
        scores, importance = run_protocol(rows, breakdown_groups(run), settings, run.config.seed)
    except TooLittleData as reason:
        run.note(f"no lifetime protocol: {reason}")
        return
    run.note(f"lifetime protocol: {settings.evaluation.rounds} rounds on {rows.n_users():,} users")
    run.write("lifetime_evaluation", scores.assign(evaluated_on=run.day))
    run.write("lifetime_features", importance.assign(evaluated_on=run.day))


def build_backtest(run: Run) -> None:
    silent_days, forecasts = Features.on(run, run.day).silent_days, []
    for day in forecast_days(run.day, silent_days, run.config.churn.evaluation):
        try:
            forecasts.append(forecasts_on(run, day, silent_days))
        except TooLittleData as reason:
            run.note(f"no backtest on {day}: {reason}")
    if forecasts:
        rows = [{**row, "evaluated_on": run.day} for row in scored(pd.concat(forecasts))]
        run.write("churn_backtest", pa.Table.from_pylist(rows))
