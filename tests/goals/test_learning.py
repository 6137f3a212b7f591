from dataclasses import replace

import numpy as np
import pytest

from pulsepath.goals import states
from pulsepath.goals.history import Evidence, observe
from pulsepath.goals.learning import expected_counts, learn
from pulsepath.goals.network import Network
from pulsepath.goals.priors import prior_tables
from pulsepath.goals.tables import Tables, normalised
from tests.goals.histories import SETTINGS, history, random_people, shaken_tables


def simulate(tables, profile, weeks, rng):
    """People who follow the tables, each with a fixed profile and goals at random."""

    def draw(rows):
        chances = np.broadcast_to(rows, (len(profile), rows.shape[-1]))
        return (rng.random((len(profile), 1)) > chances.cumsum(axis=1)).sum(axis=1)

    goals = rng.integers(5, size=(weeks, len(profile)))
    capacity, confidence = draw(tables.first_capacity[goals[0]]), draw(tables.first_self_efficacy)
    gone, seen = np.zeros(len(profile), bool), []
    for goal in goals:
        external = draw(tables.external)
        outcome = draw(tables.outcome[profile, 1, external, states.HEADROOM_OF[goal, capacity], confidence])
        outcome = np.where(gone, draw(tables.outcome_after_quitting), outcome)
        move = draw(tables.growth[profile, states.EFFORT_OF[states.LEVEL_OF[goal, outcome], capacity]]) - 1
        capacity = (capacity + move).clip(0, len(states.CAPACITIES) - 1)
        confidence = draw(tables.confidence[profile, 1, external, outcome, confidence])
        answer = np.where(gone, states.UNANSWERED, draw(tables.report[confidence]))
        gone |= draw(tables.quitting[profile, 1, external, outcome, confidence]) == 1
        seen.append((profile, goal, external, outcome, 0 * outcome, answer))
    return Evidence(*np.transpose(seen, (1, 2, 0)), length=np.full(len(profile), weeks), first_goal=goals[0])


def counts_and_log_likelihood(tables, evidence):
    return expected_counts(Network(tables), evidence, list(evidence.weeks()))


@pytest.mark.parametrize("name", sorted(set(Tables._fields) - {"external"}))
def test_expected_counts_are_the_slope_of_the_log_likelihood(name):
    rng = np.random.default_rng(0)
    fading = [(240, 100, 2), (240, 0, None), (240, None, None), (240, None, None)]
    evidence, _ = observe(history(*random_people(rng, 60, most_weeks=6), fading), SETTINGS)
    tables = shaken_tables(rng, 0.5)
    table, direction = getattr(tables, name), rng.normal(size=getattr(tables, name).shape)
    up, down = (normalised(table * np.exp(nudge * direction)) for nudge in (1e-5, -1e-5))
    above, below = (counts_and_log_likelihood(tables._replace(**{name: t}), evidence)[1] for t in (up, down))

    counts, _ = counts_and_log_likelihood(tables, evidence)
    used = table > 0
    assert getattr(counts, name)[used] @ np.log(up[used] / down[used]) == pytest.approx(above - below, rel=1e-5)


def planted_tables():
    """Far from the priors in every table, and with a `static` profile that quits and loses heart more."""
    prior = prior_tables()
    gloomy = np.array([1, 0, 0, 0, 0]).reshape(-1, 1, 1, 1, 1, 1)
    return prior._replace(
        first_self_efficacy=np.array([0.4, 0.3, 0.2, 0.1]),
        external=np.array([0.75, 0.25]),
        outcome=normalised(prior.outcome * [0.2, 1, 2, 1, 3, 1, 0.2, 3]),
        growth=normalised(prior.growth * [1, 1, 2.5]),
        confidence=normalised(prior.confidence * (1 + 2 * gloomy * np.eye(4, k=-1) + 1.5 * np.eye(4, k=1))),
        quitting=normalised(prior.quitting * (1 + (2.5 * gloomy - 0.6) * [0, 1])),
        report=normalised(prior.report**1.5 * [1, 1, 1, 1, 1, 1, 0.3]),
        outcome_after_quitting=np.array([0.2, 0, 0, 0, 0, 0, 0, 0.8]),
    )


def test_em_recovers_planted_tables():
    planted, rng = planted_tables(), np.random.default_rng(1)
    evidence = simulate(planted, rng.choice([0, 3], 6000), weeks=12, rng=rng)
    learned = learn(evidence, prior_tables(), max_rounds=20, tolerance=0)
    counts, log_likelihood = counts_and_log_likelihood(planted, evidence)

    def error(tables, name):
        """Total variation from the planted rows, weighted by how often each is used."""
        distance = np.abs(getattr(tables, name) - getattr(planted, name)).sum(axis=-1) / 2
        return np.average(distance, weights=getattr(counts, name).sum(axis=-1))

    for name in sorted(set(Tables._fields) - {"first_capacity"}):
        # Capacity is never seen, so faster growth and a lower start look much alike.
        assert error(learned, name) < min(0.08 if name == "growth" else 0.05, 0.6 * error(prior_tables(), name)), name
    assert counts_and_log_likelihood(learned, evidence)[1] == pytest.approx(log_likelihood, rel=1e-3)
    static, capable = learned.quitting[[0, 3], 1, 0, states.Outcome.SHORT, :, 1].mean(axis=-1)
    assert static > 2 * capable


def test_partly_observed_weeks_do_not_teach_the_network_that_people_fail():
    rng = np.random.default_rng(3)
    truth = simulate(prior_tables(), np.zeros(600, int), weeks=8, rng=rng)
    hidden = (rng.random(truth.outcome.shape) < 0.3) & (truth.outcome != states.Outcome.NO_DATA)
    seen = replace(truth, outcome=np.where(hidden, states.Outcome.NOTHING, truth.outcome))

    def chance_to_meet(evidence):
        return learn(evidence, prior_tables(), max_rounds=3).outcome[0, 1, 0, -1][:, states.IS_MET].sum(axis=-1).mean()

    assert chance_to_meet(replace(seen, partial=hidden.astype(int))) == pytest.approx(chance_to_meet(truth), abs=0.03)
    assert chance_to_meet(seen) < chance_to_meet(truth) - 0.1


def test_a_thin_profile_follows_the_pooled_tables_and_unseen_rows_keep_their_priors():
    planted, rng = planted_tables(), np.random.default_rng(2)
    learned = learn(simulate(planted, np.repeat([0, 3], [600, 2]), weeks=8, rng=rng), prior_tables(), max_rounds=3)
    pooled = learned.outcome[states.NO_PROFILE]
    assert np.abs(pooled - prior_tables().outcome[0]).max() > 0.1
    assert learned.outcome[3] == pytest.approx(pooled, abs=0.005)
    assert pooled[0] == pytest.approx(prior_tables().outcome[0, 0])  # weeks without a goal


def test_with_nothing_to_learn_from_the_tables_are_the_priors():
    learned = learn(observe(history([], []), SETTINGS)[0], prior_tables())
    assert all(map(np.array_equal, learned, prior_tables(), strict=True))
