import shutil
from datetime import timedelta

import numpy as np
import pytest

from pulsepath.evaluation import summary
from pulsepath.survival import kaplan_meier, survival_target
from tests.churn.planted import DAY, QUICK_CONFIG, K, ago, events, logins
from tests.sandbox import Sandbox

LATER = DAY + timedelta(days=40)
LOGINS = logins(500, days=240, last=LATER) | {
    "40 days ago": ago(40),
    "31 days ago": ago(31),
    "30 days ago": ago(30),
    "25 days ago": ago(25),
    "10 days ago": ago(10),
    "daily": ago(*range(60)),
    "stopped": ago(*range(9, 70)),
}
KNOWN = {user: known for user, days in LOGINS.items() if (known := sorted(day for day in days if day <= DAY))}
CONFIG = QUICK_CONFIG + "[churn.evaluation]\nrounds = 2\ntop_features = 5\nforecasts = 1\n"
RISK = f"SELECT user_id, churn_probability, earlier_probability FROM churn_risk WHERE day = '{DAY}' ORDER BY ALL"


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("churn"), CONFIG).put("events", events(LOGINS, through=DAY))
    return sandbox.build("churn_alerts", "user_lifetimes", "churn_importance", "churn_calibration", day=DAY)


@pytest.fixture
def copy(lake, tmp_path):
    shutil.copytree(lake.folder, tmp_path / "copy", symlinks=True)
    return Sandbox(tmp_path / "copy", CONFIG, checks=False)


def test_one_visit_40_days_ago_has_churned_and_one_10_days_ago_has_not(lake):
    churned = dict(lake.rows("SELECT user_id, churned FROM user_lifetimes"))
    assert [churned[f"{n} days ago"] for n in (40, 31, 30, 10)] == [True, True, False, False]
    assert {row[0] for row in lake.rows(RISK)} == {user for user, days in KNOWN.items() if (DAY - days[-1]).days < K}


def test_one_visit_25_days_ago_is_riskier_than_a_daily_user(lake):
    risk = {user: probability for user, probability, _ in lake.rows(RISK)}
    assert risk["25 days ago"] > 0.8 > 0.2 > risk["daily"]


def test_the_list_has_the_regular_who_stopped_and_no_one_time_visitor(lake):
    listed = dict(lake.rows("SELECT user_id, reason FROM churn_alerts"))
    assert listed["stopped"] == "usually back within 1 day; silent for 9"
    assert min(len(KNOWN[user]) for user in listed) >= 3


def test_later_events_and_the_shard_count_change_nothing(lake, tmp_path):
    other = Sandbox(tmp_path, "shards = 3\n" + CONFIG, checks=False).put("events", events(LOGINS))
    other.build("user_daily", day=LATER).build("churn_risk", day=DAY)
    assert other.rows(RISK) == lake.rows(RISK)


def test_kaplan_meier_matches_the_estimator_that_is_checked_against_r(lake):
    end = DAY - timedelta(days=K)
    for segment, members in (("all", list(KNOWN)), ("north", [user for user in KNOWN if len(user) % 2])):
        spans = [(KNOWN[user][0], KNOWN[user][-1]) for user in members if KNOWN[user][0] <= end]
        event = np.array([last <= end for _, last in spans])
        time = np.array([(min(last, end) - first).days for first, last in spans])
        curve = kaplan_meier(survival_target(event, time))
        expected = np.c_[curve.times, curve.n_at_risk, curve.estimate, curve.lower, curve.upper]
        query = (
            "SELECT lifetime_days, n_at_risk, survival, lower, upper FROM survival_curves WHERE segment = ? ORDER BY 1"
        )
        np.testing.assert_allclose(lake.rows(query, [segment]), expected, atol=1e-9)


