"""The log with the thinnest margin. `python -m benchmarks.churn` runs all four through the command line."""

from benchmarks.churn import LOGS, with_outcomes
from pulsepath.churn.scores import score
from tests.sandbox import Sandbox


def test_forecasts_on_online_retail_beat_boosting_and_are_calibrated(shared, tmp_path):
    log = LOGS["online_retail"]
    events = f"""
        SELECT CustomerID AS user_id, InvoiceDate::TIMESTAMP AS ts, ts::DATE AS day, hash(row) AS tiebreak
        FROM (SELECT DISTINCT * FROM read_csv('{shared / "data" / log.file}', all_varchar = true)) AS row
        WHERE CustomerID IS NOT NULL"""
    lake = Sandbox(tmp_path, checks=False).put("events", events).put("session_clusters").put("clusters")
    lake.put("churn_definitions").put("unobserved_spells")
    lake.build("gap_counts", "login_traits", "observed_logins", day="2011-12-09")
    for day in log.days:
        lake.build("churn_risk", day=day)
    found = score(*with_outcomes(log, lake.rows("SELECT day, user_id, churn_probability FROM churn_risk")))
    assert found.n_forecasts == 4750
    assert found.brier <= log.boosted_brier
    assert found.calibration_error <= 0.03
