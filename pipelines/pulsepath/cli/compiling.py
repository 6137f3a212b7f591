"""Compiling the numba loops ahead of their first use: `python -m pulsepath.cli.compiling`. numba keeps them on disk."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def compiled_meanwhile() -> Iterator[None]:
    """In another process, since compiling holds the interpreter. What is not ready in time is compiled as usual."""
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as compiler:
        try:
            yield
        finally:
            compiler.kill()


def compile_all() -> None:
    """In the order in which a night needs them."""
    import numpy as np

    from pulsepath.config.goals import ExerciseSettings
    from pulsepath.goals.measuring.timeline import Records, Timeline

    kinds = (np.int32, np.int8, np.uint64, np.int64, np.int32, np.float64)
    Timeline(np.zeros(0), np.zeros(0), ExerciseSettings()).add(Records(*(np.zeros(0, kind) for kind in kinds)))

    from pulsepath.navigation import MarkovMixture
    from pulsepath.survival import LTRCConditionalForest, survival_target

    MarkovMixture(2).fit([["home", "plan"], ["home"], ["plan"]])
    features = np.arange(8.0).reshape(4, 2)
    LTRCConditionalForest(1).fit(features, survival_target([True] * 4, [1, 2, 3, 4])).predict(features)


if __name__ == "__main__":
    compile_all()
