import numpy as np
import pandas as pd
import pytest

from pulsepath.survival import ConditionalSurvivalForest, LTRCConditionalForest, LTRCRelativeRiskForest, survival_target


@pytest.fixture(params=[ConditionalSurvivalForest, LTRCConditionalForest, LTRCRelativeRiskForest])
def Forest(request):
    return request.param


@pytest.fixture(scope="session")
def reference(shared):
    """Reads a table of values computed in R."""
    return lambda name: pd.read_csv(shared / "reference" / "survival" / f"{name}.csv")


@pytest.fixture(scope="session")
def simulate():
    """Exponential lifetimes whose log hazard is X[:, 0] - X[:, 1] / 2 - log 20; the other features are noise."""

    def draw(n_rows, seed=0, *, whole_days=True, delayed=False, n_features=5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows, n_features)).round(1)
        lifetime, follow_up = rng.exponential(20 * np.exp(X[:, 1] / 2 - X[:, 0])), rng.uniform(1, 60, n_rows)
        if whole_days:
            lifetime, follow_up = np.ceil(lifetime), np.ceil(follow_up)
        entry = rng.integers(0, 15, n_rows) * (rng.random(n_rows) < 0.7) * delayed
        return X, survival_target(lifetime <= follow_up, entry + np.minimum(lifetime, follow_up)), entry

    return draw
