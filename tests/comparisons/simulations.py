"""Synthetic experiments, many at once, read every night."""

import numpy as np

from pulsepath.comparisons import compare
from pulsepath.comparisons.randomised import planned_size

METRICS = {
    "retention of 30%": lambda rng, shape: (rng.random(shape) < 0.3).astype(float),
    "conversion of 2%": lambda rng, shape: (rng.random(shape) < 0.02).astype(float),
    "normal": lambda rng, shape: rng.normal(size=shape),
    "log-normal, sigma 2": lambda rng, shape: rng.lognormal(0, 2, shape),
    "Pareto, index 1.5": lambda rng, shape: rng.pareto(1.5, shape),
}


def nightly_looks(outcome, treated, before=None, nights=90):
    """The comparison on each night, as users enter at an even pace."""
    per_night = outcome.shape[-1] // nights
    for users in range(per_night, per_night * nights + 1, per_night):
        yield compare(
            outcome[:, :users],
            treated[:, :users],
            before=None if before is None else before[:, :users],
            planned_users=planned_size(np.arange(users) // per_night),
        )


def false_verdicts(metric, per_night, share=0.5, tests=1000, adjust=False, seed=0):
    """The shares of A/A tests that ever say better or worse, and whose fixed-sample interval ever leaves out 0."""
    rng, shape = np.random.default_rng(seed), (tests, 90 * per_night)
    outcome = METRICS[metric](rng, shape)
    before = outcome * rng.random(shape) + METRICS[metric](rng, shape) if adjust else None
    ever = np.zeros((2, tests), bool)
    for look in nightly_looks(outcome, rng.random(shape) < share, before):
        ever |= [np.isin(look.verdict, ["better", "worse"]), (look.p_value < 0.05) & ~np.isnan(look.lower)]
    return tuple(ever.mean(axis=1))
