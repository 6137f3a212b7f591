"""What every reader returns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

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


def numbered(
    lines: Iterable[int], columns: Sequence[pa.Array | pa.ChunkedArray], problems: Sequence[str | None] | None = None
) -> pa.Table:
    line = pa.array(lines, pa.int64())
    problem = pa.nulls(len(line), pa.string()) if problems is None else pa.array(problems, pa.string())
    return pa.table({"line": line, "problem": problem} | {f"c{i}": column for i, column in enumerate(columns)})
