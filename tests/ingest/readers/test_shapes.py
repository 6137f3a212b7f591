import io
import json
from datetime import date, datetime, time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pulsepath.errors import InputError
from pulsepath.ingest.formats import json_records
from tests.ingest.readers.exports import NOON, as_json, as_sqlite, as_workbook, picked, rows_of

TIMES = ["2024-03-01T12:00:00", "2024-03-01T12:00:30"]
SAMPLES = [{"timestamp": TIMES[0], "bpm": 120}, {"timestamp": TIMES[1], "bpm": 121}]
EXPECTED = [("ann", "2024-03-01 12:00:00", 120), ("ann", "2024-03-01 12:00:30", 121)]
ANN = {"user_id": "ann"}


def as_parquet(*records):
    pq.write_table(pa.Table.from_pylist(list(records)), output := io.BytesIO())
    return output.getvalue()


def in_a_cell(value):
    return '"' + json.dumps(value).replace('"', '""') + '"'


FLAT = "user_id,timestamp,bpm\n" + "".join(f"ann,{one['timestamp']},{one['bpm']}\n" for one in SAMPLES)
FROM_START = {"timestamp": "start", "bpm": "rates"}
SHAPES = {
    "a list in a record": (
        [ANN | {"hr": {"samples": SAMPLES}}],
        {"timestamp": "hr.samples.timestamp", "bpm": "hr.samples.bpm"},
    ),
    "a list, found by its fields' names": ([ANN | {"hr": {"samples": SAMPLES}}], {}),
    "a list in each of a list": (
        as_json({"user": {"ref": "ann"}, "data": [{"detail": {"hr": [one]}} for one in SAMPLES]}),
        {"user_id": "user.ref", "timestamp": "detail.hr.timestamp", "bpm": "detail.hr.bpm"},
    ),
    "a list in a cell": (f"user_id,samples\nann,{in_a_cell(SAMPLES)}\nbob,[]\n", {"bpm": "samples.bpm"}),
    "a list in Parquet": (as_parquet(ANN | {"samples": SAMPLES}), {}),
    "two lists side by side": ([ANN | {"timestamp": TIMES, "bpm": [120, 121]}], {}),
    "pairs": ([ANN | {"rates": [[NOON * 1000, 120], [NOON * 1000 + 30_000, 121]]}], {"bpm": "rates"}),
    "pairs by place": ([ANN | {"v": [[120, NOON], [121, NOON + 30]]}], {"timestamp": "v.*.1", "bpm": "v.*.0"}),
    "a map of offsets": ([ANN | {"start": NOON, "rates": {"0": 120, "30": 121}}], FROM_START),
    "a map of offsets, named": (
        [ANN | {"start": TIMES[0], "rates": {"0": 120, "30": 121}}],
        {"timestamp": "start + rates.#", "bpm": "rates.*"},
    ),
    "a map of times": ([ANN | {"bpm": dict(zip(TIMES, [120, 121], strict=True))}], {}),
    "a map of clocks": ([ANN | {"start": "2024-03-01", "rates": {"12:00:00": 120, "12:00:30": 121}}], FROM_START),
    "offsets in a list": (
        [ANN | {"timestamp": NOON * 1000, "s": [{"offset_ms": 0, "bpm": 120}, {"offset_ms": 30_000, "bpm": 121}]}],
        {},
    ),
    "the record's time beside its samples' own": (
        [ANN | {"timestamp": NOON + 999, "s": [{"at": NOON, "bpm": 120}, {"at": NOON + 30, "bpm": 121}]}],
        {},
    ),
    "maps in a list": (
        [ANN | {"days": [{"start": NOON - 60, "rates": {"60": 120, "90": 121}}]}],
        {"timestamp": "days.start", "bpm": "days.rates"},
    ),
    "values at an interval": ([ANN | {"start": TIMES[0], "interval": 30.0, "rates": [120, 121]}], FROM_START),
    "the user before an envelope's list": (as_json(ANN | {"device_id": "w", "samples": SAMPLES}), {}),
    "the user after an envelope's list": (as_json({"samples": SAMPLES} | ANN), {}),
    "the date in an envelope": (
        as_json(ANN | {"date": "2024-03-01", "rows": [{"time": t[11:], "bpm": 120 + n} for n, t in enumerate(TIMES)]}),
        {"timestamp": "time"},
    ),
    "a date and a time": (
        "user_id,date,time,heartRate\nann,2024-03-01,12:00:00,120\nann,2024-03-01,12:00:30,121\n",
        {"timestamp": "date", "bpm": "heartRate"},
    ),
    "a date and a time, unnamed": (
        "user_id;Time;Date;bpm\nann;12:00;1 Mar 2024;120\nann;12:00:30;1 Mar 2024;121\n",
        {},
    ),
    "a date and a time, named": (
        "user_id,d,other,t,bpm\nann,2024-03-01,09:00,12:00:00 PM,120\nann,2024-03-01,09:00,12:00:30 PM,121\n",
        {"timestamp": "d + t"},
    ),
    "a typed date and time": (
        as_parquet(*(ANN | {"day": date(2024, 3, 1), "at": time(12, 0, 30 * n), "bpm": 120 + n} for n in (0, 1))),
        {"timestamp": "day"},
    ),
    "a unit on each row": (f"user_id,timestamp,bpm,unit\nann,{TIMES[0]},2,count/s\nann,{TIMES[1]},121,count/min\n", {}),
    "a workbook": (
        as_workbook(
            Notes=[["Made by", "the clinic"]],
            Rates=[["Heart rates"], [], ["User ID", "Date", "Time", "BPM", "Note"]]
            + [["ann", datetime(2024, 3, 1), time(12, 0, 30 * n), 120.0 + n] for n in (0, 1)],
        ),
        {"timestamp": "Date"},
    ),
    "an SQLite file": (
        as_sqlite(f"""CREATE TABLE people (user_id); CREATE TABLE "the rates" (user_id, timestamp, bpm, raw);
            INSERT INTO "the rates" VALUES ('ann', {NOON}, 120, x'ff'),
                ('ann', {NOON + 30}, 121, 'a' || char(13) || 'b')"""),
        {},
    ),
    "titled sections": (f"Body\nDate,Weight\n2024-03-01,80\n\nHeart\n{FLAT}\nSleep\nuser_id,timestamp\nann,1\n", {}),
    "zstd": (pa.compress(FLAT.encode(), "zstd", asbytes=True), {}),
}


