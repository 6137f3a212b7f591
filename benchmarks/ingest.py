"""What taking in files costs: five kinds of input against one pass over each, and a 1 GB Apple Health export's memory.

python -m benchmarks.ingest [--rows N] [INPUT...]
"""

import argparse
import shutil
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import duckdb

from benchmarks.harness import CACHE, ROUNDS, measure_cli, measure_python, query, report_ratio

# A year's log in time order, to the second, of 58,000 users and 30 screens. One row in a hundred is sent twice.
_LOG = """
SELECT
    'user' || hash(n) % 58000 AS user_id,
    TIMESTAMP '2025-08-01' + to_seconds(n * 31536000 // {rows}) AS time,
    'screen_' || hash(n, 1) % 30 AS screen,
    60 + hash(n, 2) % 90 AS bpm,
    n
FROM (SELECT i - (i % 100 = 99)::INTEGER AS n FROM range({rows}) AS rows(i))
"""
_GA4 = """
strftime(time, '%Y%m%d') AS event_date, epoch_us(time)::VARCHAR AS event_timestamp, 'screen_view' AS event_name,
[
    {key: 'firebase_screen', value: {string_value: screen}},
    {key: 'firebase_screen_class', value: {string_value: 'Main'}},
    {key: 'ga_session_id', value: {int_value: n // 9}},
    {key: 'firebase_event_origin', value: {string_value: 'auto'}}
] AS event_params,
user_id, md5(user_id) AS user_pseudo_id, 'ANDROID' AS platform, {id: 'org.example.app', version: '4.2'} AS app_info,
{category: 'mobile', operating_system: 'Android', language: 'nl-be'} AS device,
{country: 'Belgium', city: 'Ghent'} AS geo, {name: '(direct)', medium: '(none)'} AS traffic_source,
n % 5 AS batch_event_index
"""
_EVENTS = 'kind = "events"'
# Each input's file, columns, share of the rows, source and table.
_INPUTS = {
    "iso": ("log.csv", "user_id, strftime(time, '%Y-%m-%dT%H:%M:%SZ') AS timestamp, screen", 1, _EVENTS, "events"),
    "local": (
        "log.csv",
        "user_id, strftime(time, '%-m/%-d/%Y %-I:%M:%S %p') AS timestamp, screen",
        1,
        _EVENTS,
        "events",
    ),
    "parquet": ("log.parquet", "user_id, time AS timestamp, screen", 1, _EVENTS, "events"),
    "heart_rate": ("log.csv", "user_id, time AS timestamp, bpm", 1, 'kind = "heart_rate"', "heart_rate"),
    "ga4": ("log.json", _GA4, 0.2, 'preset = "ga4"', "events"),
}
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


def against_one_pass(name: str, rows: int, folder: Path) -> None:
    """One pass is DuckDB copying the same file to Parquet, sorted by user and time."""
    file_name, columns, share, source, table = _INPUTS[name]
    file = CACHE / f"ingest-{name}-{rows}" / file_name
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        duckdb.execute(f"COPY (SELECT {columns} FROM ({_LOG.format(rows=int(rows * share))})) TO '{file}'")
    time = "event_timestamp" if name == "ga4" else "timestamp"
    typed = f"read_csv('{file}', timestampformat = '%m/%d/%Y %I:%M:%S %p')" if name == "local" else f"'{file}'"
    statement = (
        f"SET temp_directory = '{folder}'; COPY (FROM {typed} ORDER BY user_id, {time}) TO '{folder}/pass.parquet'"
    )
    config, rounds = folder / "pulsepath.toml", []
    config.write_text(f'[[sources]]\n{source}\npath = "{file}"\n')
    for _ in ROUNDS:
        shutil.rmtree(folder / "lake", ignore_errors=True)
        tries = [measure_python(f"import duckdb; duckdb.execute({statement!r})") for _ in range(2)]
        rounds.append((measure_cli(config, "run", "--until", "ingest"), min(tries, key=lambda cost: cost.seconds)))
    size = sum(path.stat().st_size for path in (folder / "lake" / "data").rglob("*.parquet"))
    report_ratio(f"{name}, {_count(config, table):,} rows in a lake of {size / 1e6:.0f} MB", rounds)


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("inputs", nargs="*", default=[*_INPUTS, "apple_health"])
    options = parser.parse_args()
    for chosen in options.inputs:
        with tempfile.TemporaryDirectory() as scratch:
            if chosen == "apple_health":
                apple_health(Path(scratch))
            else:
                against_one_pass(chosen, options.rows, Path(scratch))
