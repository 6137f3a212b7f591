"""Random draws inside kernels. Each tree has a stream of its own, so the order in which trees grow does not matter."""

from typing import NamedTuple

import numpy as np

from pulsepath.survival.kernels import kernel, subroutine


@subroutine
def draw_below(stream: np.ndarray, bound: int) -> int:
    """A whole number in [0, bound), by SplitMix64, whose state is the one element of `stream`."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)))


def draw_subjects(seed: int, n_subjects: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Which subjects a tree is grown on, and its random stream after drawing them."""
    chosen, stream = np.empty(n_subjects, bool), np.array([seed], np.uint64)
    _select(stream, max(1, round(share * n_subjects)), chosen)
    return chosen, stream


class Bags(NamedTuple):
    """The subjects that each tree was grown on, drawn again from its seed."""

    seeds: np.ndarray
    bits: np.ndarray

    @classmethod
    def draw(cls, seeds: np.ndarray, n_subjects: int, share: float) -> Bags:
        return cls(seeds, np.array([np.packbits(draw_subjects(seed, n_subjects, share)[0]) for seed in seeds]))

    def hold(self, subjects: np.ndarray, which: slice = slice(None)) -> np.ndarray:
        """Whether each of `which` trees' bags holds each of `subjects`."""
        return self.bits[which, subjects >> 3] & (128 >> (subjects & 7)).astype(np.uint8) != 0


@kernel
def _select(stream: np.ndarray, n_wanted: int, chosen: np.ndarray) -> None:
    for subject in range(len(chosen)):
        chosen[subject] = draw_below(stream, len(chosen) - subject) < n_wanted
        n_wanted -= chosen[subject]
