"""Parquet, a batch at a time. A row's line is its position in the file, from 1."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pulsepath.errors import InputError
from pulsepath.ingest.formats.rows import Rows, numbered

MAGIC = b"PAR1"


def read_parquet(stream: IO[bytes]) -> Rows:
    # The index is at the end, so a compressed Parquet file has to be unpacked whole.
    source = stream if stream.seekable() else pa.BufferReader(stream.read())
    source.seek(-len(MAGIC), 2)
    if source.read() != MAGIC or source.tell() == len(MAGIC):
        raise EOFError("the Parquet footer is missing")
    try:
        file = pq.ParquetFile(source, pre_buffer=False, buffer_size=1 << 20)
    except pa.ArrowException, OSError, UnicodeError:
        raise InputError("its Parquet footer is damaged") from None
    return Rows(tuple(file.schema_arrow.names), _tables(file))


def _tables(file: pq.ParquetFile) -> Iterator[pa.Table]:
    line = 1
    try:
        for batch in file.iter_batches(use_threads=False):
            batch.validate(full=True)  # Arrow does not check that text is UTF-8 as it reads.
            yield numbered(np.arange(line, line + len(batch)), batch.columns)
            line += len(batch)
    except pa.ArrowException, OSError:
        raise InputError(f"its Parquet data is damaged after row {line - 1}") from None
