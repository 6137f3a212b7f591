"""How this package compiles its loops and spreads them over threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from numba import njit

Item = TypeVar("Item")
Result = TypeVar("Result")

# Kernels never allocate: callers hand them their buffers. That lets numba drop its reference counts (_nrt), which
# threads would contend for and which lengthen compilation.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

kernel: Any = njit(cache=True, **_OPTIONS)
"""A loop that Python calls."""

subroutine: Any = njit(no_cpython_wrapper=True, **_OPTIONS)
"""A loop that only other compiled code may call. It is cached as part of its callers."""

summing_subroutine: Any = njit(no_cpython_wrapper=True, fastmath={"reassoc"}, **_OPTIONS)
"""A subroutine whose sums may be reordered into vector lanes."""


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item], n_threads: int) -> Iterator[Result]:
    """Results in the order of `items`, so that nothing depends on the number of threads."""
    if n_threads == 1:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(n_threads) as pool:
            yield from pool.map(function, items)
