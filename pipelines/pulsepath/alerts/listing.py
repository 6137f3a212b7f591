"""Builds the night's list, `churn_alerts`, with its holdout and its row in `churn_alert_days`."""

import pandas as pd
import pyarrow as pa

from pulsepath.alerts.ranking import rank, reason
from pulsepath.churn.definition import silent_days_on
from pulsepath.engine.run import Run

_TABLES = ("churn_alerts", "churn_holdout", "churn_alert_days")


def build(run: Run) -> None:
    if run.backfill or _stands_as_issued(run):
        return
    silent_days = silent_days_on(run, run.day)
    [(observed_days,)] = run.db.execute(
        "SELECT least(? - max(day), ?) FROM feed_health WHERE kind = 'events' AND status IN ('low', 'silent')",
        [run.day, silent_days],
    ).fetchall()
    has_model = run.db.execute("FROM churn_risk WHERE day = ? LIMIT 1", [run.day]).fetchall()
    if observed_days == 0:
        _write_day(run, "feed_down", 0, 0)
        return
    if observed_days < silent_days:
        run.note(f"the events feed was down {observed_days} days ago, so the list counts only silence since then")
    if not has_model:
        run.note("without churn probabilities, the list falls back to the ECDF flags")

    basis = "model" if has_model else "ecdf"
    people = run.db.execute(run.render_file("churn_alerts/candidates.sql", silent_days=silent_days)).df()
    people = people.astype({"personal_churn_days": float, "segment_gap_days": float})
    ranked = rank(people, run.config.alerts, silent_days, observed_days).assign(day=run.day, basis=basis)
    # Both groups come from above the same cut, so they differ only in being contacted.
    contacted = ~ranked["held_out"]
    chosen = ranked[contacted.cumsum() - contacted < run.config.alerts.max_users]
    listed, held_out = chosen[~chosen["held_out"]], chosen[chosen["held_out"]]
    if len(listed):
        run.write("churn_alerts", _explained(listed))
    if len(held_out):
        run.write("churn_holdout", held_out)
    _write_day(run, basis, len(ranked), len(listed))


def _stands_as_issued(run: Run) -> bool:
    """New settings may redo the day's list, but only until people have been told of it."""
    issued = run.db.execute("FROM churn_alert_days WHERE day = ? AND basis <> 'feed_down'", [run.day]).fetchall()
    return (bool(issued) and not run.settings_changed) or not run.reopen(*_TABLES)


def _explained(listed: pd.DataFrame) -> pd.DataFrame:
    reasons = [
        reason(int(row.usual_gap_days), row.days_since_login, pd.notna(row.personal_churn_days))
        for row in listed.itertuples()
    ]
    rounded = listed.round({"churn_probability": 3, "earlier_probability": 3})
    return rounded.assign(rank=range(1, len(listed) + 1), reason=reasons)


def _write_day(run: Run, basis: str, n_eligible: int, n_listed: int) -> None:
    row = {"day": run.day, "basis": basis, "n_eligible": n_eligible, "n_listed": n_listed}
    run.write("churn_alert_days", pa.Table.from_pylist([{**row, "holdout_share": run.config.alerts.holdout_share}]))