def test_a_users_curve_starts_from_what_they_have_lasted_and_crosses_a_half_at_the_median(lake):
    rows = lake.rows(
        "SELECT lifetime_days, median_lifetime_days, curve_days, curve FROM user_lifetimes WHERE NOT churned"
    )
    assert sum(median is not None for _, median, *_ in rows) > 50
    for lasted, median, days, curve in rows:
        assert days[0] == lasted
        assert [chance <= 0.5 for chance in curve] == [median is not None and day >= median for day in days]


def test_a_users_curve_tells_the_same_story_as_their_risk(lake):
    curves = dict(lake.rows("SELECT user_id, curve FROM user_lifetimes WHERE NOT churned"))
    assert {user: 1 - curve[0] for user, curve in curves.items()} == pytest.approx(
        {user: probability for user, probability, _ in lake.rows(RISK)}, abs=1e-6
    )
    assert lake.rows("SELECT median_lifetime_days FROM user_lifetimes WHERE user_id = 'stopped'") == [(60,)]


def test_risk_factors_are_true_of_the_user(lake):
    factors = dict(lake.rows("SELECT user_id, risk_factors FROM churn_risk"))
    assert "rare_visits" in factors["10 days ago"]
    assert not {"rare_visits", "new", "away_before"} & {*factors["daily"], *factors["stopped"]}


def test_each_model_keeps_its_range_features_and_scores(lake):
    [(brier, trial_to, features)] = lake.rows("SELECT brier, trial_to, features FROM churn_models WHERE served")
    assert brier < lake.rows("SELECT brier FROM churn_models WHERE model = 'recency'")[0][0]
    assert trial_to == DAY - timedelta(days=K)
    assert {"ecdf_endo", "ecdf_exo", "week_of_year", "actions_7d"} <= {row["feature"] for row in features}
    best, *others = lake.rows("SELECT served FROM lifetime_models WHERE segment = 'all' ORDER BY ibs_frozen")
    assert (best, others) == ((True,), [(False,), (False,)])
    assert lake.rows("SELECT DISTINCT round(sum(importance), 6) FROM churn_importance GROUP BY question, model") == [
        (1,)
    ]
    assert lake.rows("SELECT sum(n_forecasts) FROM churn_calibration WHERE served") == lake.rows(
        "SELECT n_forecasts FROM churn_models WHERE served"
    )


def test_a_rerun_leaves_what_was_issued(lake, copy):
    copy.put("events", events(LOGINS | {"stopped": ago(*range(70))}, through=DAY)).build("churn_alerts", day=DAY)
    assert copy.rows("SELECT days_since_login FROM engagement WHERE user_id = 'stopped'") == [(0,)]
    for query in (RISK, "FROM churn_alerts ORDER BY rank"):
        assert copy.rows(query) == lake.rows(query)


def test_the_next_night_fits_a_model_and_keeps_the_twin(lake, copy):
    day, stored = DAY + timedelta(days=1), "SELECT trained_on, md5(twin) FROM churn_model_store"
    copy.put("events", events({"newcomer": [day]}, through=day), append=True).build("churn_risk", day=day)
    assert copy.rows(stored) == [(day, lake.rows(stored)[0][1])]
    trial = "SELECT model, served, brier, calibration, trial_to FROM churn_models WHERE trained_on = ? ORDER BY model"
    assert copy.rows(trial, [day]) == lake.rows(trial, [DAY])


def test_the_next_week_tries_the_stored_model_and_keeps_one(copy):
    day = DAY + timedelta(days=7)
    copy.put("events", events(LOGINS, through=day)).build("churn_risk", day=day)
    briers = dict(copy.rows("SELECT model, brier FROM churn_models WHERE trained_on = ?", [day]))
    [(served,)] = copy.rows("SELECT model FROM churn_models WHERE trained_on = ? AND served", [day])
    assert briers[served] <= min(briers["incumbent"], briers["blend"])
    [stored] = copy.rows("SELECT trained_on FROM churn_model_store")
    assert [stored] == copy.rows("SELECT DISTINCT trained_on FROM churn_risk WHERE day = ?", [day])


