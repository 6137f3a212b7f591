"""How many silent days make churn."""

from datetime import date

from pulsepath.config.churn import DEFAULT_SILENT_DAYS, SILENT_DAYS_RANGE
from pulsepath.engine.run import Run


def silent_days_on(run: Run, day: date) -> int:
    setting = run.config.churn.silent_days
    if not run.config.churn.follows_a_definition:
        return int(setting)
    [(days,)] = run.db.execute(
        "SELECT arg_max(days, day) FROM churn_definitions WHERE breakdown = 'all' AND method = ? AND day <= ?",
        [setting, day],
    ).fetchall()
    fewest, most = SILENT_DAYS_RANGE
    return DEFAULT_SILENT_DAYS if days is None else min(max(int(days), fewest), most)
