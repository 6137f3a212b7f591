import numpy as np
import pytest
from scipy.stats import ttest_ind

from pulsepath.config import Config
from pulsepath.config.comparisons import Experiment, check_experiments
from tests.sandbox import Sandbox
from tests.sessions.histories import day

RNG = np.random.default_rng(1)
START, LAST = 20, 70
LOGINS = {
    f"u{number}": [int(n) for n in np.flatnonzero(RNG.random(LAST + 1) < RNG.choice([0.04, 0.5])) if n >= number % 60]
    for number in range(300)
}
ARMS = {user: ("old", "new")[RNG.integers(2)] for user in LOGINS}
ENTRIES = {user: min(n for n in days if n >= START) for user, days in LOGINS.items() if max(days, default=0) >= START}
DOWN = 45
CONFIG = f"""
churn.silent_days = 10
engagement.funnels.study.steps = [{{ screen = "a" }}, {{ screen = "b" }}]
[experiments]
test = {{ attribute = "arm", control = "old", start = {day(START)}, metrics = [
    "retention_1d", "actions", "login_days_14d", "study", "churn", "met_minutes"] }}
lopsided = {{ attribute = "arm", control = "old", split = {{ old = 80, new = 20 }} }}
misspelt = {{ attribute = "arm", control = "Old" }}
policy = {{ attribute = "goal_policy", control = "rules", metrics = ["goals_met_14d"] }}
"""


def is_churned(days, entry):
    return any(not set(range(n + 1, n + 11)) & set(days) for n in days if entry <= n < entry + 7)


# For each metric, the days after entry that it rests on, and its value from a user's login days and entry.
OUTCOMES = {
    "retention_1d": ([1], lambda days, entry: entry + 1 in days),
    "actions": (range(7), lambda days, entry: sum(1 + n % 2 for n in days if entry <= n < entry + 7)),
    "login_days_14d": (range(14), lambda days, entry: sum(entry <= n < entry + 14 for n in days)),
    "study": (range(7), lambda days, entry: any(n % 2 for n in days if entry <= n < entry + 7)),
    "churn": (range(17), is_churned),
    "met_minutes": (range(7), lambda days, entry: sum(n for n in days if entry <= n < entry + 7)),
}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    visits = [(user, n) for user, days in LOGINS.items() for n in days]
    events = [
        {"user_id": user, "day": day(n), "ts": f"{day(n)} 10:0{minute}", "screen": "ab"[minute], "tiebreak": 0}
        for user, n in visits
        for minute in range(1 + n % 2)
    ]
    statements = [
        {"user_id": user, "attribute": "arm", "value": arm, "valid_from": day(-9999)} for user, arm in ARMS.items()
    ]
    switcher = next(user for user, days in LOGINS.items() if ARMS[user] == "old" and len(days) > 25)
    statements.append({"user_id": switcher, "attribute": "arm", "value": "new", "valid_from": day(50)})
    goals = [
        {
            "user_id": user,
            "week_start": day(n),
            "issued_on": day(n - 1),
            "assigned_policy": arm,
            "goal_met_minutes": 120,
        }
        for user, arm in (("a", "rules"), ("b", "network"))
        for n in (7, 14, 21)
    ]
    exercise = [{"user_id": user, "day": day(n), "met_minutes": n} for user, n in visits]
    exercise += [
        {"user_id": user, "day": day(n), "met_minutes": 30 * (n < stops)}
        for user, stops in (("a", 14), ("b", 21))
        for n in range(28)
    ]
    outage = {"kind": "events", "first_day": day(DOWN), "last_day": day(DOWN), "reason": "declared", "is_down": True}
    lake = Sandbox(tmp_path_factory.mktemp("lake"), CONFIG)
    lake.put("events", events).put("user_statements", statements).put("activity_daily", exercise).put("goals", goals)
    return lake.put("feed_outages", [outage]).put("unobserved_spells").build("experiment_results", day=day(LAST))


