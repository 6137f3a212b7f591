"""How this package compiles its loops and spreads them over threads."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

# Kernels never allocate: callers hand them their buffers. That lets numba drop its reference counts (_nrt), which
# threads would contend for and which lengthen compilation. Nor is there an array expression for it to rewrite.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_rewrites": True,
    "no_cfunc_wrapper": True,
}
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
_SOURCE_CHECKSUM = zlib.crc32(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))))

subroutine: Any = njit(**_INNER_OPTIONS)
"""A loop that only other compiled code may call. It is cached as part of its callers."""

summing_subroutine: Any = njit(fastmath={"reassoc"}, **_INNER_OPTIONS)
"""A subroutine whose sums may be reordered into vector lanes."""


def kernel(function: Callable[..., Any]) -> Any:
    """A loop that Python calls.

    numba renews a cache only when the function's own file changes. The name makes it notice subroutines elsewhere.
    """
    function.__qualname__ += f"_{_SOURCE_CHECKSUM:08x}"
    return njit(cache=True, **_OPTIONS)(function)


def _prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    """Starts loading `array[index]` into the cache, without waiting for it. The index may be out of bounds."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        byte_pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], signature)
        for_reading, keep_close, is_data = flag(0), flag(3), flag(1)
        builder.call(function, [builder.bitcast(address, byte_pointer), for_reading, keep_close, is_data])

    return types.void(array, types.intp), generate


def _nonzero_bits(_typing_context: Any, array: Any, start: Any) -> Any:
    """A bit for each of the 64 whole numbers from `array[start]` on, set if it is not zero."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        vector = ir.VectorType(context.get_data_type(array.dtype), 64)
        numbers = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", numbers, vector(None)), ir.IntType(64))

    return types.uint64(array, types.intp), generate


prefetch: Any = intrinsic(_prefetch)
nonzero_bits: Any = intrinsic(_nonzero_bits)


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Iterator[Result]:
    """Results in the order of `items`, so that nothing depends on the number of threads."""
    if n_threads == 1:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(n_threads) as pool:
            yield from pool.map(function, items)
