"""From night to night, on a history several times the size of the sample."""

from functools import partial

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from pulsepath.lake.manifest import latest
from tests.navigation import lakes
from tests.navigation.lakes import day, segment_rows, session_rows
from tests.navigation.planted import planted_mixture

TABLES = ("screens", "transition_changes")
lake_of = partial(lakes.lake_of, tables=TABLES)
CONFIG = "[navigation.clusters]\nsample_size = 800"
PATHS, TRUTH = planted_mixture(3, 4000, seed=3, min_length=10)
DAYS = np.arange(4000) // 20
SESSIONS = session_rows(PATHS.to_pylist(), DAYS)
SEGMENTS = segment_rows(lambda user: "ab"[user % 2])


def between(first, last):
    return [row for row in SESSIONS if day(first) <= row["day"] <= day(last)]


def night(lake, number, sessions):
    lake.put("sessions", sessions, append=True).build(*TABLES, day=day(number))


def labels(lake):
    return dict(lake.rows("SELECT session_id::VARCHAR, cluster_id FROM session_clusters"))


def exact_tables(lake):
    return [lake.rows(f"FROM {table} ORDER BY ALL") for table in ("transitions", "screens", "transition_changes")]


@pytest.mark.parametrize("window", ["", "[navigation]\nwindow_days = 45\n"], ids=["all history", "window"])
def test_nights_equal_a_rebuild_with_another_shard_count(tmp_path, window):
    late = between(40, 40)[:5]
    lake = lake_of(tmp_path / "nightly", [s for s in between(0, 193) if s not in late], window + CONFIG, SEGMENTS)
    night(lake, 194, between(194, 194) + late)
    night(lake, 197, between(195, 197))  # June's days are now added up into one month
    rebuilt = lake_of(tmp_path / "rebuilt", between(0, 197), f"shards = 3\n{window}{CONFIG}", SEGMENTS)
    assert exact_tables(lake) == exact_tables(rebuilt)
    assert labels(lake).keys() == labels(rebuilt).keys()
    counts = "SELECT day, sum(n) FROM navigation_counts GROUP BY day ORDER BY day"
    assert lake.rows(counts) == rebuilt.rows(counts)


def test_an_ordinary_night_classifies_new_sessions_and_leaves_old_ones(tmp_path):
    lake = lake_of(tmp_path, between(0, 197), CONFIG, SEGMENTS)
    before = labels(lake)
    old = latest(lake.store).tables["session_clusters"].files[0]
    night(lake, 199, between(198, 199))
    after = labels(lake)
    assert old in latest(lake.store).tables["session_clusters"].files
    assert before.items() <= after.items()
    assert adjusted_rand_score(TRUTH, [after[row["session_id"]] for row in SESSIONS]) >= 0.95
    assert lake.rows("SELECT count(*) <= 800, max(day) FROM navigation_sample") == [(True, day(199))]


def test_ids_survive_a_search_that_finds_a_new_and_larger_type(tmp_path):
    lake = lake_of(tmp_path, between(0, 59), CONFIG)
    before = labels(lake)
    feature = [{**row, "screens": [f"screen_{i}" for i in range(12)], "screen_seconds": []} for row in between(60, 120)]
    night(lake, 120, feature)
    after = labels(lake)
    assert np.mean([after[session] == cluster for session, cluster in before.items()]) > 0.98
    assert {after[row["session_id"]] for row in feature} == {4}


def test_an_account_found_to_be_automated_leaves_the_chains_and_the_sample(tmp_path):
    lake = lake_of(tmp_path / "nightly", between(0, 99), CONFIG, SEGMENTS)
    lake.put("automated_users", [{"user_id": "user-7", "first_day": day(0)}])
    night(lake, 100, between(100, 100))
    people = lake_of(tmp_path / "rebuilt", [s for s in between(0, 100) if s["user_id"] != "user-7"], CONFIG, SEGMENTS)
    assert exact_tables(lake) == exact_tables(people)
    sample = "SELECT draw FROM navigation_sample ORDER BY draw"
    assert lake.rows(sample) == people.rows(sample)