def test_a_backfill_fills_the_gaps_with_few_models_and_scores_what_has_matured(lake, copy):
    first = DAY - timedelta(days=40)
    copy.put("events", events(LOGINS, through=DAY)).build("churn_alerts", "churn_scores", day=DAY, backfill_from=first)
    assert copy.rows("SELECT count(DISTINCT day), count(DISTINCT trained_on) FROM churn_risk") == [(41, 3)]
    for query in (RISK, "FROM churn_alerts ORDER BY rank"):
        assert copy.rows(query) == lake.rows(query)

    errors = []
    for user, probability in copy.rows("SELECT user_id, churn_probability FROM churn_risk WHERE day = ?", [first]):
        last = max(day for day in KNOWN[user] if day <= first)
        errors.append(probability - (not any(0 < (day - last).days <= K for day in KNOWN[user])))
    scores = copy.rows("SELECT day, brier FROM churn_scores ORDER BY day")
    assert scores[0] == (first, pytest.approx(np.mean(np.square(errors))))
    assert scores[-1][0] == DAY - timedelta(days=K)


@pytest.mark.parametrize(("probability", "drifted"), [(0.5, False), (0.2, True), (0.8, True)])
def test_forecasts_that_missed_give_a_warning(tmp_path, probability, drifted):
    day = DAY - timedelta(days=K)
    issued = {"day": day, "days_since_login": 0, "churn_after_days": K, "model": "blend", "trained_on": day}
    sandbox = Sandbox(tmp_path, checks=False).put("churn_models")
    sandbox.put("churn_risk", [{**issued, "user_id": str(n), "churn_probability": probability} for n in range(200)])
    sandbox.put("user_daily", [{"user_id": str(n), "day": DAY} for n in range(100)]).build("churn_scores", day=DAY)
    assert sandbox.rows("SELECT churn_rate, drifted FROM churn_scores") == [(0.5, drifted)]
    assert any("drifted" in note for note in sandbox.notes) == drifted


def test_the_churn_definition_can_come_from_the_gaps(copy):
    copy.configure(CONFIG.replace("[churn]", '[churn]\nsilent_days = "ecdf_exo"'))
    copy.put("events", events(LOGINS, through=DAY)).build("churn_risk", day=DAY)
    [(k,)] = copy.rows("SELECT days FROM churn_definitions WHERE segment = 'all' AND method = 'ecdf_exo'")
    assert k < K
    assert copy.rows("SELECT min(churn_after_days), max(days_since_login) FROM churn_risk") == [(k, k - 1)]


def test_evaluate_runs_the_protocol_and_the_backtest(copy):
    copy.put("events", events(LOGINS, through=DAY)).build("lifetime_evaluation", "churn_backtest", day=DAY)
    rounds = copy.rows("SELECT model, segment, ibs_path IS NULL FROM lifetime_evaluation WHERE n_rounds = 2")
    assert {("csf", "all", True), ("ltrc_cif", "north", False), ("ltrc_rrf", "south", False)} <= set(rounds)
    final = copy.rows("SELECT ibs_frozen, ibs_frozen_sksurv FROM lifetime_evaluation WHERE concordance IS NOT NULL")
    assert len(final) == 5
    np.testing.assert_allclose(*zip(*final, strict=True))
    assert copy.rows("SELECT count(*) FROM lifetime_features WHERE kept AND model = 'ltrc_cif'") == [(5,)]

    pooled = copy.rows("SELECT model, brier, warning_days FROM churn_backtest WHERE forecast_day IS NULL")
    brier, warning = ({row[0]: row[column] for row in pooled} for column in (1, 2))
    assert max(brier["served"], brier["boosting"], brier["sksurv_forest"]) < brier["recency"] < brier["flag_endo"]
    assert warning["alert_list"] > warning["recency"]
    with copy.connect() as db:
        assert "uses each user's future" in summary(db)
        assert f"{brier['served']:.4f}" in summary(db)
