"""What taking in files costs: ten million CSV events against one pass, and a 1 GB Apple Health export's memory."""

import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.harness import CLICKS_CONFIG, LAST_DAY, deliver, measure_cli, one_pass_of, project, query, synthetic_app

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


def events() -> None:
    app = synthetic_app()
    unit = one_pass_of(app)
    print(f"{'one pass':<22}{unit}")
    with project(app, CLICKS_CONFIG) as config:
        deliver(app, config, LAST_DAY)
        cost = measure_cli(config, "run", "--until", "ingest", "--date", LAST_DAY)
        print(f"{_count(config, 'events'):,} events      {cost}: {cost.seconds / unit.seconds:.1f} passes")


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
    config = folder / "pulsepath.toml"
    config.write_text(_APPLE_CONFIG)
    cost = measure_cli(config, "run", "--until", "ingest")
    print(f"{'1 GB of Apple Health':<22}{cost}: {_count(config, 'heart_rate'):,} of {n_records:,} readings")


def _count(config: Path, table: str) -> int:
    return query(config, f"SELECT count(*) AS n FROM {table}")[0]["n"]


if __name__ == "__main__":
    events()
    with tempfile.TemporaryDirectory() as scratch:
        apple_health(Path(scratch))
