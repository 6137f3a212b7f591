from collections import Counter
from itertools import pairwise
from uuid import UUID

import numpy as np
import pytest
from scipy.stats import binomtest, chi2_contingency

from tests.navigation.lakes import day, lake_of, segment_rows, session_rows

STEPS = "SELECT from_screen, to_screen, n FROM transitions WHERE segment = ?"


def steps(lake, segment="all"):
    return {(source, target): n for source, target, n in lake.rows(STEPS, [segment])}


def by_hand(paths):
    return Counter(step for path in paths for step in pairwise(["(start)", *path, "(exit)"]))


PATHS = [["a", "a", "b"], ["a"], ["b", "a"], []]


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    segments = segment_rows(lambda user: "north" if user < 2 else "south")
    return lake_of(tmp_path_factory.mktemp("lake"), session_rows(PATHS), segments=segments, tables=["screens"])


def test_each_segment_has_its_chain(lake):
    assert steps(lake) == by_hand(PATHS)
    assert steps(lake, "north") == by_hand(PATHS[:2])
    assert steps(lake, "south") == by_hand(PATHS[2:])


def test_intervals_are_wilsons(lake):
    for n, n_from, *interval in lake.rows("SELECT n, n_from, probability_low, probability_high FROM transitions"):
        assert interval == pytest.approx(binomtest(n, n_from).proportion_ci(method="wilson"), abs=1e-6)


def test_figures_per_screen(lake):
    columns = "views, entries, exits, total_seconds, mean_seconds, expected_steps"
    a, b = lake.rows(f"SELECT {columns} FROM screens WHERE segment = 'all' ORDER BY screen")
    # From a = 1 + a/4 + b/4 and b = 1 + a/2.
    assert a == pytest.approx((4, 2, 2, 20, 10, 2))
    assert b == pytest.approx((2, 1, 1, 10, 10, 2))


def test_a_profile_is_the_share_of_a_users_sessions_in_each_cluster(tmp_path):
    paths = [list("abababab") if i % 4 else list("aaabbbaaa") for i in range(120)]
    lake = lake_of(tmp_path, session_rows(paths, n_users=2))
    assert lake.rows("FROM user_session_types ORDER BY ALL") == [
        ("user-0", 1, 30, 0.5),
        ("user-0", 2, 30, 0.5),
        ("user-1", 1, 60, 1.0),
    ]
    assert lake.rows("SELECT label, n_sessions, mean_screens, typical_paths FROM clusters ORDER BY cluster_id") == [
        ("b", 90, 8, [" → ".join("abababab")]),
        ("a", 30, 9, [" → ".join("aaabbbaaa")]),
    ]
    assert lake.rows("SELECT DISTINCT segment FROM transitions") == [("all",)]


def test_real_screens_never_merge_with_the_special_ones(tmp_path):
    real = ["(start)", "(exit)", "(other)", "\\(exit)", "exit", "it's <b>"]
    shown = ["\\(start)", "\\(exit)", "\\(other)", "\\\\(exit)", "exit", "it's <b>"]
    lake = lake_of(tmp_path, session_rows([real, real, ["rare"]]), "[navigation]\nmax_screens = 6")
    assert steps(lake) == by_hand([shown, shown, ["(other)"]])
    assert sorted(path for (path,) in lake.rows("SELECT path FROM cluster_paths")) == [["(other)"], shown]


def test_thousands_of_screens_are_pooled_and_the_run_says_so(tmp_path):
    lake = lake_of(
        tmp_path, session_rows([["home", f"item_{i}", f"photo_{i}"] for i in range(5000)]), tables=["screens"]
    )
    assert lake.rows("SELECT count(*), sum(views) FROM screens") == [(201, 15_000)]
    assert any("pooled as (other): 65.3% of views" in note for note in lake.notes)


def test_collapsing_keeps_time_and_steps_between_pooled_screens(tmp_path):
    paths = [["a", "a", "a", "x", "y"], ["a"]]
    lake = lake_of(tmp_path, session_rows(paths), "[navigation]\ncollapse_repeats = true\nmax_screens = 1")
    assert steps(lake) == by_hand([["a", "(other)", "(other)"], ["a"]])
    assert lake.rows("SELECT views, total_seconds FROM screens WHERE screen = 'a'") == [(2, 30)]
    assert lake.rows("SELECT path FROM cluster_paths ORDER BY path") == [(["a"],), (["a", "(other)", "(other)"],)]


@pytest.mark.parametrize(("today", "expected"), [(50, [["b"], ["c"]]), (200, [])])
def test_a_window_limits_the_chains_but_every_session_has_a_cluster(tmp_path, today, expected):
    sessions = session_rows([["a"], ["b"], ["c"]], days=[10, 11, 50])
    lake = lake_of(tmp_path, sessions, "[navigation]\nwindow_days = 40", through=day(today))
    assert steps(lake) == by_hand(expected)
    assert lake.rows("SELECT count(*) FROM session_clusters") == [(3,)]
    assert lake.rows("SELECT count(*) FROM user_session_types") == [(len(expected),)]


def test_a_log_with_no_screens_is_skipped_with_a_note(tmp_path):
    lake = lake_of(tmp_path, session_rows([[], []]))
    assert steps(lake) == {}
    assert lake.notes == ["no event has a screen, so there are no chains or types of session"]


def test_a_broken_release_tops_the_changes(tmp_path):
    rng = np.random.default_rng(0)
    days = rng.integers(21, size=3000)
    paths = [["home", str(tab)] for tab in rng.choice(["cart", "news", "help"], 3000)]
    paths = [
        [*p, "pay"] if p[1] == "cart" and d < 14 and i % 2 else p
        for i, (p, d) in enumerate(zip(paths, days, strict=True))
    ]
    lake = lake_of(
        tmp_path, session_rows(paths, days, 3000), "", segment_rows(n_users=3000), None, True, ["transition_changes"]
    )

    columns = "to_screen, from_screen, period_start, previous_n, n, z"
    exits, pays = lake.rows(f"SELECT {columns} FROM transition_changes WHERE is_significant ORDER BY to_screen")
    assert (exits[:3], pays[:3]) == (("(exit)", "cart", day(14)), ("pay", "cart", day(14)))
    assert pays[3:5] == (sum("pay" in p and d >= 7 for p, d in zip(paths, days, strict=True)), 0)
    # One step each, so the users' shares are 0 or 1, and the G statistic is scaled by their spread alone.
    g = chi2_contingency([exits[3:5], pays[3:5]], correction=False, lambda_="log-likelihood").statistic
    before, total = exits[3] + pays[3], sum(exits[3:5] + pays[3:5])
    spread = (pays[3] * exits[3] / before / (pays[3] / total * (1 - pays[3] / total)) + 4) / (total + 2)
    assert (exits[5], pays[5]) == pytest.approx(((g / spread) ** 0.5, -((g / spread) ** 0.5)))


def test_one_busy_user_makes_no_change_significant(tmp_path):
    usual = session_rows([["home", "news" if i // 40 % 2 else "help"] for i in range(560)], np.arange(560) // 40)
    busy = {**usual[-1], "session_id": str(UUID(int=999)), "screens": ["home", "shop"] * 400}
    lake = lake_of(tmp_path, [*usual, busy], tables=["transition_changes"])
    to_shop = "SELECT n, users FROM transition_changes WHERE to_screen = 'shop'"
    assert lake.rows(to_shop) == [(400, 40)]
    assert lake.rows("FROM transition_changes WHERE is_significant AND to_screen = 'shop'") == []
