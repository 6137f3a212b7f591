"""Judging a file as a whole, once all its rows are converted."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from pulsepath.config.sources import REQUIRED_COLUMNS
from pulsepath.errors import InputError
from pulsepath.ingest.conversion import (
    DAY_FIRST_CLUE,
    EITHER_ORDER_CLUE,
    MONTH_FIRST_CLUE,
    NO_USER,
    SHORT_YEAR_CLUE,
    is_unreadable,
    watched_columns,
)
from pulsepath.ingest.mapping import ResolvedSource

DateOrder = Literal["day_first", "month_first"]

_CLUES = (DAY_FIRST_CLUE, MONTH_FIRST_CLUE, EITHER_ORDER_CLUE, SHORT_YEAR_CLUE)
_ADVICE = {
    "is not a date or time": "check the column, or set timestamp_format",
    "is before": 'check the column; or set ingest.earliest_day, or timestamp_format = "spreadsheet" for day numbers',
    "rounded by a spreadsheet": "export the file again with that column as text",
    "answer is not a number": "set answer_labels",
    "answer is off the scale": "set answer_scale",
    "fields than the header": "check the header, and that values with a delimiter in them are quoted",
    "is not a known zone": "use names like Europe/Brussels",
    NO_USER: "check columns.user_id",
}


@dataclass
class PartCounts:
    """What the rows of a file, or of one member of an archive, came to."""

    name: str
    """For messages."""
    file: str
    """For tables."""
    found: set[str] = field(default_factory=set)
    unproven: set[str] = field(default_factory=set)
    """Columns in nested or JSON fields, which no header vouches for."""
    rows: int = 0
    last_line: int = 0
    present: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    flawed: Counter[str] = field(default_factory=Counter)
    first_lines: dict[str | int, int] = field(default_factory=dict)
    """Where each reason, flaw and clue to the date order first appears."""

    def add(
        self, reason: str | None, flaw: str | None, clue: int, rows: int, first: int, last: int, present: int
    ) -> None:
        self.rows += rows
        self.last_line = max(self.last_line, last)
        self.present |= present
        marks: list[str | int] = [bit for bit in _CLUES if clue & bit]
        if fault := reason or flaw:
            (self.rejected if reason else self.flawed)[fault] += rows
            marks.append(fault)
        self.first_lines |= {mark: min(first, self.first_lines.get(mark, first)) for mark in marks}


def date_order(tallies: list[PartCounts], name: str) -> DateOrder | None:
    """The order that a file's dates prove; None if it has no date that could be read both ways."""
    lines = {mark: line for tally in reversed(tallies) for mark, line in tally.first_lines.items()}
    advice = 'set the source\'s date_order to "day_first" or "month_first"'
    if DAY_FIRST_CLUE in lines and MONTH_FIRST_CLUE in lines:
        day, month = lines[DAY_FIRST_CLUE], lines[MONTH_FIRST_CLUE]
        raise InputError(f"{name}: line {day} puts the day first and line {month} the month; {advice}")
    if DAY_FIRST_CLUE in lines:
        return "day_first"
    if MONTH_FIRST_CLUE in lines:
        return "month_first"
    if EITHER_ORDER_CLUE in lines:
        raise InputError(
            f"{name}: every date fits both day-first and month-first, from line {lines[EITHER_ORDER_CLUE]} on; {advice}"
        )
    return None


def check_readable(tally: PartCounts, reading: ResolvedSource) -> None:
    """Refuses a sizeable file that is mostly unreadable, or in which a column has vanished."""
    if tally.rows < reading.limits.sizeable_file_rows:
        return
    unreadable = Counter({fault: n for fault, n in (tally.rejected + tally.flawed).items() if is_unreadable(fault)})
    if unreadable.total() > reading.limits.max_unreadable_share * tally.rows:
        raise refusal(tally, unreadable)
    if tally.rejected[NO_USER] == tally.rows:
        raise refusal(tally, tally.rejected)
    required = REQUIRED_COLUMNS[reading.source.kind]
    for bit, column in enumerate(watched_columns(reading)):
        is_expected = column != "user_id" and (column in required or reading.fields[column].is_named_in_config)
        if is_expected and column in tally.unproven and not tally.present >> bit & 1:
            path = reading.fields[column].paths[0]
            raise InputError(f"{tally.name}: none of its {tally.rows:,} rows has {path!r}; check columns.{column}")


def refusal(tally: PartCounts, faults: Counter[str]) -> InputError:
    [(fault, _)] = faults.most_common(1)
    advice = next((f"; {advice}" for words, advice in _ADVICE.items() if words in fault), "")
    return InputError(
        f"{tally.name}: {faults.total():,} of {tally.rows:,} rows cannot be read, "
        f"first at line {tally.first_lines[fault]}: {fault}{advice}"
    )
