"""Each person's gain from contact, learned from randomised contacts. Tables in, numbers out.

One logistic regression gives the chance of a return with contact and without. Contact may act on every feature, on
each trait (such as a plan), on pairs of traits, and on a trait together with behaviour. Each such family of terms is
shrunk as far as the data warrants, so that traits which make no difference add next to no noise.
"""

from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from pulsepath.churn.logistic import Scale, ridge_logistic
from pulsepath.survival import storage

_MOST_TRAITS, _MOST_PAIRED, _RAREST_TRAIT = 32, 12, 0.02
_DIRECTIONS = 5  # of behaviour, by which a trait's effect may vary
# Prior standard deviations, in log odds.
_BASELINE, _CONTACT, _BY_TRAIT, _BY_PAIR, _BY_BEHAVIOUR = 0.3, 1.0, 0.3, 0.1, 0.04
_PRIOR_TERMS = 2  # how many terms' worth of evidence those are
_TUNING_ROUNDS = 20


class Traits(NamedTuple):
    """Yes-or-no facts: a factor's having a level, or a quantity's being over a cut."""

    sources: np.ndarray
    levels: np.ndarray
    cuts: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, features: pd.DataFrame, quantities: list[str]) -> Self:
        found = [
            (name, "", cut, (features[name] > cut).mean())
            for name in quantities
            for cut in features[name].quantile([0.25, 0.5, 0.75]).unique()
        ]
        for name, column in features.select_dtypes(exclude="number").items():
            found += [(name, level, np.nan, share) for level, share in column.value_counts(normalize=True).items()]
        table = pd.DataFrame(found, columns=list(cls._fields))
        table = table[table["shares"].between(_RAREST_TRAIT, 1 - _RAREST_TRAIT)]
        table = table.sort_values(["shares", "sources", "levels"], ascending=False).head(_MOST_TRAITS)
        return cls(*(table[name].to_numpy(kind) for name, kind in zip(table, (str, str, float, float), strict=True)))

    def centred(self, features: pd.DataFrame) -> np.ndarray:
        present = np.zeros((len(features), len(self.sources)))
        for column, (name, level, cut) in enumerate(zip(self.sources, self.levels, self.cuts, strict=True)):
            if name in features:
                present[:, column] = features[name] == level if np.isnan(cut) else features[name] > cut
        return present - self.shares

    def pairs(self) -> list[tuple[int, int]]:
        commonest = range(min(len(self.sources), _MOST_PAIRED))
        return [(i, j) for i, j in combinations(commonest, 2) if self.sources[i] != self.sources[j]]


