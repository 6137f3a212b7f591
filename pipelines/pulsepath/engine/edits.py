"""What a builder has done to its tables."""

from dataclasses import dataclass, field
from datetime import date

from pulsepath.lake.manifest import BEGINNING, DataFile


@dataclass
class Edits:
    """Small, so that a remote worker can send it back."""

    added: dict[str, list[DataFile]] = field(default_factory=dict)
    removed: set[str] = field(default_factory=set)
    unchecked: set[str] = field(default_factory=set)
    """The added files that hold new rows, not just rows kept from an older file."""
    since: dict[str, dict[int, date]] = field(default_factory=dict)
    """For each table and shard, the earliest day that lost or gained a row."""
    redone_from: date = date.max
    """The earliest day that was due to be written, whether or not it got a row."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def touch(self, table: str, shard: int, day: date | None) -> None:
        days = self.since.setdefault(table, {})
        days[shard] = min(day or BEGINNING, days.get(shard, date.max))

    def merge(self, other: Edits) -> None:
        for table, files in other.added.items():
            self.added.setdefault(table, []).extend(files)
        for table, days in other.since.items():
            for shard, day in days.items():
                self.touch(table, shard, day)
        self.removed |= other.removed
        self.unchecked |= other.unchecked
        self.redone_from = min(self.redone_from, other.redone_from)
        self.notes += other.notes
        self.warnings += other.warnings
