"""Columns that are made from others, as text. What cannot be made is put in words, and so rejected with its row."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from pulsepath.ingest.formats import units
from pulsepath.ingest.formats.paths import as_text
from pulsepath.ingest.formats.sample import MIDNIGHT, NUMBER

DAY_NUMBER = re.compile(r"\d{5}")
_LONGEST_OFFSET_SECONDS = 2 * 86400


def at_clock(date: pa.Array, clock: pa.Array) -> pa.Array:
    day = pc.replace_substring_regex(pc.utf8_trim_whitespace(date), MIDNIGHT, "")
    # Without its time of day, a row is not put at midnight.
    clock = pc.if_else(pc.equal(clock := pc.utf8_trim_whitespace(clock), ""), None, clock)
    return pc.binary_join_element_wise(day, clock, " ")


def at_clock_of_day_number(date: pa.Array, clock: pa.Array) -> pa.Array:
    """Spreadsheets count days from the end of 1899."""
    days = [
        f"{datetime(1899, 12, 30) + timedelta(int(text)):%Y-%m-%d}" if DAY_NUMBER.fullmatch(text or "") else text
        for text in date.to_pylist()
    ]
    return at_clock(as_text(days), clock)


def at_offset(unit_seconds: float, start: pa.Array, *factors: pa.Array) -> pa.Array:
    def later(time: str | None, offset: str | None, interval: str | None = "1") -> str | None:
        with suppress(TypeError, ValueError, OverflowError):
            seconds = float(offset) * float(interval) * unit_seconds  # type: ignore[arg-type]
            if time and abs(seconds) <= _LONGEST_OFFSET_SECONDS:
                if not re.fullmatch(r"\d{9,19}(\.\d*)?", time):
                    return (datetime.fromisoformat(time) + timedelta(seconds=seconds)).isoformat()
                per_second = 1000 ** max((len(time.partition(".")[0]) - 9) // 3, 0)
                return str(round((float(time) / per_second + seconds) * 1000))
        return time and "an offset that cannot be added"

    return as_text([later(*row) for row in zip(*(column.to_pylist() for column in (start, *factors)), strict=True)])


def from_spelled(texts: pa.Array) -> pa.Array:
    minutes = [(text, units.spelled_minutes(text or "")) for text in texts.to_pylist()]
    return as_text([text if value is None else f"{value:.6f}" for text, value in minutes])


def in_units(known: dict[str, float], texts: pa.Array, written: pa.Array) -> pa.Array:
    def converted(text: str | None, unit: str | None) -> str | None:
        factor = known.get(unit.strip().lower()) if unit else 1
        if not text or factor == 1:
            return text
        return (
            f"{float(text.replace(',', '.')) * factor:.6f}" if factor and NUMBER.fullmatch(text) else "in another unit"
        )

    return as_text(list(map(converted, texts.to_pylist(), written.to_pylist(), strict=True)))
