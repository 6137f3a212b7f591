import math
import pickle
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from pulsepath.navigation import MarkovChain, MarkovMixture, compare_orders
from pulsepath.navigation.mixture import inherit_ids
from tests.navigation.planted import planted_mixture

few_sessions = st.lists(st.lists(st.sampled_from("abcde"), max_size=6), min_size=1, max_size=12).filter(any)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(few_sessions, st.booleans(), st.integers(1, 5))
def test_counts_equal_counting_by_hand(sessions, collapse, max_screens):
    chain = MarkovChain(collapse_repeats=collapse, max_screens=max_screens).fit(sessions)
    expected = Counter()
    for session in sessions:
        visits = [screen for screen, _ in groupby(session)] if collapse else session
        expected.update(pairwise(["(start)", *(s if s in chain.states_ else "(other)" for s in visits), "(exit)"]))
    assert {(chain.states_[i], chain.states_[j]): n for (i, j), n in np.ndenumerate(chain.counts_) if n} == expected
    # A chain fitted by counting reproduces the mean length exactly.
    assert chain.expected_steps_[0] == pytest.approx(expected.total() / len(sessions))


def test_pagerank_equals_power_iteration():
    chain = MarkovChain().fit([list("aaab"), list("abc"), list("ba"), list("ad")])
    assert chain.states_[1:5] == list("abcd")
    links = np.array([[0.4, 0.4, 0, 0.2], [0.5, 0, 0.5, 0], [0.25] * 4, [0.25] * 4])
    ranks = np.linalg.matrix_power(0.85 * links + 0.15 / 4, 200)[0]
    assert chain.pagerank_ == pytest.approx([0, *ranks, 0, 0])


def test_a_session_is_scored_by_the_product_of_its_steps():
    chain = MarkovChain().fit([["a", "b"], ["a"]], sample_weight=[1, 3])
    assert chain.score_samples([["a", "b"], ["b"]]) == pytest.approx([math.log(0.25), -math.inf])


@pytest.mark.parametrize("n_clusters", range(3, 9))
@pytest.mark.parametrize("options", [{}, {"algorithm": "soft", "criterion": "held_out"}], ids=str)
def test_planted_mixtures_are_recovered(n_clusters, options):
    sessions, truth = planted_mixture(n_clusters, 2000, seed=n_clusters, min_length=10)
    mixture = MarkovMixture(random_state=0, **options).fit(sessions)
    assert mixture.n_clusters_ == n_clusters
    assert adjusted_rand_score(truth, mixture.labels_) >= 0.95


@pytest.mark.parametrize("criterion", ["bic", "held_out"])
def test_one_chain_is_not_split(criterion):
    sessions, _ = planted_mixture(1, 3000, seed=1)
    assert MarkovMixture(criterion=criterion, random_state=0).fit(sessions).n_clusters_ == 1


@pytest.mark.parametrize("straying", [0, 0.02])
def test_chains_that_keep_to_their_own_screens_are_told_apart(straying):
    rng = np.random.default_rng(0)
    sessions, _ = planted_mixture(1, 1500, seed=8, n_screens=4, min_length=3, concentration=2)
    truth = np.repeat([0, 1, 2], [1000, 400, 100])
    apart = [
        [f"{rng.integers(3) if rng.random() < straying else k}/{screen}" for screen in session]
        for k, session in zip(truth, sessions.to_pylist(), strict=True)
    ]
    mixture = MarkovMixture(random_state=0).fit(apart)
    assert mixture.n_clusters_ == 3
    assert adjusted_rand_score(truth, mixture.labels_) >= 0.98


def test_a_search_on_a_sample_classifies_the_rest_and_new_sessions():
    sessions, truth = planted_mixture(5, 12_000, seed=2, min_length=10)
    mixture = MarkovMixture(5, sample_size=1000, random_state=0).fit(sessions[:10_000])
    assert adjusted_rand_score(truth, np.r_[mixture.labels_, mixture.predict(sessions[10_000:])]) >= 0.95


@pytest.mark.parametrize("algorithm", ["hard", "soft"])
def test_sessions_of_5000_events_do_not_underflow(algorithm):
    sessions, truth = planted_mixture(3, 60, seed=3, min_length=5000, concentration=1)
    mixture = MarkovMixture(algorithm=algorithm, random_state=0).fit(sessions)
    scores = mixture.score_samples(sessions)
    assert np.isfinite(scores).all() and scores.max() < -5000
    assert mixture.predict_proba(sessions).sum(axis=1) == pytest.approx(1)
    assert adjusted_rand_score(truth, mixture.labels_) == 1


