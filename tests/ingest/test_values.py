import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

from pulsepath.errors import InputError

MOMENT = "2017-09-08 18:36:26"
SPELLINGS = {
    "1504895786": MOMENT,
    "1504895786961": f"{MOMENT}.961000",
    "1504895786961999": f"{MOMENT}.961999",
    "1504895786961999872": f"{MOMENT}.961999",
    "1504895786.5": f"{MOMENT}.500000",
    "1.504895786E12": MOMENT,
    "20170908": "2017-09-08 00:00:00",
    "20170908183626": MOMENT,
    "20170908T183626Z": MOMENT,
    "2017-09-08T18:36": "2017-09-08 18:36:00",
    "2017-09-08T20:36:26+02:00": MOMENT,
    "2017-09-08 13:06:26 -0530": MOMENT,
    "2017-09-08 18:36:26 UTC": MOMENT,
    "2017-09-08 18:36:26,25": f"{MOMENT}.250000",
    "2017-09-08 6:36:26 PM": MOMENT,
    "2017/9/8 12:05 a.m.": "2017-09-08 00:05:00",
    "2017-09-08T20:36:26+02:00[Europe/Paris]": MOMENT,
    "8 Sep 2017 18:36:26": MOMENT,
    "08-SEP-17 18.36.26": MOMENT,
    "September 8th, 2017 at 6:36:26\u202fPM": MOMENT,
    "Fri, 08 Sep 2017 18:36:26 GMT": MOMENT,
    "Fri Sep 08 2017 20:36:26 GMT+0200 (Central European Summer Time)": MOMENT,
}
REJECTED = {
    "0": "timestamp is before 1990-01-01",
    "1970-01-01T00:00:05Z": "timestamp is before 1990-01-01",
    "-1": "timestamp is before 1990-01-01",
    "9999-12-31": "timestamp is after 2099",
    "2024-01-01T10:00:00+99:00": "timestamp has an impossible UTC offset",
    "2024-01-01T10:00:00+01:75": "timestamp has an impossible UTC offset",
    "2024-01-01 10:00:00 IST": "timestamp is not a date or time",
    "2024-02-30": "timestamp is not a date or time",
    "2024-01-01 13:00 PM": "timestamp is not a date or time",
    "infinity": "timestamp is not a date or time",
    "9" * 30: "timestamp is not a date or time",
    "1.5049E+12": "timestamp was rounded by a spreadsheet",
    "": "timestamp is empty",
}


def events(times):
    return "user_id\ttimestamp\n" + "".join(f"a\t{time}\n" for time in times)


def test_spellings_of_time(read):
    result = read(events(SPELLINGS))
    assert result.rejected == []
    assert dict(zip(SPELLINGS, result.kept("ts"), strict=True)) == SPELLINGS


def test_impossible_times_are_rejected_with_the_reason(read):
    assert [reason for _, reason in read(events(REJECTED)).rejected] == list(REJECTED.values())


@pytest.mark.parametrize(
    "pattern", ["%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%d/%m/%y %H:%M:%S %z", "%Y-%m-%dT%H:%M:%S%z"]
)
def test_times_come_back_as_python_wrote_them(read, pattern):
    rng = random.Random(1)
    times = [datetime(2001, 1, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(10**9)) for _ in range(500)]
    zones = [timezone(timedelta(minutes=15 * rng.randint(-48, 56))) if "%z" in pattern else UTC for _ in times]
    written = [time.astimezone(zone).strftime(pattern) for time, zone in zip(times, zones, strict=True)]
    assert read(events(written)).kept("ts") == [f"{time:%Y-%m-%d %H:%M:%S}" for time in times]


def test_the_whole_file_decides_the_order_of_dates(read):
    assert read(events(["5/10/2016 6:55:26 AM", "5/13/2016"])).kept("ts")[0] == "2016-05-10 06:55:26"
    assert read(events(["5/10/2016 6:55:26 AM", "13/5/2016"])).kept("ts")[0] == "2016-10-05 06:55:26"
    assert read(events(["5/10/2016"]), date_order="day_first").kept("ts") == ["2016-10-05 00:00:00"]
    with pytest.raises(InputError, match=r"every date fits both .* date_order"):
        read(events(["5/10/2016", "6/10/2016"]))
    with pytest.raises(InputError, match=r"line 3 puts the day first and line 2 the month.* date_order"):
        read(events(["5/13/2016", "13/5/2016"]))


def test_dates_that_may_start_with_a_two_digit_year_are_not_guessed(read):
    year_first = events(["24/03/01", "24/03/09", "24/04/17"])
    with pytest.raises(InputError, match="timestamp_format"):
        read(year_first)
    assert read(year_first, timestamp_format="%y/%m/%d").kept("day") == ["2024-03-01", "2024-03-09", "2024-04-17"]
    assert read(events(["24/03/21", "02/04/21"])).kept("day") == ["2021-03-24", "2021-04-02"]


