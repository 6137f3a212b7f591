"""The paper's own log. The expected figures are the paper's."""

import pytest

from tests.navigation.lakes import start2cycle
from tests.sandbox import Sandbox

PUBLISHED = {
    ("coach", "competition"): 0.23,
    ("coach", "team"): 0.20,
    ("coach", "track"): 0.20,
    ("coach", "personal"): 0.09,
    ("competition", "coach"): 0.31,
    ("route", "coach"): 0.13,
    ("track", "(exit)"): 0.29,
    ("badges", "(exit)"): 0.32,
    ("badges", "coach"): 0.24,
}
STARTS = """
    SELECT n_from, n FROM transitions WHERE segment = 'all' AND from_screen = '(start)' AND to_screen = 'coach'"""


@pytest.fixture(scope="module")
def lake(tmp_path_factory, shared):
    return start2cycle(tmp_path_factory.mktemp("start2cycle"), shared, checks=True)


def test_the_published_probabilities_hold(lake):
    assert lake.rows(STARTS) == [(793, 603)]
    found = {(a, b): p for a, b, p in lake.rows("SELECT from_screen, to_screen, probability FROM transitions")}
    assert {step: found[step] for step in PUBLISHED} == pytest.approx(PUBLISHED, abs=0.01)


def test_leaderboard_and_tracking_sessions_have_their_own_clusters(lake):
    clusters = lake.rows("SELECT label, typical_paths[1] FROM clusters")
    assert len(clusters) == 8
    labels = [set(label.split(", ")) - {"coach"} for label, _ in clusters]
    assert any(label and label <= {"competition", "team"} for label in labels)
    assert {"route", "routes"} in labels
    assert any(label.startswith("track") and path == "coach → track" for label, path in clusters)


def test_the_authors_sessions_read_with_their_ids(tmp_path, shared):
    source = f"""
        [[sources]]
        kind = "events"
        path = "{shared}/data/start2cycle/start2cycle.csv"
        columns = {{ user_id = "session_id", session_id = "session_id", screen = "from" }}"""
    assert Sandbox(tmp_path, source, checks=False).build("transitions", day="2017-10-31").rows(STARTS) == [(824, 634)]