@pytest.mark.parametrize("metric", OUTCOMES)
def test_each_metric_counts_those_whose_time_is_up_and_was_observed(lake, metric):
    covered, value = OUTCOMES[metric]
    known = [user for user, entry in ENTRIES.items() if entry + covered[-1] <= LAST and covered != [DOWN - entry]]
    new, old = ([value(LOGINS[u], ENTRIES[u]) for u in known if ARMS[u] == arm] for arm in ("new", "old"))
    query = "SELECT n_users, control_users, mean, control_mean FROM experiment_results WHERE experiment = 'test'"
    assert lake.rows(f"{query} AND metric = ?", [metric]) == [
        pytest.approx((len(new), len(old), np.mean(new), np.mean(old)))
    ]


def test_logins_before_entry_narrow_the_interval(lake):
    known = [user for user, entry in ENTRIES.items() if entry + 13 <= LAST]
    value = OUTCOMES["login_days_14d"][1]
    plain = ttest_ind(*([value(LOGINS[u], ENTRIES[u]) for u in known if ARMS[u] == arm] for arm in ("new", "old")))
    [(width, verdict)] = lake.rows(
        "SELECT fixed_upper - fixed_lower, verdict FROM experiment_results WHERE metric = 'login_days_14d'"
    )
    assert width < 0.95 * np.ptp(plain.confidence_interval())
    assert verdict == "no clear difference"


def test_goal_policies_are_compared_from_each_users_first_goal(lake):
    assert lake.rows("SELECT arm, mean, control_mean FROM experiment_results WHERE experiment = 'policy'") == [
        ("network", 1, 0.5)
    ]


def test_problems_are_reported(lake):
    assert lake.rows("SELECT DISTINCT verdict FROM experiment_results WHERE experiment = 'lopsided'") == [("invalid",)]
    assert lake.rows("SELECT arm, mixed_users FROM experiment_arms WHERE experiment = 'test' ORDER BY arm") == [
        ("new", 0),
        ("old", 1),
    ]
    notes = "\n".join(lake.notes)
    assert "experiment test: 1 user(s) were seen in two arms" in notes
    assert "experiment misspelt: no one is in the control, `Old`" in notes


def test_an_unknown_metric_is_refused_with_the_known_ones():
    config, experiment = Config(), Experiment(attribute="a", control=0, metrics=["retention"])
    with pytest.raises(ValueError, match="`retention`, which is not one of: retention_7d, login_days"):
        check_experiments({"x": experiment}, config.metrics, config.engagement)


def test_cookie_cats(tmp_path, shared):
    """Players install over two weeks, and come back only on days 1 and 7."""
    events = f"""
        SELECT userid::VARCHAR AS user_id, DATE '2024-01-01' + (userid % 14 + nth)::INTEGER AS day,
            day + TIME '12:00' AS ts, 0 AS tiebreak, MAP {{'arm': version}} AS attributes
        FROM '{shared}/data/experiments/cookie_cats.csv.gz', unnest([0, 1, 7]) AS days (nth)
        WHERE nth = 0 OR (nth = 1 AND retention_1) OR (nth = 7 AND retention_7)"""
    config = 'experiments.gate = { attribute = "arm", control = "gate_30", metrics = ["retention_1d", "retention_7d"] }'
    lake = Sandbox(tmp_path, config, checks=False).put("events", events).build("experiment_results", day=day(20))
    columns = "control_users, n_users, control_mean, mean, fixed_lower, fixed_upper, p_value, verdict"
    results = lake.rows(f"SELECT {columns} FROM experiment_results ORDER BY metric")
    published = [(20_034, 20_119, 0.074, "no clear difference"), (8502, 8279, 0.0016, "worse")]
    for found, (control, treated, p_value, verdict) in zip(results, published, strict=True):
        welch = ttest_ind(1.0 * (np.arange(45_489) < treated), 1.0 * (np.arange(44_700) < control), equal_var=False)
        assert found[:6] == pytest.approx(
            (44_700, 45_489, control / 44_700, treated / 45_489, *welch.confidence_interval())
        )
        assert found[6:] == (pytest.approx(p_value, rel=0.04), verdict)
    assert lake.rows("SELECT DISTINCT round(split_p_value, 3) FROM experiment_arms") == [(0.009,)]
