"""SQL that reads a column of times: first as the file was seen to spell them, then in any spelling."""

from datetime import date

import pyarrow as pa

from pulsepath.config.sources import OWN_WALL_CLOCK
from pulsepath.ingest.extraction import Extraction
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.sqltext import literal

DAY_FIRST_CLUE, MONTH_FIRST_CLUE, EITHER_ORDER_CLUE, SHORT_YEAR_CLUE = 1, 2, 4, 8
LAST_DAY = date(2100, 1, 1)


def is_typed_time(extraction: Extraction, column: str) -> bool:
    typed = extraction.typed(column)
    return bool(typed and (pa.types.is_timestamp(typed[1]) or pa.types.is_date(typed[1])))


def quick_clock(extraction: Extraction, column: str, day_first: bool) -> str:
    """The clock of a time that is typed, or spelled as the sample's were; otherwise NULL."""
    text, spelling, typed = extraction.text(column), extraction.layout.spelling, extraction.typed(column)
    if typed and is_typed_time(extraction, column):
        return f"try_cast({typed[0]} AS TIMESTAMP)"
    if extraction.resolved.source.timestamp_format:
        return "NULL::TIMESTAMP"
    if spelling.iso_shape:
        return f"CASE WHEN {text} LIKE {literal(spelling.iso_shape)} THEN try_cast({text} AS TIMESTAMP) END"
    if spelling.local_format:
        return f"try_strptime({text}, {literal(_pattern(spelling.local_format, day_first))})"
    if digits := spelling.epoch_digits:
        # The cast would also take a fraction or a sign, which leave the number short of a digit.
        number, least = f"try_cast({text} AS BIGINT)", 10 ** (digits - 1)
        is_usual = f"strlen({text}) = {digits} AND starts_with({text}, '1') AND {number} // {least} = 1"
        return f"CASE WHEN {is_usual} THEN make_timestamp({number} * {10 ** (16 - digits)}) END"
    return "NULL::TIMESTAMP"


def as_written(extraction: Extraction, column: str, quick: str, day_first: bool) -> str:
    """A `written` time, given its quick clock."""
    resolved, text, spelling = extraction.resolved, extraction.text(column), extraction.layout.spelling
    if (typed := extraction.typed(column)) and is_typed_time(extraction, column):
        return f"written({quick}, {0 if getattr(typed[1], 'tz', None) else 'NULL'}, 0)"
    epoch_offset = "NULL" if resolved.preset.has_local_epochs else "0"
    careful = f"read_time({text}, {literal(day_first)}, {epoch_offset})"
    if pattern := resolved.source.timestamp_format:
        offset = "0" if "%z" in pattern or "%Z" in pattern else "NULL"
        formatted = f"written(try_strptime({text}, {literal(pattern)}), {offset}, 0)"
        formatted = f"read_spreadsheet_time({text})" if pattern == "spreadsheet" else formatted
        return f"CASE WHEN {formatted}.clock IS NULL THEN {careful} ELSE {formatted} END"
    if spelling.iso_shape or spelling.epoch_digits:
        offset = epoch_offset if spelling.epoch_digits else "0" if spelling.iso_shape.endswith("Z") else "NULL"
        return f"CASE WHEN {quick} IS NOT NULL THEN written({quick}, {offset}, 0) ELSE {careful} END"
    if spelling.local_format:
        this, other = (DAY_FIRST_CLUE, MONTH_FIRST_CLUE) if day_first else (MONTH_FIRST_CLUE, DAY_FIRST_CLUE)
        clue = f"CASE WHEN day({quick}) > 12 THEN {this} WHEN day({quick}) = month({quick}) THEN 0 ELSE 4 END"
        swapped = f"try_strptime({text}, {literal(_pattern(spelling.local_format, not day_first))})"
        # %Y also takes a year of two digits, as one in the first century.
        return f"""CASE WHEN {quick} >= DATE '1900-01-01' THEN written({quick}, NULL, {clue})
            WHEN {swapped} >= DATE '1900-01-01' THEN written(NULL, NULL, {other}) ELSE {careful} END"""
    return careful


def instant(resolved: ResolvedSource, time: str) -> str:
    """In UTC; but a time on the user's own wall clock stays on it."""
    clock, offset, zone = f"{time}.clock", f"{time}.utc_offset", resolved.timezone
    local = f"make_timestamp(epoch_us(timezone({literal(zone)}, {clock})))"
    return f"""CASE WHEN {clock} >= {literal(LAST_DAY)} THEN NULL WHEN {offset} = 0 THEN {clock}
        WHEN {offset} IS NULL THEN {clock if zone in ("UTC", OWN_WALL_CLOCK) else local}
        ELSE make_timestamp(epoch_us({clock}) - {offset}::BIGINT * 1000000) END"""


def calendar_day(resolved: ResolvedSource, time: str) -> str:
    """The date as written; but a UTC time other than midnight is a local day's start, or a moment in it."""
    clock, zone = f"{time}.clock", resolved.timezone
    zone = resolved.default_timezone if zone == OWN_WALL_CLOCK else zone
    return f"""CASE WHEN {time}.utc_offset = 0 AND {clock} <> date_trunc('day', {clock})
        THEN timezone({literal(zone)}, {clock}::TIMESTAMPTZ)::DATE ELSE {clock}::DATE END"""


def _pattern(local_format: str, day_first: bool) -> str:
    return local_format.format(*("%d", "%m") if day_first else ("%m", "%d"))
