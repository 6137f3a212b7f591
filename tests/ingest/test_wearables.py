import gzip
import io
import json
import random
import re
import struct
import subprocess
import sys
import tracemalloc
from datetime import datetime
from xml.etree import ElementTree

import pytest
from fitdecode.utils import compute_crc

from pulsepath.errors import InputError
from pulsepath.ingest.wearables import READERS, apple_health, detect, documents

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
FIT_NOON = int((datetime(2024, 3, 1, 12) - datetime(1989, 12, 31)).total_seconds())


def read(format_name, content):
    batches = READERS[format_name](io.BytesIO(content))
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


def as_json(value):
    return json.dumps(value, indent=1).encode()


def apple(*records, doctype="<!DOCTYPE HealthData [<!ELEMENT HealthData ANY>]>"):
    return "\n".join(['<?xml version="1.0"?>', doctype, "<HealthData>", *records, "</HealthData>"]).encode()


def apple_record(value="72.5", kind="HeartRate", source="Watch"):
    return (
        f'<Record type="HKQuantityTypeIdentifier{kind}" sourceName="{source}" '
        f'startDate="2024-03-01 12:00:00 +0530" value="{value}"/>'
    )


def tcx(*points, doctype="", parent="Activity"):
    body = "\n".join(f"<Trackpoint>{point}</Trackpoint>" for point in points)
    return (
        f'<?xml version="1.0"?>{doctype}<TrainingCenterDatabase><{parent}>\n{body}'
        f"<Creator><Name>Edge</Name></Creator></{parent}></TrainingCenterDatabase>"
    ).encode()


def tcx_point(bpm):
    return f"<Time>2024-03-01T12:00:00Z</Time><HeartRateBpm><Value>{bpm}</Value></HeartRateBpm>"


def fit(*messages):
    """Encode messages given as (global number, {field number: (struct code, value)})."""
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


HEALTH_CONNECT = {
    "samples": [{"time": "2024-03-01T12:00:00Z", "beatsPerMinute": 255}, {"time": "soon"}],
    "metadata": {"dataOrigin": {"packageName": "com.ring"}, "device": {"model": "Gen 3"}},
}
GOOGLE_TAKEOUT = {
    "Data Source": "derived:com.google.heart_rate.bpm:com.google.android.gms:merge_heart_rate_bpm",
    "Data Points": [
        {"fitValue": [{"value": {"fpVal": 61.5}}], "startTimeNanos": 1709294400250000000, "originDataSourceId": ""},
        {"fitValue": [], "startTimeNanos": "9" * 40},
        {"dataTypeName": "com.google.weight", "fitValue": [{"value": {"fpVal": 80}}], "startTimeNanos": 1},
    ],
}
FILES = {
    "apple_health": apple(apple_record(), apple_record(source="Zoë")),
    "tcx": tcx(tcx_point(80), tcx_point(81)),
    "fit": fit(fit_record(FIT_NOON, 80), fit_record(FIT_NOON + 1, 81)),
    "fitbit": intraday("10:00:00", "10:01:00"),
    "google_fit": as_json(GOOGLE_TAKEOUT),
    "health_connect": as_json([HEALTH_CONNECT]),
}


@pytest.fixture
def sample(shared):
    def content(name):
        stored = (shared / "data" / "formats" / "wearables" / name).read_bytes()
        return gzip.decompress(stored) if name.endswith(".gz") else stored

    return content


@pytest.mark.parametrize("name", SAMPLES)
def test_real_files_are_known_by_content_and_have_iso_times(sample, name):
    assert detect("upload", sample(name)[:65536]) == SAMPLES[name]
    rows = read(SAMPLES[name], sample(name))
    assert rows
    assert all(2011 <= datetime.fromisoformat(time).year <= 2025 and 40 < float(bpm) < 210 for time, bpm, *_ in rows)


def test_click_logs_are_not_taken_for_wearables(shared):
    logs = [path for path in (shared / "data" / "formats" / "analytics").rglob("*") if path.is_file()]
    assert {detect(path.name, path.read_bytes()[:65536]) for path in logs} == {None}


@pytest.mark.parametrize("name", [name for name in SAMPLES if SAMPLES[name] == "tcx"])
def test_tcx_agrees_with_element_tree(sample, name):
    points = ElementTree.fromstring(sample(name)).iterfind(".//{*}Trackpoint")
    expected = [(point.findtext("{*}Time"), point.findtext("{*}HeartRateBpm/{*}Value")) for point in points]
    assert [row[:3] for row in read("tcx", sample(name))] == [
        (time, bpm, "Forerunner 310XT") for time, bpm in expected if bpm
    ]


