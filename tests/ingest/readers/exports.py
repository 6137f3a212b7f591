"""Small exports in each vendor's format, and a way to read a file with no lake."""

import io
import json
import sqlite3
import struct
import zipfile
from datetime import datetime

import openpyxl
import pyarrow as pa
from fitdecode.utils import compute_crc
from fsspec.implementations.memory import MemoryFileSystem

from pulsepath.config.sources import IngestSettings, Source
from pulsepath.ingest.files import RawFile
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.reader import read_member
from pulsepath.ingest.unpack import members

NOON = 1709294400  # 2024-03-01 12:00 UTC
FIT_NOON = int((datetime(2024, 3, 1, 12) - datetime(1989, 12, 31)).total_seconds())


def rows_of(content, name="upload", **settings):
    """Each row's filled fields as the reader gives them, with its `line`."""
    content = content.encode() if isinstance(content, str) else content
    pattern = {"user_id_pattern": "{user_id}"} if "preset" in settings else {}
    resolved = ResolvedSource(Source(path=name, **pattern | settings), IngestSettings(), "UTC")
    (filesystem := MemoryFileSystem()).pipe("/read", content)
    found = []
    for member in members(RawFile(filesystem, "/read", name, len(content), datetime.min, ""), 200):
        rows = read_member(member, name, resolved, resolved.score)
        for table in rows.tables if rows else ():
            names = ["line", "problem", *(["json"] if rows.is_json else rows.names)]
            # Python has no type for a date after 9999.
            types = [pa.string() if pa.types.is_temporal(kind) else kind for kind in table.schema.types]
            for row in table.cast(pa.schema(zip(table.column_names, types, strict=True))).to_pylist():
                found.append(
                    {name: value for name, value in zip(names, row.values(), strict=True) if value is not None}
                )
    return found


def picked(rows, *names):
    return [tuple(row.get(name) for name in names) for row in rows]


def as_json(value):
    return json.dumps(value, indent=1).encode()


