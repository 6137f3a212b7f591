"""The app's exports. Each file holds the rows that arrived since the one before, and is named after its last day."""

import json
from collections import defaultdict
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from pulsepath.demo.folder import DemoFolder
from pulsepath.demo.people import Calendar

SUFFIXES = {
    "clicks": ".csv",
    "heart_rate": ".parquet",
    "activity": ".csv",
    "goals": ".csv",
    "questionnaires": ".jsonl",
    "diary": ".jsonl",
    "calls": ".csv",
}


def arrival_day(path: Path) -> date:
    """The day at whose end a file under `raw/<feed>/` arrives."""
    return date.fromisoformat(path.stem)


class Feeds:
    """Holds rows back until the day they arrive."""

    def __init__(self, folder: DemoFolder, calendar: Calendar) -> None:
        self._folder, self._calendar = folder, calendar
        self._waiting: dict[str, list[tuple[pa.Table, NDArray[np.intp]]]] = defaultdict(list)

    def send(self, feed: str, rows: pa.Table, arrival: NDArray[np.intp]) -> None:
        self._waiting[feed].append((rows, arrival))

    def export(self, day: int) -> None:
        """Write a file for each feed in which something has arrived by this day."""
        for feed, parts in self._waiting.items():
            rows = pa.concat_tables(rows for rows, _ in parts)
            arrival = np.concatenate([arrival for _, arrival in parts])
            arrived = arrival <= day
            parts[:] = [(rows.filter(~arrived), arrival[~arrived])]
            if arrived.any():
                write_table(
                    self._folder, f"raw/{feed}/{self._calendar.date(day)}{SUFFIXES[feed]}", rows.filter(arrived)
                )


def write_table(folder: DemoFolder, name: str, rows: pa.Table, quoting: str = "none") -> None:
    with folder.create(name) as file:
        if name.endswith(".parquet"):
            pyarrow.parquet.write_table(rows, file)
        elif name.endswith(".jsonl"):
            file.writelines(
                f"{json.dumps(row, default=lambda when: when.isoformat())}\n".encode() for row in rows.to_pylist()
            )
        else:
            pyarrow.csv.write_csv(rows, file, pyarrow.csv.WriteOptions(quoting_style=quoting, quoting_header="none"))