def test_hard_em_ends_where_refitting_changes_no_assignment(shared):
    lines = (shared / "data/msnbc323/sequences.txt").read_text().splitlines()
    sessions = [[int(page) for page in line.split()] for line in lines]
    mixture = MarkovMixture(4, smoothing=1e-9, random_state=0).fit(sessions)
    members = [[s for s, label in zip(sessions, mixture.labels_, strict=True) if label == k] for k in range(4)]
    scores = [MarkovChain().fit(own).score_samples(sessions) for own in members]
    assert (np.argmax(scores, axis=0) == mixture.labels_).all()


def test_weights_equal_repetition_and_order_does_not_matter():
    sessions = planted_mixture(3, 300, seed=4)[0].to_pylist()
    weights = np.random.default_rng(0).integers(1, 4, len(sessions))
    repeated = [session for session, n in zip(sessions, weights, strict=True) for _ in range(n)]
    weighted = MarkovMixture(random_state=0).fit(sessions, sample_weight=weights)
    assert (
        np.repeat(weighted.labels_, weights)[::-1] == MarkovMixture(random_state=0).fit_predict(repeated[::-1])
    ).all()


def test_a_warm_start_keeps_the_clusters_when_their_sizes_change():
    sessions, truth = planted_mixture(3, 1000, seed=5, min_length=10)
    mixture = MarkovMixture(warm_start=True, random_state=0).fit(sessions)
    before = mixture.labels_
    mixture.fit(sessions, sample_weight=10.0**truth)
    assert mixture.weights_.argmax() == 2
    assert (mixture.labels_ == before).mean() > 0.99


def test_ids_pass_to_the_cluster_with_most_overlap():
    assert inherit_ids(3, np.array([0, 0, 1, 1, 1, 2]), np.array([7, 7, 4, 4, 7, 4]), 9).tolist() == [7, 4, 9]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    few_sessions,
    st.sampled_from(["auto", 1, 4]),
    st.sampled_from(["hard", "soft"]),
    st.sampled_from(["bic", "held_out"]),
)
def test_tiny_inputs_get_no_empty_cluster(sessions, n_clusters, algorithm, criterion):
    mixture = MarkovMixture(n_clusters, algorithm=algorithm, criterion=criterion, random_state=0).fit(sessions)
    assert set(mixture.labels_) == set(range(mixture.n_clusters_))
    assert (mixture.predict(sessions) == mixture.labels_).all()
    assert np.isfinite(mixture.score_samples([["never seen"], []])).all()


def test_scikit_learn_can_clone_tune_and_pickle_it():
    sessions = planted_mixture(3, 400, seed=6)[0].to_pylist()
    best = GridSearchCV(MarkovMixture(random_state=0), {"n_clusters": [1, 3]}, cv=2).fit(sessions).best_estimator_
    assert best.n_clusters == 3
    assert (pickle.loads(pickle.dumps(best)).predict(sessions) == best.labels_).all()
    with pytest.raises(NotFittedError):
        clone(best).predict(sessions)


def test_rows_of_an_array_are_sessions():
    assert MarkovChain().fit(np.array([[3, 1], [3, 3]])).states_ == ["(start)", 3, 1, "(other)", "(exit)"]


@pytest.mark.parametrize("sessions", [[], [[]], ["ab"], [["a", None]], [["a"], None], [["a", 1]], [[1.0, math.nan]]])
def test_what_is_not_sessions_is_refused(sessions):
    with pytest.raises(ValueError, match="session"):
        MarkovMixture().fit(sessions)


def test_second_order_gains_only_where_there_is_memory():
    rng = np.random.default_rng(0)
    forgetful = planted_mixture(1, 2000, seed=7)[0]
    there_and_back = [[tab, "home", tab] for tab in rng.choice(list("abcd"), 2000)]
    _, first, second = compare_orders(forgetful)
    assert first.gain > 0.1 and abs(second.gain) < 0.005
    # Two bits to pick a tab; first order pays them twice, and one more bit at each tab.
    _, first, second = compare_orders(there_and_back)
    assert (first.bits_per_step, second.bits_per_step) == pytest.approx((6 / 4, 2 / 4), abs=0.01)


def test_a_habit_of_one_user_does_not_count_as_memory():
    habits = np.random.default_rng(0).integers(30, size=(40, 6))
    sessions, users = np.repeat(habits, 10, axis=0), np.repeat(np.arange(40), 10)
    assert compare_orders(sessions)[2].gain > 0.5
    assert compare_orders(sessions, users)[2].gain < 0.05