class Design(NamedTuple):
    """How features become terms. It is made without the outcomes."""

    numbers: np.ndarray
    scale: Scale
    traits: Traits
    directions: np.ndarray

    @classmethod
    def of(cls, features: pd.DataFrame, quantities: list[str]) -> Self:
        numbers = features.select_dtypes("number")
        scale, terms = Scale.learn(numbers.to_numpy(float))
        directions = np.linalg.eigh(terms.T @ terms)[1][:, -_DIRECTIONS:]
        return cls(numbers.columns.to_numpy(str), scale, Traits.of(features, quantities), directions)

    def terms(self, features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Those of the baseline, and those on which contact acts, in the order of `families`."""
        behaviour = self.scale.terms(features.reindex(columns=self.numbers).to_numpy(float))
        traits, main_lines = self.traits.centred(features), behaviour @ self.directions
        pairs = [traits[:, i] * traits[:, j] for i, j in self.traits.pairs()]
        together = [trait[:, None] * main_lines for trait in traits.T]
        return np.c_[behaviour, traits], np.column_stack([np.ones(len(features)), behaviour, traits, *pairs, *together])

    def families(self) -> list[tuple[object, float]]:
        """For each term on which contact acts, its family and its prior."""
        sources = self.traits.sources
        return [
            ("contact", _CONTACT),
            *[("behaviour", _BY_BEHAVIOUR)] * len(self.scale.mean),
            *[(("trait", source), _BY_TRAIT) for source in sources],
            *[(("pair", *sorted(sources[[i, j]])), _BY_PAIR) for i, j in self.traits.pairs()],
            *[(("together", source), _BY_BEHAVIOUR) for source in sources for _ in self.directions.T],
        ]


class Tosses(NamedTuple):
    treated: np.ndarray
    probability: np.ndarray
    returned: np.ndarray
    users: np.ndarray
    """Numbered from 0."""

    def only(self, rows: np.ndarray) -> Tosses:
        return Tosses(*(column[rows] for column in self))


class GainModel(NamedTuple):
    design: Design
    weights: np.ndarray
    """The intercept's, the baseline's, then contact's."""
    share_treated: np.ndarray

    @classmethod
    def fit(cls, design: Design, features: pd.DataFrame, tosses: Tosses) -> Self:
        baseline, contact = design.terms(features)
        # Less its probability, contact is unrelated to any feature, so a wrong baseline cannot pass for a gain.
        terms = np.c_[baseline, (tosses.treated - tosses.probability)[:, None] * contact]
        names, priors = zip(*[("baseline", _BASELINE)] * baseline.shape[1], *design.families(), strict=True)
        spreads = np.array(priors)
        weights, intercept = ridge_logistic(terms * spreads, tosses.returned, 1)
        with threadpool_limits(1):
            log_odds = terms @ (weights * spreads) + intercept
            spreads = _tuned(spreads, pd.factorize(pd.Series(names))[0], terms, log_odds, tosses.returned)
        weights, intercept = ridge_logistic(terms * spreads, tosses.returned, 1)
        return cls(design, np.r_[intercept, weights * spreads], np.array(tosses.probability.mean()))

    def chances(self, features: pd.DataFrame) -> np.ndarray:
        """Of a return: a row without contact, and a row with it."""
        baseline, contact = self.design.terms(features)
        intercept, usual, added = np.split(self.weights, [1, 1 + baseline.shape[1]])
        centred = np.array([[0], [1]]) - self.share_treated
        return expit(intercept + np.einsum("ij,j->i", baseline, usual) + centred * np.einsum("ij,j->i", contact, added))

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        left_alone, contacted = self.chances(features)
        return contacted - left_alone

    def to_bytes(self) -> bytes:
        numbers, scale, traits, directions = self.design
        own = {"numbers": numbers, "directions": directions, "weights": self.weights, "treated": self.share_treated}
        return storage.pack(own | scale._asdict() | traits._asdict())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = storage.unpack(data)
        scale, traits = Scale(*map(arrays.__getitem__, Scale._fields)), Traits(*map(arrays.__getitem__, Traits._fields))
        return cls(Design(arrays["numbers"], scale, traits, arrays["directions"]), arrays["weights"], arrays["treated"])


def _tuned(
    priors: np.ndarray, families: np.ndarray, terms: np.ndarray, log_odds: np.ndarray, outcome: np.ndarray
) -> np.ndarray:
    """The spread of each family that makes the outcomes most likely (MacKay's updates), about a first fit."""
    chance = expit(log_odds)
    variance = chance * (1 - chance)
    centred = terms - np.average(terms, axis=0, weights=variance)
    scaled = centred * np.sqrt(variance)[:, None]
    curvature, pull = scaled.T @ scaled, centred.T @ (variance * log_odds + outcome - chance)
    squares = priors**2
    for _ in range(_TUNING_ROUNDS):
        covariance = np.linalg.inv(curvature + np.diag(1 / squares))
        size = np.bincount(families, (covariance @ pull) ** 2)[families]
        n_determined = np.bincount(families, 1 - np.diag(covariance) / squares)[families]
        squares = (size + _PRIOR_TERMS * priors**2) / (n_determined + _PRIOR_TERMS)
    return np.sqrt(squares)
