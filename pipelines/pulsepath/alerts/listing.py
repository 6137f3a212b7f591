"""Builds the night's lists, `churn_alerts`, with their holdout and their row in `churn_alert_days`."""

import numpy as np
import pandas as pd
import pyarrow as pa

from pulsepath.alerts.gain import GainModel
from pulsepath.alerts.learning import served_model
from pulsepath.alerts.ranking import by_gain, deal, qualifies, rank
from pulsepath.churn.definition import silent_days_on
from pulsepath.churn.features import Features
from pulsepath.churn.risk_factors import PHRASES
from pulsepath.engine.run import Run

_TABLES = ("churn_alerts", "churn_holdout", "churn_alert_days")
_FEED_DOWN, _CONSENT_UNKNOWN = _WITHHELD = ("feed_down", "consent_unknown")


def build(run: Run) -> None:
    if run.backfill or _stands_as_issued(run):
        return
    if withheld := _why_withheld(run):
        _write_day(run, withheld)
        return
    settings, silent_days = run.config.alerts, silent_days_on(run, run.day)
    people = run.db.execute(run.render_file("churn_alerts/candidates.sql", silent_days=silent_days)).df()
    ranked = rank(people, settings, silent_days).assign(expected_gain=np.nan)
    at_face_value = qualifies(people.assign(certain_silent_days=people["days_since_login"]), settings, silent_days)
    if n_unobserved := int(at_face_value.sum()) - len(ranked):
        run.note(f"{n_unobserved:,} left off the list, since an outage may have hidden a visit")

    if model := served_model(run):
        basis, ranked = "uplift", by_gain(ranked, _gains(run, model, ranked))
    elif run.db.execute("FROM churn_risk WHERE day = ? LIMIT 1", [run.day]).fetchall():
        basis = "model"
    else:
        basis = "ecdf"
        run.note("without churn probabilities, the list falls back to the ECDF flags")

    chosen = deal(ranked, settings.sizes).assign(day=run.day, basis=basis)
    listed, held_out = chosen[~chosen["held_out"]], chosen[chosen["held_out"]]
    if len(listed):
        run.db.register("listed", listed)
        earliest = listed["last_seen"].min().date()
        openers = run.render_file("churn_alerts/openers.sql", earliest=earliest, phrases=PHRASES)
        run.write("churn_alerts", run.db.sql(openers).to_arrow_table())  # a query would be planned twice
        order = "in the order of the gain from contact" if model else "in the order of a rule"
        run.note(f"{len(listed):,} listed, {order}; {len(ranked) - len(chosen):,} more qualified")
    if len(held_out):
        run.write("churn_holdout", held_out)
    _write_day(run, basis, len(ranked), len(listed), len(ranked) - len(chosen), n_unobserved)


def _stands_as_issued(run: Run) -> bool:
    """New settings may redo the day's list, but only until people have been told of it."""
    bases = run.db.execute("SELECT basis FROM churn_alert_days WHERE day = ?", [run.day]).fetchall()
    issued = any(basis not in _WITHHELD for (basis,) in bases)
    return (issued and not run.settings_changed) or not run.reopen(*_TABLES)


def _why_withheld(run: Run) -> str | None:
    outage = "FROM feed_health WHERE day = ? AND kind = 'events' AND status IN ('low', 'silent')"
    if run.db.execute(outage, [run.day]).fetchall():
        return _FEED_DOWN
    [(n_arrived,)] = run.db.execute("SELECT count(DISTINCT source) FROM source_files WHERE kind = 'users'").fetchall()
    if n_arrived < sum(source.kind == "users" for source in run.config.sources):
        run.warn("there is no list: a users source has yet to deliver anything, and it may say who has opted out")
        return _CONSENT_UNKNOWN
    return None


def _gains(run: Run, model: GainModel, people: pd.DataFrame) -> pd.Series:
    if people.empty:
        return pd.Series(dtype=float)
    run.db.register("qualified", people)
    rows = Features.on(run, run.day).of(run, "SELECT user_id, CAST(day AS DATE) AS day FROM qualified")
    return pd.Series(model.predict(rows.features), rows.about["user_id"])


def _write_day(
    run: Run, basis: str, n_eligible: int = 0, n_listed: int = 0, n_beyond_cap: int = 0, n_unobserved: int | None = None
) -> None:
    row = {"day": run.day, "basis": basis, "holdout_share": run.config.alerts.holdout_share}
    counts = {
        "n_eligible": n_eligible,
        "n_listed": n_listed,
        "n_beyond_cap": n_beyond_cap,
        "n_unobserved": n_unobserved,
    }
    run.write("churn_alert_days", pa.Table.from_pylist([row | counts]))
