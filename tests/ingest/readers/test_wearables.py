import gzip
import io
import json
import re
import subprocess
import sys
import tracemalloc
from datetime import date, datetime
from xml.etree import ElementTree

import pytest

from pulsepath.errors import InputError
from pulsepath.ingest import wearables
from pulsepath.ingest.wearables import apple_health, detect, documents
from tests.ingest.conftest import Project
from tests.ingest.readers.exports import (
    EXPORTS,
    FIT_NOON,
    apple,
    apple_record,
    as_json,
    as_sqlite,
    as_zip,
    fit,
    fit_record,
    intraday,
    picked,
    rows_of,
    tcx,
    tcx_point,
)

SAMPLES = {
    "2013-06-01-183220.TCX.gz": "tcx",
    "2013-06-08-090442.TCX.gz": "tcx",
    "apple_export_a.xml": "apple_health",
    "apple_export_b.xml": "apple_health",
    "compressed-speed-distance.fit": "fit",
    "sample-activity-indoor-trainer.fit": "fit",
    "fitbit_takeout_heart_rate-2025-07-03.json": "fitbit",
    "fitbit_webapi_intraday.json": "fitbit",
    "googlefit_heart_rate.json": "google_fit",
}
NOON, ONE_ON = datetime(2024, 3, 1, 12), datetime(2024, 3, 1, 12, 1)
EXERCISE = ("heart_rate", "step_counts", "recorded_workouts", "activity_summaries", "users")


def rates(preset, content, name="upload"):
    return picked(rows_of(content, name, preset=preset), "timestamp", "bpm", "device_id", "line")


def source(preset):
    return f'[[sources]]\npreset = "{preset}"\npath = "{preset}/*/*"\nuser_id_pattern = "{preset}/{{user_id}}/"\n'


@pytest.fixture
def sample(shared):
    def content(name):
        stored = (shared / "data" / "formats" / "wearables" / name).read_bytes()
        return gzip.decompress(stored) if name.endswith(".gz") else stored

    return content


@pytest.fixture(scope="module")
def everyone(tmp_path_factory):
    """A person for each export, named after it, from one entry for each preset."""
    presets = {name.split()[0] for name in EXPORTS}
    app = Project(tmp_path_factory.mktemp("wearables"), "".join(map(source, presets)), checks=False)
    for name, content in EXPORTS.items():
        app.write(f"{name.split()[0]}/{name}/export", content)
    return app.run(*EXERCISE, day="2024-03-02")


def test_every_export_gives_its_heart_rate(everyone):
    assert everyone.rows("SELECT user_id, ts, bpm FROM heart_rate ORDER BY 1") == [
        (name, NOON, 126) for name in sorted(EXPORTS)
    ]
    assert everyone.rows("FROM rejected_rows") == []
    assert "no rows" not in everyone.said


def test_every_export_gives_its_steps(everyone):
    assert everyone.rows("SELECT user_id, ts, ended_at, steps FROM step_counts ORDER BY 1") == [
        (name, NOON, ONE_ON, 110) for name in sorted(EXPORTS.keys() - {"oura", "tcx"})
    ]


def test_every_export_gives_its_workouts(everyone):
    assert everyone.rows("SELECT user_id, ts, minutes, activity FROM recorded_workouts ORDER BY 1") == [
        (name, NOON, 30, "biking" if name == "tcx" else "cycling") for name in sorted(EXPORTS.keys() - {"fitbit csv"})
    ]


def test_active_minutes_and_birthdays_are_read_but_not_days_without_the_watch(everyone):
    day = date(2024, 3, 1)
    assert everyone.rows(
        "SELECT user_id, day, moderate_minutes, vigorous_minutes FROM activity_summaries ORDER BY 1"
    ) == [
        ("apple_health", day, 22, None),
        ("fitbit", day, 22, 5),
        ("garmin", day, 22, 5),
        ("oura", day, 22, 5),
    ]
    assert everyone.rows("SELECT user_id FROM users WHERE birth_date = '1980-05-06' ORDER BY 1") == [
        ("apple_health",),
        ("fitbit",),
        ("samsung_health",),
    ]


