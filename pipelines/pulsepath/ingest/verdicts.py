"""Judging a file as a whole, once all its rows are converted."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pulsepath.errors import InputError
from pulsepath.ingest.conversion import NO_USER, Fault
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.times import DAY_FIRST_CLUE, EITHER_ORDER_CLUE, MONTH_FIRST_CLUE, SHORT_YEAR_CLUE

DateOrder = Literal["day_first", "month_first"]

_CLUES = (DAY_FIRST_CLUE, MONTH_FIRST_CLUE, EITHER_ORDER_CLUE, SHORT_YEAR_CLUE)
_SET_DATE_ORDER = 'set the source\'s date_order to "day_first" or "month_first"'


@dataclass
class PartCounts:
    """What the rows of a file, or of one member of an archive, came to."""

    name: str
    """For messages."""
    file: str
    """For tables."""
    found: set[str] = field(default_factory=set)
    """The kind's columns that it has, with or without values."""
    unproven: set[str] = field(default_factory=set)
    """Columns in nested or JSON fields, which no header vouches for."""
    filled: set[str] = field(default_factory=set)
    rows: int = 0
    last_line: int = 0
    rejected: Counter[Fault] = field(default_factory=Counter)
    flawed: Counter[Fault] = field(default_factory=Counter)
    first_lines: dict[Fault | int, int] = field(default_factory=dict)
    """Where each fault, and each clue to the date order, first appears."""
    span: list[datetime] = field(default_factory=list)
    """The first and last time among the rows that are kept."""
    file_order: int = 0

    def add(self, reason: Fault | None, flaw: Fault | None, clue: int, rows: int, first: int, last: int) -> None:
        self.rows += rows
        self.last_line = max(self.last_line, last)
        marks: list[Fault | int] = [bit for bit in _CLUES if clue & bit]
        if fault := reason or flaw:
            (self.rejected if reason else self.flawed)[fault] += rows
            marks.append(fault)
        self.first_lines |= {mark: min(first, self.first_lines.get(mark, first)) for mark in marks}


def proven_order(parts: list[PartCounts], name: str) -> DateOrder | None:
    lines = {mark: line for part in reversed(parts) for mark, line in part.first_lines.items()}
    if DAY_FIRST_CLUE in lines and MONTH_FIRST_CLUE in lines:
        day, month = lines[DAY_FIRST_CLUE], lines[MONTH_FIRST_CLUE]
        raise InputError(f"{name}: line {day} puts the day first and line {month} the month; {_SET_DATE_ORDER}")
    return "day_first" if DAY_FIRST_CLUE in lines else "month_first" if MONTH_FIRST_CLUE in lines else None


def borrowed_order(parts: list[PartCounts], name: str, of_other_files: set[DateOrder]) -> DateOrder | None:
    """For a file that proves no order: that of its source's other files, if it needs one and they agree."""
    lines = [part.first_lines[EITHER_ORDER_CLUE] for part in parts if EITHER_ORDER_CLUE in part.first_lines]
    if lines and len(of_other_files) != 1:
        raise InputError(
            f"{name}: every date fits both day-first and month-first, from line {lines[0]} on; {_SET_DATE_ORDER}"
        )
    return min(of_other_files) if lines else None


def check_readable(part: PartCounts, resolved: ResolvedSource) -> None:
    """Refuses a sizeable file that is mostly unreadable, or in which a column has vanished."""
    if part.rows < resolved.limits.sizeable_file_rows:
        return
    unreadable = Counter({fault: n for fault, n in (part.rejected + part.flawed).items() if fault.points_at_file})
    if unreadable.total() > resolved.limits.max_unreadable_share * part.rows:
        raise refusal(part, unreadable)
    if part.rejected[NO_USER] == part.rows:
        raise refusal(part, part.rejected)
    for column in resolved.kind.own_columns:
        fed_by = resolved.fields.get(column.name)
        if fed_by and (column.required or fed_by.is_named_in_config) and column.name in part.unproven - part.filled:
            wanted = fed_by.paths[0]
            raise InputError(f"{part.name}: none of its {part.rows:,} rows has {wanted!r}; check columns.{column.name}")


def refusal(part: PartCounts, faults: Counter[Fault]) -> InputError:
    [(fault, _)] = faults.most_common(1)
    return InputError(
        f"{part.name}: {faults.total():,} of {part.rows:,} rows cannot be read, "
        f"first at line {part.first_lines[fault]}: {fault.reason}{fault.advice and '; '}{fault.advice}"
    )