@pytest.mark.parametrize("name", ["apple_export_a.xml", "apple_export_b.xml"])
def test_apple_health_agrees_with_element_tree(sample, name):
    records = ElementTree.fromstring(sample(name)).iterfind("Record[@type='HKQuantityTypeIdentifierHeartRate']")
    assert [row[:3] for row in read("apple_health", sample(name))] == [
        (
            datetime.strptime(record.get("startDate"), "%Y-%m-%d %H:%M:%S %z").isoformat(),
            *map(record.get, ["value", "sourceName"]),
        )
        for record in records
    ]


def test_real_json_files(sample):
    takeout = sample("fitbit_takeout_heart_rate-2025-07-03.json")
    rows = read("fitbit", takeout)
    assert [row[1].encode() for row in rows] == re.findall(rb'"bpm" : (\d+)', takeout)
    assert rows[0] == ("2025-07-03T22:01:29Z", "72", "fitbit", 1)
    assert read("fitbit", sample("fitbit_webapi_intraday.json"))[-1] == ("2015-08-21T00:05:00", "65", "fitbit", 5)
    assert [row[:2] for row in read("google_fit", sample("googlefit_heart_rate.json"))] == [
        ("2015-01-30T15:37:48.186000+00:00", "54"),
        ("2015-07-10T14:34:32.914000+00:00", "58.0"),
    ]


def test_real_fit_files(sample):
    """The counts and sums are those of Garmin's FIT SDK for the first file, and of fitparse for the second."""
    dated = read("fit", sample("sample-activity-indoor-trainer.fit"))
    assert (len(dated), sum(int(row[1]) for row in dated)) == (2263, 334352)
    assert dated[0][:3] == ("2011-11-02T12:54:19Z", "81", "garmin 3818583228")
    clockless = read("fit", sample("compressed-speed-distance.fit"))
    assert (len(clockless), sum(int(row[1]) for row in clockless)) == (754, 128573)
    assert clockless[0][0] == "2012-02-13T11:16:21"  # 3,882 s before the workout's end, at 12:21:03 local time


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
    assert read("apple_health", content) == [
        ("2024-03-01T12:00:00+05:30", "72.5", "Ann & Bo > 1", 5),
        ("2024-03-01T12:00:00+05:30", "high", "Watch", 9),
        (None, None, None, 10),
    ]


def test_apple_health_is_the_same_wherever_its_blocks_end(monkeypatch):
    content = apple(*(line for n in range(20) for line in (apple_record(n), f"<!-- {apple_record(999)} -->")))
    expected = [(str(n), 4 + 2 * n) for n in range(20)]
    for size in range(200, 500):
        monkeypatch.setattr(apple_health, "BLOCK_BYTES", size)
        assert [(bpm, line) for _, bpm, _, line in read("apple_health", content)] == expected


def test_apple_health_is_streamed():
    stream = io.BytesIO(apple(*[apple_record(), *[apple_record(kind="StepCount")] * 400] * 1000))
    tracemalloc.start()
    rows = sum(1 for _ in apple_health.samples(stream))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 1000
    assert peak < stream.tell() / 5


def test_entities_are_refused():
    doctype = '<!DOCTYPE HealthData [<!ENTITY rate "80">]>'
    for format_name, content in [
        ("apple_health", apple(apple_record("&rate;"), doctype=doctype)),
        ("tcx", tcx(tcx_point("&rate;"), doctype=doctype)),
    ]:
        with pytest.raises(InputError, match="entities"):
            read(format_name, content)


def test_tcx_takes_recorded_points_that_have_a_heart_rate():
    points = [tcx_point(" 80 "), "<Time>2024-03-01T12:00:01Z</Time>", "<HeartRateBpm><Value/></HeartRateBpm>"]
    assert read("tcx", b"  \n " + tcx(*points)) == [("2024-03-01T12:00:00Z", "80", "Edge", 3), (None, "", "Edge", 5)]
    assert read("tcx", tcx(*points, parent="Course")) == []