def test_people_who_gave_no_rows_are_counted_and_read_once_their_format_is_known(tmp_path, monkeypatch):
    app = Project(tmp_path, source("fitbit"), checks=False)
    for person in ("ann", "bob"):
        app.write(f"fitbit/{person}/export.zip", EXPORTS["fitbit"])
    for person in ("cyd", "dee", "eve"):
        app.write(f"fitbit/{person}/export.zip", EXPORTS["fitbit csv"])
    wearables.fingerprint.cache_clear()
    with monkeypatch.context() as earlier_release:
        layouts = wearables.vendor("fitbit").layouts
        for kind, known in list(layouts.items()):
            earlier_release.setitem(layouts, kind, known[:1])
        app.run("heart_rate")
    wearables.fingerprint.cache_clear()
    assert "3 of 5 people gave no rows" in app.said
    assert not re.search("cyd|dee|eve\\b", app.said)
    app.run("heart_rate")
    assert app.rows("SELECT count(*), count(DISTINCT user_id) FROM heart_rate") == [(5, 5)]


def test_an_apple_export_without_heart_rate_gives_the_minutes_and_the_age(tmp_path):
    app = Project(tmp_path, source("apple_health"), checks=False)
    export = apple(
        '<Me HKCharacteristicTypeIdentifierDateOfBirth="1986-01-01"/>',
        '<Workout workoutActivityType="HKWorkoutActivityTypeWalking" duration="30" durationUnit="min" '
        'startDate="2024-03-01 10:00:00 +0000" endDate="2024-03-01 10:30:00 +0000"/>',
        '<ActivitySummary dateComponents="2024-03-01" appleExerciseTime="30"/>',
    )
    app.write("apple_health/ann/export.zip", as_zip({"apple_health_export/导出.xml": export}))
    app.run("activity_daily", "users", day="2024-03-01")
    assert app.rows("SELECT met_minutes, year(birth_date) FROM activity_daily JOIN users USING (user_id)") == [
        (120, 1986)
    ]


def test_an_interval_of_heart_rate_keeps_its_end():
    rows = rows_of(apple(apple_record(end="12:10"), apple_record(unit="furlongs")), preset="apple_health")
    assert picked(rows, "ended_at", "bpm") == [("2024-03-01 12:10:00 +0000", "72.5"), (None, "in an unknown unit")]


def test_apples_exercise_minutes_add_up_where_there_is_no_summary():
    minutes = [apple_record("1", "AppleExerciseTime", source, "min") for source in ("Watch", "Watch", "Phone")]
    assert picked(rows_of(apple(*minutes), preset="apple_health", kind="activity"), "moderate_minutes") == [("2.0",)]


def test_googles_active_minutes_are_timed_and_light_ones_left_out():
    csv = "timestamp,light,moderate,very,data source\n2024-03-01T12:00:00Z,1,0,0,x\n2024-03-01T12:01:00Z,0,0,1,x\n"
    levels = [{"activityLevel": level, "activeMinutes": "7"} for level in ("LIGHT", "MODERATE", "VIGOROUS")]
    point = {"interval": {"startTime": "2024-03-01T13:00:00Z"}, "activeMinutesByActivityLevel": levels}
    export = as_zip({"a.csv": csv, "b.json": as_json({"dataPoints": [{"activeMinutes": point}]})})
    assert picked(rows_of(export, preset="fitbit", kind="workouts"), "timestamp", "minutes", "intensity") == [
        ("2024-03-01T12:01:00Z", "1.0", "vigorous"),
        ("2024-03-01 13:00:00Z", "7", "moderate"),
        ("2024-03-01 13:07:00Z", "7", "vigorous"),
    ]


@pytest.mark.parametrize("name", SAMPLES)
def test_real_files_are_known_by_content(sample, name):
    assert detect("upload", sample(name)[:65536]) == SAMPLES[name]


def test_click_logs_are_not_taken_for_wearables(shared):
    logs = [path for path in (shared / "data" / "formats" / "analytics").rglob("*") if path.is_file()]
    assert {detect(path.name, path.read_bytes()[:65536]) for path in logs} == {None}


@pytest.mark.parametrize("name", [name for name in SAMPLES if SAMPLES[name] == "tcx"])
def test_tcx_agrees_with_element_tree(sample, name):
    tree = ElementTree.fromstring(sample(name))
    points = [
        (p.findtext("{*}Time"), p.findtext("{*}HeartRateBpm/{*}Value")) for p in tree.iterfind(".//{*}Trackpoint")
    ]
    assert [row[:3] for row in rates("tcx", sample(name))] == [
        (*point, "Forerunner 310XT") for point in points if point[1]
    ]
    seconds = sum(float(lap.text) for lap in tree.iterfind(".//{*}Lap/{*}TotalTimeSeconds"))
    laps = rows_of(sample(name), preset="tcx", kind="workouts")
    assert sum(float(lap["minutes"]) for lap in laps) == pytest.approx(seconds / 60)