def test_spreadsheet_day_numbers_need_their_setting(read):
    with pytest.raises(InputError, match='timestamp_format = "spreadsheet"'):
        read(events(["45292.5"] * 50))
    assert read(events(["45292.5"]), timestamp_format="spreadsheet").kept("ts") == ["2024-01-01 12:00:00"]


def test_only_times_without_an_offset_take_a_zone(read):
    times = events(["2024-07-01 12:00:00", "2024-07-01T12:00:00Z", "1719835200"])
    noon = "2024-07-01 12:00:00"
    assert read(times, zone="Europe/Brussels").kept("ts") == ["2024-07-01 10:00:00", noon, noon]
    assert read(times, zone="Europe/Brussels", timezone="Asia/Kolkata").kept("ts") == [
        "2024-07-01 06:30:00",
        noon,
        noon,
    ]
    assert read(times, timezone="user").kept("is_wall_clock") == [True, False, False]


def test_an_event_long_after_its_receipt_is_rejected(read):
    result = read(
        "user_id,timestamp,received_at\na,2024-01-15,2024-01-01\na,2024-01-01 00:05:00,2024-01-01\n"
        "a,2024-01-01,2024-03-01\na,2024-01-01,0\n"
    )
    assert result.rejected == [(2, "timestamp is later than received_at")]


def test_words_for_no_id_are_never_a_user(read):
    rows = "".join(
        f"{user},2024-01-01,{device}\n" for device in ("", "d") for user in ("", "undefined", "NULL", "(not set)")
    )
    result = read("user_id,timestamp,device_id\n" + rows)
    assert result.rejected == [(line, "no user id") for line in (2, 3, 4, 5)]
    assert result.kept("user_id", "device_id") == [(None, "d")] * 4


def test_heart_rates_are_kept_plausible_or_not(read):
    rates = ["72,5", "255", "0", "7.25e1", "", "NaN", "inf", "about 70"]
    result = read("user_id;timestamp;bpm\n" + "".join(f"a;2024-01-01;{bpm}\n" for bpm in rates), kind="heart_rate")
    assert result.kept("bpm") == [72.5, 255, 0, 72.5]
    assert [reason for _, reason in result.rejected] == ["no value for bpm"] * 2 + ["bpm is not a number"] * 2


def test_a_summary_keeps_the_day_that_it_names(read):
    result = read(
        "user_id;day;moderate_minutes;vigorous_minutes\na;2024-03-02T00:00:00+09:00;12,5;0\na;2024-03-01T23:00:00Z;1;2\n"
        "a;2024-03-02;1,200;0\na;2024-03-02;-1;0\n",
        kind="activity",
        zone="Europe/Brussels",
    )
    assert result.kept("day", "moderate_minutes") == [("2024-03-02", 12.5), ("2024-03-02", 1)]
    assert result.rejected == [
        (4, "the comma in moderate_minutes is ambiguous"),
        (5, "moderate_minutes is outside 0 to 1440"),
    ]


def test_answers_are_mapped_from_their_own_scale(read):
    content = "user_id,timestamp,answer\n" + "".join(f"a,2024-01-01,{answer}\n" for answer in (0, 5, "Very sure", 11))
    result = read(content, kind="self_efficacy", answer_scale=(0, 10), answer_labels={"very sure": 10})
    assert result.kept("answer") == [1, 2.5, 4]
    assert result.rejected == [(5, "answer is off the scale")]


def test_a_week_that_starts_on_sunday_is_the_next_mondays(read):
    content = "user_id,week_start,goal_met_minutes\na,2024-03-03,120\na,2024-03-04,240\n"
    assert read(content, kind="goals_given").kept("week_start") == ["2024-03-04"] * 2


def test_a_user_keeps_their_flags_despite_an_unreadable_attribute(read):
    result = read(
        "user_id;segment;timezone;age;birth_date;exclude;opted_out;training_days\n"
        "a;all;europe/brussels;40;1965-02-03;no;;Mon, Thursday\n"
        "b;NA;UTC+2;;;TRUE;0;[7, 2]\n"
        "c;;IST;400;1965;;since May;0\n",
        kind="users",
    )
    assert result.kept("segment", "timezone", "age", "birth_date", "is_excluded", "opted_out", "training_days") == [
        ("all (segment)", "Europe/Brussels", 40, "1965-02-03", False, None, [1, 4]),
        ("NA", "Etc/GMT-2", None, None, True, False, [2, 7]),
        (None, None, None, None, None, True, None),
    ]
    assert [bool(flaw) for flaw in result.kept("flaw")] == [False, False, True]
