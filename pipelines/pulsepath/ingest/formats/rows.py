"""What every reader returns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Rows:
    """Tables of `line`, `problem` (why a row could not be split into values) and the values.

    Values are in `c0`, `c1`, ... in the order of `names`. JSON has one column, each record's text,
    and its `names` are the keys seen in the first records.
    """

    names: tuple[str, ...]
    tables: Iterator[pa.Table]
    is_json: bool = False
    has_decimal_commas: bool = False


class Numbering:
    """Gives each row a line of its own: rows that share one are numbered on from it."""

    def __init__(self) -> None:
        self._last = 0

    def __call__(self, lines: Sequence[int] | pa.Array | pa.ChunkedArray) -> np.ndarray:
        steps = np.arange(1, len(lines) + 1)
        own = np.maximum.accumulate(np.maximum(np.asarray(lines, np.int64) - steps, self._last)) + steps
        self._last = own[-1] if len(own) else self._last
        return own


def numbered(
    lines: Iterable[int], columns: Sequence[pa.Array | pa.ChunkedArray], problems: Iterable[str | None] | None = None
) -> pa.Table:
    line = _array(lines, pa.int64())
    problem = pa.nulls(len(line), pa.string()) if problems is None else _array(problems, pa.string())
    return pa.table({"line": line, "problem": problem} | {f"c{i}": column for i, column in enumerate(columns)})


def _array(values: Iterable[object], kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
    return values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, kind)