@pytest.mark.parametrize("name", ["apple_export_a.xml", "apple_export_b.xml"])
def test_apple_health_agrees_with_element_tree(sample, name):
    records = ElementTree.fromstring(sample(name)).findall("Record[@type='HKQuantityTypeIdentifierHeartRate']")
    assert records
    assert [(time, float(bpm), device) for time, bpm, device, _ in rates("apple_health", sample(name))] == [
        (record.get("startDate"), float(record.get("value")), record.get("sourceName")) for record in records
    ]


def test_a_real_apple_export_has_more_than_heart_rate(sample):
    def read(kind, *columns):
        return picked(rows_of(sample("apple_export_b.xml"), preset="apple_health", kind=kind), *columns)

    assert read("workouts", "minutes", "activity") == [("5.194123", "running")]
    assert read("activity", "day", "moderate_minutes") == [("2016-11-15", "68.0"), ("2016-11-16", "39.0")]
    assert read("users", "birth_date") == [("1990-01-01",)]


def test_real_json_files(sample):
    takeout = sample("fitbit_takeout_heart_rate-2025-07-03.json")
    rows = rates("fitbit", takeout)
    assert [row[1].encode() for row in rows] == re.findall(rb'"bpm" : (\d+)', takeout)
    assert rows[0] == ("2025-07-03T22:01:29Z", "72", "fitbit", 1)
    assert rates("fitbit", sample("fitbit_webapi_intraday.json"))[-1] == ("2015-08-21T00:05:00", "65", "fitbit", 5)
    assert [row[:2] for row in rates("google_fit", sample("googlefit_heart_rate.json"))] == [
        ("1422632268186000000", "54"),
        ("1436538872914000000", "58.0"),
    ]


def test_real_fit_files(sample):
    """The counts and sums are those of Garmin's FIT SDK for the first file, and of fitparse for the second."""
    dated = rates("fit", sample("sample-activity-indoor-trainer.fit"))
    assert (len(dated), sum(int(row[1]) for row in dated)) == (2263, 334352)
    assert dated[0][:3] == ("2011-11-02T12:54:19Z", "81", "garmin 3818583228")
    clockless = rates("fit", sample("compressed-speed-distance.fit"))
    assert (len(clockless), sum(int(row[1]) for row in clockless)) == (754, 128573)
    assert clockless[0][0] == "2012-02-13T11:16:21"  # 3,882 s before the workout's end, at 12:21:03 local time
    sessions = rows_of(sample("compressed-speed-distance.fit"), preset="fit", kind="workouts")
    assert picked(sessions, "timestamp", "minutes", "activity") == [("2012-02-13T11:16:16", "62.879167", "running")]


def test_apple_health_reads_the_malformed_exports_of_ios_16():
    content = apple(
        '<WorkoutStatistics type="HKQuantityTypeIdentifierHeartRate" startDate="a" startDate="b"/>',
        apple_record(source="Ann &amp; Bo\v> 1"),
        apple_record(kind="HeartRateVariabilitySDNN"),
        f"<!-- {apple_record()}\n-->",
        apple_record("high").replace('"', "'"),
        apple_record()[:70],
        doctype="<!DOCTYPE HealthData [<!ATTLIST VisionPrescription brand CDATA #IMPLIED <!ELEMENT RightEye EMPTY>]>",
    )
    assert [row[1:] for row in rates("apple_health", content)] == [
        ("72.5", "Ann & Bo > 1", 5),
        ("high", "Watch", 9),
        (None, None, 10),
    ]


def test_apple_health_is_the_same_wherever_its_blocks_end(monkeypatch):
    content = apple(*(line for n in range(20) for line in (apple_record(n), f"<!-- {apple_record(999)} -->")))
    for size in range(250, 550):
        monkeypatch.setattr(apple_health, "BLOCK_BYTES", size)
        found = apple_health.records(io.BytesIO(content), {"HKQuantityTypeIdentifierHeartRate"})
        assert [(record["value"], line) for line, record in found] == [(str(n), 4 + 2 * n) for n in range(20)]


