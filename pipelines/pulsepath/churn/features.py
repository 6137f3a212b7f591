"""Reading user-days, with their features, from the lake."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import pandas as pd
from duckdb import DuckDBPyRelation

from pulsepath.churn import histories
from pulsepath.churn.definition import silent_days_on
from pulsepath.churn.selection import trial_period
from pulsepath.churn.user_days import UserDays
from pulsepath.engine.run import Run


@dataclass(frozen=True)
class Features:
    """What the features depend on besides the tables. The driver settles it, and every shard uses the same."""

    silent_days: int
    session_types: list[int]
    attributes: list[tuple[str, bool]]
    """Each name, and whether it is a quantity."""

    @classmethod
    def on(cls, run: Run, day: date) -> Self:
        # The types were learned from all sessions up to the run's day, so an earlier day must do without them.
        types = run.db.execute("SELECT DISTINCT cluster_id FROM clusters ORDER BY 1").fetchall()
        attributes = run.db.execute(run.render_file("churn_risk/attributes.sql", known_on=day)).fetchall()
        return cls(silent_days_on(run, day), [number for (number,) in types] if day == run.day else [], attributes)

    def of(self, run: Run, landmarks: str) -> UserDays:
        """For a query with `user_id` and `day`, in that order. Its other columns are kept in `about`."""
        run.db.execute(f"CREATE OR REPLACE TEMP TABLE landmarks AS {landmarks}")
        about = run.db.table("landmarks").columns
        metrics = run.config.metrics
        amounts = ["app_" * (amount in metrics.app) + amount for amount in metrics.amounts]
        windows = histories.windows(metrics.window_days, amounts)
        run.db.execute("CREATE OR REPLACE TEMP TABLE wanted AS " + run.render_file("churn_risk/wanted.sql"))
        wanted, logins = (
            histories.in_order(run.db.sql(query).to_arrow_table())
            for query in ("FROM wanted", run.render_file("churn_risk/own_logins.sql", amounts=amounts))
        )
        run.db.register("own_logins", logins)
        run.db.register("sums", histories.with_history(wanted, logins, windows, self.silent_days))
        rows = run.db.execute(self._sql(run, "churn_risk/features.sql", amounts=amounts, windows=windows)).df()
        return UserDays(rows[about], rows.drop(columns=about))

    def risk_sample(self, run: Run, day: date, with_trial: bool = True) -> tuple[UserDays, UserDays]:
        """Rows to train on, and rows for the trial, as known on `day`."""
        first_day, trial = day - timedelta(days=run.config.churn.training_days), trial_period(day, self.silent_days)
        values = {"known_on": day, "first_day": first_day, "trial": trial, "with_trial": with_trial}
        rows = self.of(run, self._sql(run, "churn_risk/sample.sql", **values))
        return rows[~rows.about["in_trial"]], rows[rows.about["in_trial"]]

    def to_forecast(self, run: Run, days: list[date]) -> UserDays:
        """Everyone not churned on those days, with an `earlier_day`; and those earlier days, without one."""
        return self.of(run, self._sql(run, "churn_risk/forecast_days.sql", days=days, known_on=run.day))

    def followed(self, run: Run) -> DuckDBPyRelation:
        """The users whose lifetimes teach. A run works them out once."""
        run.db.execute("CREATE TEMP TABLE IF NOT EXISTS followed AS " + self._sql(run, "survival_curves/followed.sql"))
        return run.db.table("followed")

    def lifetime_sample(self, run: Run, most: int) -> UserDays:
        self.followed(run)
        return self.of(run, self._sql(run, "lifetime_models/intervals.sql", most=most))

    def _sql(self, run: Run, name: str, **values: object) -> str:
        return run.render_file(name, **vars(self), **values)


def breakdown_groups(run: Run) -> pd.DataFrame:
    """Each `cell` of users, with its `segment` in each `breakdown`. Everyone's group comes first."""
    return run.db.execute(
        "SELECT cell, breakdown, segment FROM breakdown_groups ORDER BY breakdown <> 'all', 2, 3"
    ).df()
