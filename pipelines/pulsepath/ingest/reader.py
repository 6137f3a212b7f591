"""The one reader: any file of a source, as numbered rows."""

import itertools
from collections.abc import Callable, Sequence

import pyarrow as pa

from pulsepath.errors import InputError
from pulsepath.ingest.formats import parquet
from pulsepath.ingest.formats.delimited import read_delimited
from pulsepath.ingest.formats.json_records import looks_like_json, read_json
from pulsepath.ingest.formats.rows import Rows, numbered
from pulsepath.ingest.formats.text import decoded
from pulsepath.ingest.mapping import Reading
from pulsepath.ingest.presets import WEARABLES
from pulsepath.ingest.unpack import Member, refuse_unread_format

_WEARABLE_COLUMNS = ("timestamp", "bpm", "device_id")


def read_member(member: Member, name: str, reading: Reading, score: Callable[[Sequence[str]], int]) -> Rows | None:
    """None for what a wearable's export holds besides heart rate, and for a file with nothing in it."""
    source = reading.source
    if source.preset in WEARABLES:
        from pulsepath.ingest.wearables import READERS

        if wearable_format(member, name) != source.preset:
            return None
        return Rows(_WEARABLE_COLUMNS, map(_wearable_table, READERS[source.preset](member.stream)))
    if member.head.startswith(parquet.MAGIC):
        return parquet.read_parquet(member.stream)
    refuse_unread_format(member.head)
    if source.kind == "heart_rate" and (preset := wearable_format(member, name)):
        raise InputError(f'it is a wearable\'s export; set preset = "{preset}" and user_id_pattern')

    pieces = decoded(member.stream, source.encoding)
    start = next(pieces, "")
    if not start.strip():
        return None
    pieces = itertools.chain([start], pieces)
    if looks_like_json(start):
        return read_json(pieces, score, reading.limits)
    return read_delimited(pieces, score, source.header or reading.preset.header, reading.limits.max_line_bytes)


def wearable_format(member: Member, file_name: str) -> str | None:
    from pulsepath.ingest.wearables import detect

    name = member.name or file_name
    return detect(name[:-3] if name.lower().endswith(".gz") else name, member.head)


def _wearable_table(batch: pa.RecordBatch) -> pa.Table:
    return numbered(batch["line"], [batch[name] for name in _WEARABLE_COLUMNS])