def test_apple_health_is_streamed():
    stream = io.BytesIO(apple(*[apple_record(), *[apple_record(kind="StepCount")] * 300] * 1000))
    tracemalloc.start()
    rows = sum(1 for _ in apple_health.records(stream, {"HKQuantityTypeIdentifierHeartRate"}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 1000
    assert peak < stream.tell() / 5


def test_entities_are_refused():
    doctype = '<!DOCTYPE HealthData [<!ENTITY rate "80">]>'
    for preset, content in [
        ("apple_health", apple(apple_record("&rate;"), doctype=doctype)),
        ("tcx", tcx(tcx_point("&rate;"), doctype=doctype)),
    ]:
        with pytest.raises(InputError, match="entities"):
            rates(preset, content)


def test_tcx_takes_recorded_points_that_have_a_heart_rate():
    points = [tcx_point(" 80 "), "<Time>2024-03-01T12:00:01Z</Time>", "<HeartRateBpm><Value/></HeartRateBpm>"]
    assert rates("tcx", b"  \n " + tcx(*points)) == [("2024-03-01T12:00:00Z", "80", "Edge", 3), (None, "", "Edge", 5)]
    assert rates("tcx", tcx(*points, parent="Course")) == []


def test_fit_monitoring_times_roll_over_and_may_step_back():
    before_rollover = FIT_NOON - FIT_NOON % 2**16 - 60
    readings = [(55, {26: ("H", low_bits), 27: ("B", 60)}) for low_bits in (2**16 - 120, 2**16 - 30, 30)]
    rows = rates("fit", fit(fit_record(before_rollover, 90), *readings, fit_record(FIT_NOON, 0xFF)))
    times = [datetime.fromisoformat(row[0]) for row in rows]
    assert [(time - times[0]).total_seconds() for time in times] == [0, -60, 30, 90]


def test_fit_without_any_clock_invents_no_date():
    assert rates("fit", fit(fit_record(500, 90))) == [("500 s after power-on", "90", None, 1)]


def test_fitbit_responses_may_cross_one_midnight():
    rows = rates("fitbit", intraday("23:59:00", "noon", "00:00:00"))
    assert [row[0] for row in rows] == ["2024-02-29T23:59:00", "2024-02-29Tnoon", "2024-03-01T00:00:00"]
    with pytest.raises(InputError, match="out of order"):
        rates("fitbit", intraday("23:00:00", "12:00:00", "01:00:00"))


RING = {
    "samples": [{"time": "2024-03-01T12:00:00Z", "beatsPerMinute": 255}, {"time": "\ud800"}],
    "metadata": {"dataOrigin": "com.ring"},
}


@pytest.mark.parametrize(
    "content",
    [
        as_json(RING),
        as_json({"metadata": {}, "records": [{"samples": [{"time": "1", "power": 2}]}, RING]}),
        as_json({"recordType": "StepsRecord"}) + b"\n" + as_json(RING),
        json.dumps([RING]).encode("utf-16"),
    ],
    ids=["bare", "wrapped", "lines", "utf-16"],
)
def test_health_connect_in_any_wrapping(content):
    assert detect("upload", content) == "health_connect"
    assert [row[:3] for row in rates("health_connect", content)] == [
        ("2024-03-01T12:00:00Z", "255", "com.ring"),
        ("?", None, "com.ring"),
    ]


def test_a_view_in_an_sqlite_export_is_not_run():
    endless = "WITH RECURSIVE n(epoch_millis) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT * FROM n"
    with pytest.raises(InputError, match="SQLite"):
        rates("health_connect", as_sqlite(f"CREATE VIEW heart_rate_record_series_table AS {endless}"))


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_that_is_cut_short_gives_no_rows_as_if_whole(name):
    content = EXPORTS[name]
    for length in range(1, len(content), len(content) // 40):
        try:
            assert rates(name.split()[0], content[:length]) == []
        except EOFError as error:
            assert str(error)


def test_whole_documents_have_a_size_limit(monkeypatch):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        rates("tcx", EXPORTS["tcx"])


def test_names_decide_only_where_content_does_not():
    assert detect("a/heart_rate-2024-03-01.json", b"[]") == "fitbit"
    assert detect("a/resting_heart_rate-2024-03-01.json", b'[{"dateTime": "1", "value": {"value": 60}}]') is None
    assert detect("a/export_cda.xml", b'<?xml version="1.0"?><ClinicalDocument>') is None
    assert detect("RUN.FIT.gz", b"") == "fit"
    assert detect("run.fit", EXPORTS["tcx"]) == "tcx"


def test_a_plain_source_is_told_of_the_preset():
    with pytest.raises(InputError, match='set preset = "apple_health"'):
        rows_of(EXPORTS["apple_health"], kind="heart_rate")


def test_planning_imports_no_reader():
    code = "import sys, pulsepath.ingest.wearables; sys.exit('fitdecode' in sys.modules or 'pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