def as_zip(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()


def as_sqlite(script):
    db = sqlite3.connect(":memory:")
    db.executescript(script)
    return db.serialize()


def as_workbook(**sheets):
    workbook, output = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(output)
    return output.getvalue()


def apple(*records, doctype="<!DOCTYPE HealthData [<!ELEMENT HealthData ANY>]>"):
    return "\n".join(['<?xml version="1.0"?>', doctype, "<HealthData>", *records, "</HealthData>"]).encode()


def apple_record(value="72.5", kind="HeartRate", source="Watch", unit="count/min", start="12:00", end="12:00"):
    return (
        f'<Record type="HKQuantityTypeIdentifier{kind}" sourceName="{source}" unit="{unit}" '
        f'startDate="2024-03-01 {start}:00 +0000" endDate="2024-03-01 {end}:00 +0000" value="{value}"/>'
    )


def tcx(*points, doctype="", parent="Activity"):
    body = "\n".join(f"<Trackpoint>{point}</Trackpoint>" for point in points)
    return (
        f'<?xml version="1.0"?>{doctype}<TrainingCenterDatabase><{parent} Sport="Biking">'
        f'<Lap StartTime="2024-03-01T12:00:00Z"><TotalTimeSeconds>1800</TotalTimeSeconds>\n{body}</Lap>'
        f"<Creator><Name>Edge</Name></Creator></{parent}></TrainingCenterDatabase>"
    ).encode()


def tcx_point(bpm):
    return f"<Time>2024-03-01T12:00:00Z</Time><HeartRateBpm><Value>{bpm}</Value></HeartRateBpm>"


def fit(*messages):
    """Encodes messages given as (global number, {field number: (struct code, value)})."""
    body = b""
    for number, fields in messages:
        body += struct.pack("<BBBHB", 0x40, 0, 0, number, len(fields))
        for field, (code, _) in fields.items():
            body += bytes([field, struct.calcsize(code), {"B": 0x02, "H": 0x84, "I": 0x86}[code]])
        body += b"\0" + b"".join(struct.pack(f"<{code}", value) for code, value in fields.values())
    content = struct.pack("<BBHI4s", 12, 16, 100, len(body), b".FIT") + body
    return content + struct.pack("<H", compute_crc(content))


def fit_record(second, bpm):
    return 20, {253: ("I", second), 3: ("B", bpm)}


def intraday(*times, day="2024-02-29"):
    dataset = [{"time": time, "value": 70} for time in times]
    return as_json({"activities-heart": [{"dateTime": day}], "activities-heart-intraday": {"dataset": dataset}})


def _takeout(value, time="12:00:00"):
    return as_json([{"dateTime": f"03/01/24 {time}", "value": value}])


def _google_fit(kind, value, minutes):
    point = {"startTimeNanos": NOON * 10**9, "endTimeNanos": (NOON + 60 * minutes) * 10**9}
    point |= {"dataTypeName": f"com.google.{kind}", "fitValue": [{"value": value}]}
    return as_json({"Data Source": f"derived:com.google.{kind}:merged", "Data Points": [point]})


def _samsung(table, prefix, **fields):
    names, values = ",".join(prefix + name for name in fields), ",".join(map(str, fields.values()))
    return {f"com.samsung.{table}.20240302.csv": f"\ufeffcom.samsung.{table},6313005,3\n{names}\n{values},\n"}


def _open_mhealth(frame, **body):
    return {"header": {"user_id": "someone"}, "body": body | {"effective_time_frame": frame}}


START, ONE_ON, HALF_ON = "2024-03-01T12:00:00Z", "2024-03-01T12:01:00Z", "2024-03-01T12:30:00Z"
MINUTE, HALF_HOUR = {"startTime": START, "endTime": ONE_ON}, {"startTime": START, "endTime": HALF_ON}
_ORIGIN = {"metadata": {"dataOrigin": {"packageName": "com.ring"}, "device": {"model": "Gen 3"}}}
_GARMIN = {"userId": "g", "startTimeInSeconds": NOON, "startTimeOffsetInSeconds": 3600}
_SAMSUNG_MINUTE = {"start_time": "2024-03-01 12:00:00.000", "end_time": "2024-03-01 12:01:00.000"}

# The same day in each: a rate of 126 at noon, 110 steps in that minute, a half-hour's cycling, and 22 moderate and
# 5 vigorous minutes, by someone born on 6 May 1980. Each has those that its format can hold.
EXPORTS = {
    "apple_health": apple(
        '<Me HKCharacteristicTypeIdentifierDateOfBirth="1980-05-06"/>',
        apple_record("2.1", unit="count/s"),
        apple_record("55", "RestingHeartRate"),
        apple_record("110", "StepCount", unit="count", end="12:01"),
        apple_record("1", "AppleExerciseTime", unit="min", end="12:01"),
        '<Workout workoutActivityType="HKWorkoutActivityTypeCycling" duration="0.5" durationUnit="hr" '
        'startDate="2024-03-01 13:00:00 +0100" endDate="2024-03-01 13:30:00 +0100"><WorkoutEvent type="x"/></Workout>',
        '<ActivitySummary dateComponents="1969-12-30" appleExerciseTime="0"/>',
        '<ActivitySummary dateComponents="2024-02-29" activeEnergyBurned="0" appleExerciseTime="0"/>',
        '<ActivitySummary dateComponents="2024-03-01" activeEnergyBurned="400" appleExerciseTime="22"/>',
    ),
    "fitbit": as_zip(
        {
            "Global Export Data/heart_rate-2024-03-01.json": _takeout({"bpm": 126, "confidence": 2}),
            "Global Export Data/resting_heart_rate-2024-03-01.json": _takeout({"value": 55}),
            "Global Export Data/steps-2024-03-01.json": _takeout("110"),
            "Global Export Data/calories-2024-03-01.json": _takeout("1.2"),
            "Global Export Data/lightly_active_minutes-2024-03-01.json": _takeout("200", "00:00:00"),
            "Global Export Data/moderately_active_minutes-2024-03-01.json": _takeout("22", "00:00:00"),
            "Global Export Data/very_active_minutes-2024-03-01.json": _takeout("5", "00:00:00"),
            "Global Export Data/exercise-0.json": as_json(
                [{"activityName": "Cycling", "startTime": "03/01/24 12:00:00", "activeDuration": 1800000, "steps": 9}]
            ),
            "Your Profile/Profile.csv": "id,date_of_birth,age\nX,1980-05-06,43\n",
            "Your Profile/photo.jpg": b"\xff\xd8\xff\xe0",
        }
    ),
    "fitbit csv": as_zip(
        {
            "GoogleData/heart_rate_2024-03-01.csv": f"timestamp,beats per minute,data source\n{START},126.0,Charge 6\n",
            "GoogleData/daily_resting_heart_rate.csv": f"timestamp,beats per minute,data source\n{START},55,Charge 6\n",
            "GoogleData/heart_rate_readme.txt": "Columns:\ntimestamp - when\nbeats per minute - how fast\n",
            "GoogleData/steps_2024-03-01.csv": f"timestamp,steps,data source\n{START},110,Charge 6\n",
        }
    ),
    "google_health": as_json(
        {
            "dataPoints": [
                {"heartRate": {"sampleTime": {"physicalTime": START, "utcOffset": "3600s"}, "beatsPerMinute": "126"}},
                {"steps": {"interval": MINUTE, "count": "110"}},
                {"exercise": {"interval": HALF_HOUR, "exerciseType": "CYCLING", "metricsSummary": {"steps": "9"}}},
            ]
        }
    ),
    "google_fit": as_zip(
        {
            "a.json": _google_fit("heart_rate.bpm", {"fpVal": 126}, 0),
            "b.json": _google_fit("step_count.delta", {"intVal": 110}, 1),
            "c.json": _google_fit("activity.segment", {"intVal": 1}, 30),
            "still.json": _google_fit("activity.segment", {"intVal": 3}, 300),
            "weight.json": _google_fit("weight", {"fpVal": 80}, 0),
        }
    ),
    "health_connect": as_json(
        {
            "records": [
                {"samples": [{"time": START, "beatsPerMinute": 126}]} | _ORIGIN,
                {"samples": [{"time": START, "power": 200}]} | _ORIGIN,
                {"count": 110} | MINUTE | _ORIGIN,
                {"count": 7, "recordType": "WheelchairPushesRecord"} | MINUTE | _ORIGIN,
                {"exerciseType": 8} | HALF_HOUR | _ORIGIN,
            ]
        }
    ),
    "health_connect sqlite": as_zip(
        {
            "health_connect_export.db": as_sqlite(f"""
                CREATE TABLE heart_rate_record_table AS SELECT 1 AS row_id, 4 AS app_info_id;
                CREATE TABLE heart_rate_record_series_table AS
                    SELECT 1 AS parent_key, 126 AS beats_per_minute, {NOON}000 AS epoch_millis;
                CREATE TABLE steps_record_table AS
                    SELECT {NOON}000 AS start_time, {NOON + 60}000 AS end_time, 110 AS count, x'ff00' AS uuid;
                CREATE TABLE exercise_session_record_table AS
                    SELECT {NOON}000 AS start_time, {NOON + 1800}000 AS end_time, 4 AS exercise_type""")
        }
    ),
    "garmin": as_json(
        {
            "dailies": [
                _GARMIN
                | {"calendarDate": "2024-03-01", "activityType": "WALKING", "startTimeInSeconds": NOON - 900}
                | {"moderateIntensityDurationInSeconds": moderate, "vigorousIntensityDurationInSeconds": 300}
                | {"timeOffsetHeartRateSamples": samples}
                for moderate, samples in [(600, {}), (1320, {"900": 126})]
            ],
            "epochs": [
                _GARMIN | {"activityType": "WALKING", "intensity": "ACTIVE", "steps": 110, "durationInSeconds": 60}
            ],
            "activities": [_GARMIN | {"activityType": "CYCLING", "durationInSeconds": 1800}],
        }
    ),
    "samsung_health": as_zip(
        _samsung(
            "shealth.tracker.heart_rate",
            "com.samsung.health.heart_rate.",
            start_time="2024-03-01 12:00:00.000",
            time_offset="UTC+0200",
            heart_rate=126.0,
        )
        | _samsung(
            "shealth.tracker.pedometer_step_count", "com.samsung.health.step_count.", **_SAMSUNG_MINUTE, count=110
        )
        | _samsung("shealth.tracker.oxygen_saturation", "", **_SAMSUNG_MINUTE, heart_rate=60)
        | _samsung(
            "shealth.exercise",
            "com.samsung.health.exercise.",
            start_time="2024-03-01 12:00:00.000",
            duration=1800000,
            exercise_type=11007,
        )
        | _samsung("health.user_profile", "", key="birth_date", text_value="19800506")
    ),
    "oura": as_zip(
        {
            "heartrate.json": as_json({"data": [{"bpm": 126, "source": "awake", "timestamp": START}]}),
            "dailyactivity.csv": "day;high_activity_time;medium_activity_time\n2024-03-01;300;1320\n",
            "workout.json": as_json(
                {"data": [{"activity": "cycling", "start_datetime": START, "end_datetime": HALF_ON}]}
            ),
        }
    ),
    "open_mhealth": as_json(
        [
            _open_mhealth({"date_time": START}, heart_rate={"value": 126, "unit": "beats/min"}),
            _open_mhealth({"date_time": START}, heart_rate={"value": 190}, descriptive_statistic="maximum"),
            _open_mhealth(
                {"time_interval": {"end_date_time": ONE_ON, "duration": {"value": 60, "unit": "sec"}}}, step_count=110
            ),
            _open_mhealth(
                {"time_interval": {"start_date_time": START, "duration": {"value": 0.5, "unit": "h"}}},
                activity_name="cycling",
            ),
        ]
    ),
    "tcx": tcx(tcx_point(126)),
    "fit": fit(
        fit_record(FIT_NOON, 126),
        (55, {253: ("I", FIT_NOON), 5: ("B", 6), 3: ("I", 4000)}),
        (55, {253: ("I", FIT_NOON + 60), 5: ("B", 6), 3: ("I", 4110)}),
        (18, {253: ("I", FIT_NOON + 1800), 2: ("I", FIT_NOON), 5: ("B", 2), 7: ("I", 1800000), 8: ("I", 1800000)}),
    ),
}
