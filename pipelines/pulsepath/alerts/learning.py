"""Builds `gain_models`: learns who responds to contact, afresh only when the evidence has grown."""

import numpy as np
import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from pulsepath.alerts.gain import Design, GainModel, Tosses
from pulsepath.alerts.gain_trial import Trial, against_rule, cross_fitted
from pulsepath.alerts.ranking import as_people, priority, qualifies
from pulsepath.churn.features import Features
from pulsepath.churn.risk import stored_model
from pulsepath.churn.user_days import CALENDAR, QUANTITY, TooLittleData, UserDays, require
from pulsepath.comparisons import compare
from pulsepath.comparisons.randomised import INVALID
from pulsepath.engine.run import Run
from pulsepath.sqltext import literal


def build(run: Run) -> None:
    [(n_trials,)] = run.db.execute("SELECT count(*) FROM contact_trials").fetchall()
    if run.backfill or _is_current(run, n_trials):
        return
    run.delete("gain_model_store", "true")
    if not n_trials:
        return
    try:
        require((n_trials, run.config.alerts.gain.min_users, "randomised contacts"))
        model = _learn(run)
    except TooLittleData as reason:
        run.note(f"no model of the gain from contact: {reason}")
        model = None
    row = {"trained_on": run.day, "n_trials": n_trials, "model": model.to_bytes() if model else None}
    run.write("gain_model_store", pa.Table.from_pylist([row]))


def served_model(run: Run) -> GainModel | None:
    saved = run.db.execute("SELECT model FROM gain_model_store WHERE model IS NOT NULL").fetchall()
    return GainModel.from_bytes(saved[0][0]) if saved else None


def _is_current(run: Run, n_trials: int) -> bool:
    settings = run.config.alerts.gain
    return not run.settings_changed and any(
        n_then <= n_trials < n_then * (1 + settings.refit_growth) and 0 <= (run.day - day).days <= settings.max_age_days
        for day, n_then in run.db.execute("SELECT trained_on, n_trials FROM gain_model_store").fetchall()
    )


def _learn(run: Run) -> GainModel | None:
    settings, features = run.config.alerts.gain, Features.on(run, run.day)
    rows = features.of(run, run.render_file("gain_models/sample.sql"))
    treated, probability, returned = (rows.about[name].to_numpy() for name in ("treated", "probability", "returned"))
    tosses = Tosses(treated, probability, returned, rows.users)
    _require_enough(run, rows, tosses)
    people = _as_the_rule_saw_them(run, features, rows)
    listable = qualifies(people, run.config.alerts, features.silent_days).to_numpy()
    require((rows.n_users(listable), settings.min_users, "randomised people who would have qualified for a list"))

    # The model outlives a night, and session types are numbered afresh whenever they are learned.
    table = rows.select(name for name in rows.varying() if not name.startswith((*CALENDAR, "session_type_")))
    with threadpool_limits(1):
        design = Design.of(table, [name for name in table if name.startswith(QUANTITY)])
    chances, by_rule = cross_fitted(design, table, tosses), priority(people, features.silent_days).to_numpy()
    trial = against_rule(chances[:, listable], by_rule[listable], tosses.only(listable))
    served = trial.advantage > settings.standard_errors * trial.standard_error and trial.top_gain > 0
    _record(run, rows, trial, served)
    return GainModel.fit(design, table, tosses) if served else None


def _require_enough(run: Run, rows: UserDays, tosses: Tosses) -> None:
    fewest = run.config.comparisons.min_users
    require(
        (rows.n_users(tosses.treated), fewest, "people chosen for contact"),
        (rows.n_users(~tosses.treated), fewest, "people held out"),
        (rows.n_users(tosses.returned), fewest, "people seen to come back"),
        (rows.n_users(~tosses.returned), fewest, "people seen to stay away"),
    )
    first = tosses.only(np.unique(tosses.users, return_index=True)[1])
    split = compare(first.returned, first.treated, probability=first.probability, settings=run.config.comparisons)
    if split.verdict == INVALID:
        raise TooLittleData("the contacts' probabilities cannot explain how many were held out")


def _as_the_rule_saw_them(run: Run, features: Features, rows: UserDays) -> pd.DataFrame:
    risk = stored_model(run)
    if risk is None:
        return as_people(rows, np.nan, np.nan)
    # Both sets of rows come in the order of user and day, and a later toss never has an earlier `earlier_day`.
    run.db.register("tossed", rows.about)
    earlier = features.of(run, "SELECT user_id, CAST(earlier_day AS DATE) AS day FROM tossed")
    return as_people(rows, risk.predict(rows), risk.predict(earlier))


def _record(run: Run, rows: UserDays, trial: Trial, served: bool) -> None:
    row = {"trained_on": run.day, "n_users": rows.n_users(), "n_trials": len(rows), **trial._asdict(), "served": served}
    run.delete("gain_models", f"trained_on = {literal(run.day)}")
    run.write("gain_models", pa.Table.from_pylist([row]))
    run.note(
        f"among people held out, contact brought back {trial.top_gain:.1%} of the gain model's top fifth and "
        f"{trial.rule_top_gain:.1%} of the rule's; the model {'now ranks the list' if served else 'has no clear lead'}"
    )
