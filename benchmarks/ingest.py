"""What taking in files costs: ten million CSV events against one pass, and a 1 GB Apple Health export's memory."""

import argparse
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import pulsepath
from benchmarks.harness import LAST_DAY, Cost, measure_cli, one_pass, synthetic_app

_EVENTS_CONFIG = """
[[sources]]
kind = "events"
path = "clicks/*.csv"
columns = {{ user_id = "userId" }}
properties = {{ seconds_watched = "seconds_watched" }}

[[sources]]
kind = "users"
path = "{users}"
columns = {{ segment = "country", exclude = "is_staff" }}
"""
_APPLE_CONFIG = """
[[sources]]
preset = "apple_health"
path = "exports/*/export.xml"
user_id_pattern = "exports/{user_id}/"
"""
_APPLE_RECORD = """ <Record type="HKQuantityTypeIdentifierHeartRate" sourceName="Watch" sourceVersion="10.1" \
device="&lt;&lt;HKDevice: 0x283a1c2d0&gt;, name:Apple Watch, manufacturer:Apple Inc., hardware:Watch6,1&gt;" \
unit="count/min" creationDate="{time} +0100" startDate="{time} +0100" endDate="{time} +0100" value="{bpm}">
  <MetadataEntry key="HKMetadataKeyHeartRateMotionContext" value="0"/>
 </Record>
"""


def events(folder: Path) -> None:
    raw = synthetic_app().parent / "raw"
    (folder / "clicks").mkdir()
    for file in (raw / "clicks").iterdir():
        (folder / "clicks" / file.name).symlink_to(file)
    config = folder / "pulsepath.toml"
    config.write_text(_EVENTS_CONFIG.format(users=raw / "users.csv"))

    unit = one_pass(raw / "clicks" / "*.csv", user="userId")
    print(f"{'one pass':<22}{unit}")
    eve = LAST_DAY - timedelta(days=1)
    for name, day in (("first build", eve), ("the next day", LAST_DAY), ("nothing new", LAST_DAY)):
        if name == "the next day":
            _write_last_day(folder / "clicks" / "extra.csv")
        cost = _ingest(config, "--date", day)
        passes, cpu_passes = cost.seconds / unit.seconds, cost.cpu_seconds / unit.cpu_seconds
        print(f"{name:<22}{cost}: {passes:.2f} passes ({cpu_passes:.2f} in CPU)")
    print(f"{_count(folder, 'events'):,} events")


def apple_health(folder: Path) -> None:
    export = folder / "exports" / "ann" / "export.xml"
    export.parent.mkdir(parents=True)
    start, n_records = datetime(2020, 1, 1), 0
    with export.open("w") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<HealthData locale="en_GB">\n')
        size = 0
        while size < 10**9:
            size += file.write(_APPLE_RECORD.format(time=start + timedelta(minutes=n_records), bpm=60 + n_records % 90))
            n_records += 1
        file.write("</HealthData>\n")
    (folder / "pulsepath.toml").write_text(_APPLE_CONFIG)
    cost = _ingest(folder / "pulsepath.toml")
    print(f"{'1 GB of Apple Health':<22}{cost}: {_count(folder, 'heart_rate'):,} of {n_records:,} readings")


def _write_last_day(path: Path, n_events: int = 10_000) -> None:
    rows = (f"new{i % 500},{LAST_DAY}T12:{i // 500:02}:00Z,home," for i in range(n_events))
    path.write_text("\n".join(["userId,timestamp,screen,seconds_watched", *rows, ""]))


def _ingest(config: Path, *arguments: object) -> Cost:
    return measure_cli(config, "run", "--until", "ingest", *arguments)


def _count(folder: Path, table: str) -> int:
    with pulsepath.connect(folder / "lake") as db:
        return db.sql(f"SELECT count(*) FROM {table}").fetchall()[0][0]


if __name__ == "__main__":
    parts = {"events": events, "apple-health": apple_health}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
