"""The evaluation's tables, for the terminal."""

from textwrap import indent

import duckdb
from tabulate import tabulate

_SECTIONS = {
    "Lifetime: integrated Brier score, the mean of the bootstrap rounds (lower is better).\n"
    "`frozen` is a true forecast. `along path` uses each user's future, as the paper does, and flatters.": """
        SELECT segment, model, n_rounds AS rounds, ibs_frozen AS frozen, ibs_frozen_sd AS sd,
            ibs_path AS "along path", ibs_path_sd AS "sd "
        FROM lifetime_evaluation WHERE stage = 'rounds' AND breakdown IN ('all', 'segment')
        ORDER BY segment <> 'all', segment, ibs_frozen""",
    "Lifetime: the final fit on the most important features, on one more split.": """
        SELECT model, n_test_users AS users, ibs_frozen AS frozen, ibs_path AS "along path", concordance
        FROM lifetime_evaluation WHERE stage = 'final' AND breakdown = 'all' ORDER BY ibs_frozen""",
    "Risk now: forward backtest, pooled over its forecast days. Precision and warning are of each day's top users.": """
        SELECT model, n_forecasts AS forecasts, brier, auc, calibration_error AS "calibration error",
            list_precision AS precision, warning_days AS "days of warning"
        FROM churn_backtest WHERE forecast_day IS NULL ORDER BY brier NULLS LAST, model""",
}


def summary(db: duckdb.DuckDBPyConnection) -> str:
    return "\n\n".join(f"{heading}\n{_table(db, query)}" for heading, query in _SECTIONS.items())


def _table(db: duckdb.DuckDBPyConnection, query: str) -> str:
    rows = [[_cell(value) for value in row] for row in db.execute(query).fetchall()]
    if not rows:
        return "  Too little data."
    return indent(tabulate(rows, [column[0] for column in db.description], "plain", disable_numparse=True), "  ")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value <= 1 else f"{value:.1f}"
    return "-" if value is None else "".join(filter(str.isprintable, str(value)))