def test_fit_monitoring_times_roll_over():
    before_rollover = FIT_NOON - FIT_NOON % 2**16 - 60
    readings = [(55, {26: ("H", low_bits), 27: ("B", 60)}) for low_bits in (2**16 - 30, 30)]
    rows = read("fit", fit(fit_record(before_rollover, 90), *readings, fit_record(FIT_NOON, 0xFF)))
    times = [datetime.fromisoformat(row[0]) for row in rows]
    assert [(time - times[0]).seconds for time in times] == [0, 30, 90]


def test_fit_without_any_clock_invents_no_date():
    assert read("fit", fit(fit_record(500, 90))) == [("500 s after power-on", "90", None, 1)]


def test_fitbit_responses_may_cross_one_midnight():
    rows = read("fitbit", intraday("23:59:00", "noon", "00:00:00"))
    assert [row[0] for row in rows] == ["2024-02-29T23:59:00", "2024-02-29Tnoon", "2024-03-01T00:00:00"]
    with pytest.raises(InputError, match="out of order"):
        read("fitbit", intraday("23:00:00", "12:00:00", "01:00:00"))
    with pytest.raises(InputError, match="detail level"):
        read("fitbit", as_json({"activities-heart": [{"dateTime": "2024-02-29"}]}))


def test_fitbit_takeout_is_month_first_and_in_utc():
    content = as_json([{"dateTime": "03/01/24 12:00:00", "value": {"bpm": 70}}, {"dateTime": "\ud800"}])
    assert read("fitbit", content) == [("2024-03-01T12:00:00Z", "70", "fitbit", 1), ("?", None, "fitbit", 2)]


def test_google_fit_takeout():
    assert read("google_fit", FILES["google_fit"]) == [
        ("2024-03-01T12:00:00.250000+00:00", "61.5", None, 1),
        ("9" * 40, None, None, 2),
    ]


@pytest.mark.parametrize(
    "content",
    [
        as_json(HEALTH_CONNECT),
        as_json({"metadata": {}, "records": [{"samples": [{"time": "1", "power": 2}]}, HEALTH_CONNECT]}),
        as_json({"recordType": "StepsRecord"}) + b"\n" + as_json(HEALTH_CONNECT),
        json.dumps([HEALTH_CONNECT]).encode("utf-16"),
    ],
    ids=["bare", "wrapped", "lines", "utf-16"],
)
def test_health_connect_in_any_wrapping(content):
    assert detect("upload", content) == "health_connect"
    assert read("health_connect", content) == [
        ("2024-03-01T12:00:00Z", "255", "com.ring Gen 3", 1),
        ("soon", None, "com.ring Gen 3", 2),
    ]


@pytest.mark.parametrize("format_name", READERS)
def test_a_file_cut_anywhere_is_unfinished(format_name):
    for length in range(len(FILES[format_name])):
        with pytest.raises(EOFError):
            read(format_name, FILES[format_name][:length])


@pytest.mark.parametrize("format_name", READERS)
def test_other_formats_are_refused(format_name):
    assert detect("upload", FILES[format_name]) == format_name
    for content in [*(FILES[other] for other in FILES if other != format_name), b"user,time,bpm\n1,2,3\n", b"[" * 9999]:
        with pytest.raises(InputError):
            read(format_name, content)


@pytest.mark.parametrize("format_name", READERS)
def test_damage_is_read_or_refused_but_never_a_crash(format_name):
    rng, refused = random.Random(0), 0
    for _ in range(500):
        content = bytearray(FILES[format_name])
        content[rng.randrange(len(content))] = rng.choice([rng.randrange(256), *b'"<>[]{}0'])
        try:
            read(format_name, bytes(content))
        except (InputError, EOFError):
            refused += 1
    assert refused


def test_whole_documents_have_a_size_limit(monkeypatch):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        read("tcx", FILES["tcx"])


def test_names_decide_only_where_content_does_not():
    assert detect("a/heart_rate-2024-03-01.json", b"[]") == "fitbit"
    assert detect("a/resting_heart_rate-2024-03-01.json", b'[{"dateTime": "1", "value": {"value": 60}}]') is None
    assert detect("a/export_cda.xml", b'<?xml version="1.0"?><ClinicalDocument>') is None
    assert detect("RUN.FIT.gz", b"") == "fit"
    assert detect("run.fit", FILES["tcx"]) == "tcx"


def test_detection_imports_no_reader():
    code = "import sys, pulsepath.ingest.wearables; sys.exit('fitdecode' in sys.modules or 'pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