@pytest.mark.parametrize(("content", "columns"), SHAPES.values(), ids=SHAPES)
def test_every_shape_gives_every_sample(read, content, columns):
    result = read(content, kind="heart_rate", columns=columns)
    assert result.kept("user_id", "ts", "bpm") == EXPECTED
    assert result.rejected == []
    assert len(set(result.kept("line"))) == 2


def test_a_document_longer_than_a_record_may_be_is_streamed(read):
    document = as_json({"hr": [{"t": NOON + n, "v": 60 + n} for n in range(100)]} | ANN)
    result = read(
        document, kind="heart_rate", columns={"timestamp": "hr.t", "bpm": "hr.v"}, limits={"max_line_bytes": 1024}
    )
    assert result.kept("user_id", "bpm") == [("ann", 60 + n) for n in range(100)]


def test_an_envelopes_value_that_comes_too_late_is_refused(monkeypatch):
    monkeypatch.setattr(json_records, "_HELD_CHARACTERS", 10)
    with pytest.raises(InputError, match="'user_id' comes after"):
        rows_of(as_json({"samples": SAMPLES} | ANN), kind="heart_rate")


def test_an_events_own_list_is_not_samples_and_an_envelopes_id_is_no_events(read):
    event = ANN | {"timestamp": TIMES[0], "items": [{"name": "first"}, {"name": "second"}]}
    assert read([event], columns={"screen": "items.name"}).kept("screen") == ["first"]
    [row] = rows_of(as_json({"event_id": "batch 1", "events": [event]}), kind="events")
    assert "batch 1" not in row["json"]


def test_samples_keep_their_optional_fields_and_an_empty_page_has_no_rows(read):
    visit = ANN | {
        "visit": {"steps": [{"timestamp": at, "screen": name} for at, name in zip(TIMES, "ab", strict=True)]}
    }
    assert read([visit]).kept("screen") == ["a", "b"]
    assert rows_of(as_json({"data": [], "next_token": None}), kind="heart_rate") == []


def test_a_format_for_the_date_does_not_lose_the_time_of_day(read):
    for day, pattern in [("45364", "spreadsheet"), ("13/03/2024", "%d/%m/%Y")]:
        content = f"user_id,date,time,bpm\nann,{day},10:05,120\n"
        result = read(content, kind="heart_rate", columns={"timestamp": "date"}, timestamp_format=pattern)
        assert result.kept("ts") == ["2024-03-13 10:05:00"]


def test_a_row_without_its_time_of_day_is_not_put_at_midnight(read):
    content = "user_id,date,time,bpm\nann,2024-03-01,12:00,120\nann,2024-03-01,,121\n"
    result = read(content, kind="heart_rate", columns={"timestamp": "date"})
    assert (result.kept("bpm"), [line for line, _ in result.rejected]) == ([120], [3])


def test_a_broken_record_among_lists_is_set_aside(read):
    line = json.dumps(ANN | {"hr": {"samples": SAMPLES}})
    result = read(f"{line}\n{line[:40]}\n{line}\n", kind="heart_rate")
    assert (result.kept("line"), result.rejected) == ([1, 2, 4, 5], [(3, "not a JSON object")])


def test_durations_are_read_in_their_units(read):
    def minutes(name, *values, **settings):
        content = f"user_id,date,start time,{name}\n" + "".join(f"ann,2024-03-01,12:00,{value}\n" for value in values)
        rows = read(content, kind="workouts", columns={"timestamp": "date", "minutes": name}, **settings)
        return rows.kept("ts", "minutes")

    half_hour = [("2024-03-01 12:00:00", 30)]
    assert minutes("duration", "00:30:00", "PT30M") == half_hour * 2
    assert minutes("Duration (s)", 1800) == minutes("durationMillis", 1_800_000) == half_hour
    assert minutes("length", 0.5, units={"minutes": "hours"}) == minutes("mins", 30) == half_hour
    columns = {"moderate_minutes": "medium_activity_time", "vigorous_minutes": "high_activity_time"}
    day = ANN | {"day": "2024-03-01", "medium_activity_time": 1320, "high_activity_time": 0}
    assert read([day], kind="activity", columns=columns).kept("moderate_minutes") == [22]


def test_a_sheet_is_chosen_by_name_where_several_fit():
    workbook = as_workbook(Old=[["user_id", "age"], ["a", 1]], New=[["user_id", "age"], ["007", 2.5], [10**17, None]])
    with pytest.raises(InputError, match="set table"):
        rows_of(workbook, kind="users")
    with pytest.raises(InputError, match="no sheet or table called 'Newest'"):
        rows_of(workbook, kind="users", table="Newest")
    rows = rows_of(workbook, kind="users", table="new")
    assert picked(rows, "line", "user_id", "age") == [(2, "007", "2.5"), (3, "1.000000e+17", "")]


def test_snowplows_stream_has_no_quoting(read):
    def line(title):
        fields = {3: "2024-03-01 12:00:00", 5: "page_view", 6: title, 12: "ann", 30: title, 35: "/home"}
        return "\t".join(fields.get(position, "") for position in range(131)) + "\n"

    result = read(line('"Open') + line('Shut"') + line('"Quoted" title'), preset="snowplow")
    assert (result.kept("screen"), result.rejected) == (["/home"] * 3, [])


REFUSED = {
    "samples without times": (as_json(ANN | {"timestamp": NOON, "bpm": [120, 121]}), "no time of their own"),
    "two times of day": ("user_id,timestamp,woke,slept,bpm\nann,2024-03-01,07:00,23:00,60\n", r'"date \+ time"'),
    "a clock of something else": ("user_id,timestamp,video,bpm\nann,2024-03-01,00:07:00,60\n", "date alone"),
    "numbers after a date": (as_json(ANN | {"timestamp": "2024-03-01", "bpm": {"720": 60}}), "units.timestamp"),
    "a damaged name in Parquet": (as_parquet(ANN).replace(b"user_id", b"user\xffid"), "footer is damaged"),
    "damaged text in Parquet": (as_parquet(ANN).replace(b"ann", b"a\xffn"), "data is damaged"),
    "a zstd bomb": (pa.compress(FLAT.encode() + (b" " * 99_999 + b"\n") * 200, "zstd", asbytes=True), "max_expansion"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_is_ambiguous_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        rows_of(content, kind="heart_rate")


@pytest.mark.parametrize("name", ["zstd", "an SQLite file", "a workbook"])
def test_a_half_written_container_waits(name):
    with pytest.raises(EOFError):
        rows_of(SHAPES[name][0][:-9], kind="heart_rate")
