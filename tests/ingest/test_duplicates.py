"""What makes two rows the same, what an overwritten file means, and the order of events at one instant."""

import random
from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from pulsepath.operations.forget import forget

HEADER = "user_id,timestamp,screen"


def csv(*rows, header=HEADER):
    """Rows are written as `DAY HOUR:MINUTE,...`, and belong to the user U."""
    return header + "\n" + "".join(f"U,2024-03-0{row}\n" for row in rows)


THREE = ("1 10:00,a", "1 10:05,b", "1 10:10,c")
HOURS = [f"{day} {hour:02}:00,a" for day in (1, 2) for hour in range(0, 24, 3)]
# For each user: a file's two versions, and the rows that are right in the end.
OVERWRITTEN = {
    "new_column": (csv(*THREE), csv(*(f"{row},3.1" for row in THREE), header=f"{HEADER},version"), THREE),
    "new_known_columns": (
        csv(*THREE),
        csv(*(f"{row},d,view,{row[-1]}" for row in THREE), header=f"{HEADER},device_id,event,event_id"),
        THREE,
    ),
    "new_export_time": (*(csv(*(f"{row},{n}" for row in THREE), header=f"{HEADER},at") for n in (1, 2)), THREE),
    "middle_time": (csv(*THREE), csv(*(fixed := (THREE[0], "1 10:06,b", THREE[2]))), fixed),
    "first_time": (csv(*THREE), csv(*(fixed := ("1 12:00,a", *THREE[1:]))), fixed),
    "last_time": (csv(*THREE), csv(*(fixed := (THREE[0], "1 10:02,c", THREE[1]))), fixed),
    "own_day": (
        csv("1 10:00,a", "2 10:00,b", "3 10:00,c"),
        csv(*(fixed := ("1 10:00,a", "2 11:00,b", "3 10:00,c"))),
        fixed,
    ),
    "removed_row": (csv(*HOURS), csv(*(fixed := HOURS[:3] + HOURS[4:])), fixed),
    "same_ids": (
        csv("1 10:00,a,1", "1 10:05,b,2", header=f"{HEADER},event_id"),
        csv("1 12:00,a,1", "1 12:05,b,2", header=f"{HEADER},event_id"),
        ("1 12:00,a", "1 12:05,b"),
    ),
    "next_day": (csv(*HOURS[:8]), csv(*HOURS[8:]), HOURS),
    "next_hours": (csv(*HOURS[:4]), csv(*HOURS[4:8]), HOURS[:8]),
    "window": (csv(*HOURS[:10]), csv(*HOURS[2:12]), HOURS[:12]),
    "window_backwards": (csv(*HOURS[9::-1]), csv(*HOURS[11:1:-1]), HOURS[:12]),
    "window_through_a_tie": (
        csv("1 09:00,z", "1 09:00,y", *THREE),
        csv("1 09:00,y", *THREE, "1 11:00,d"),
        ("1 09:00,y", "1 09:00,z", *THREE, "1 11:00,d"),
    ),
    "stopped_in_a_tie": (csv(*THREE, "1 10:10,d"), csv(*THREE), (*THREE, "1 10:10,d")),
    "quiet_window": (csv(*HOURS), csv(*HOURS[1:]), HOURS),
    "stopped_early": (csv(*HOURS), csv(*HOURS[:-1]), HOURS),
    "cut_screen": (csv("1 10:00,a", "1 11:00,coach")[:-3], csv(*(fixed := ("1 11:00,coach", "1 10:00,a"))), fixed),
}


def by_user(app):
    rows = app.rows(
        "SELECT user_id, list(strftime(ts, '%-d %H:%M,') || screen ORDER BY ts, screen) FROM events GROUP BY 1"
    )
    return dict(rows)


def test_an_overwritten_file_may_be_a_correction_a_window_or_the_next_batch(project):
    app = project()
    cut = "timestamp,screen,user_id\n2024-03-01 10:00,a,{0}1234\n2024-03-01 10:30,a,{0}1234\n2024-03-01 11:00,a,{0}56"
    for version in (0, 1):
        for user, versions in OVERWRITTEN.items():
            app.write(f"raw/{user}.csv", versions[version].replace("\nU,", f"\n{user},"))
        for prefix, name in (("x", "cut"), ("y", f"cut-{version}")):
            header, *rows = cut.format(prefix).split("\n")
            again = "\n".join([header, rows[2] + "78", *rows[:2], ""])
            app.write(f"raw/{name}.csv", again if version else cut.format(prefix))
        app.checks = bool(version)
        app.run("events", "source_rows")
    expected = {user: sorted(right) for user, (*_, right) in OVERWRITTEN.items()}
    for prefix in "xy":
        expected |= {f"{prefix}1234": ["1 10:00,a", "1 10:30,a"], f"{prefix}5678": ["1 11:00,a"]}
    assert by_user(app) == expected
    fates = dict(app.rows("SELECT fate, count(*) FROM source_rows GROUP BY 1"))
    assert fates["kept"] == sum(map(len, expected.values()))
    assert [(fates["kept"] + fates["duplicate"],)] == app.rows("SELECT sum(rows_read) FROM source_files")


def test_forgetting_a_correction_brings_back_what_it_replaced(project):
    app = project()
    for version in OVERWRITTEN["middle_time"][:2]:
        app.write("raw/a.csv", version)
        app.run(day="2024-03-01")
    forget(app.config, [str(app.folder / "raw/a.csv")])
    assert by_user(app.run(day="2024-03-01")) == {"U": list(THREE)}
    assert "passed over, since their content was forgotten: raw/a.csv" in app.said


def _sent(rng, log):
    """Some of a log's rows in a new file, in one of the ways that exporters have."""
    first = rng.randrange(len(log))
    rows = [dict(row) for row in log[first : first + rng.randrange(1, len(log))]]
    return rows + rows[: rng.randrange(2)]


def _saved(rng, rows):
    extra = rng.sample(["exported_at", "device_id", "segment", "row"], rng.randrange(3))
    stamp = str(rng.random())
    added = {"exported_at": stamp, "device_id": "phone", "segment": "north"}
    rows = [row | {name: added.get(name, row["line"] + stamp) for name in extra} for row in rows]
    rng.choice([rng.shuffle, list.reverse, len])(rows)
    if rng.random() < 0.3:
        return [dict(rng.sample(sorted(row.items()), len(row))) for row in rows]
    names = rng.sample(list(rows[0]), len(rows[0]))
    return "".join(",".join(values) + "\n" for values in [names, *([row[name] for name in names] for row in rows)])


def test_any_mix_of_splitting_overlapping_reordering_and_resending_gives_the_one_log(project):
    rng, app, truth, nights = random.Random(0), project(), Counter(), [{}, {}, {}]
    for trial in range(25):
        times = sorted(datetime(2024, 3, 1) + timedelta(hours=5 * rng.randrange(12)) for _ in range(30))
        log = [
            {
                "user_id": f"{trial}{rng.choice('ab')}",
                "timestamp": str(time),
                "screen": rng.choice("xy"),
                "line": str(n),
            }
            for n, time in enumerate(times)
        ]
        truth.update((row["user_id"], row["timestamp"], row["screen"]) for row in log)
        # Rows that only an unread column tells apart count as in the file with most, so a split keeps them together.
        cuts = ["", *sorted(str(time) for time in rng.sample(times, 2)), "9"]
        pieces = [[row for row in log if start <= row["timestamp"] < end] for start, end in pairwise(cuts)]
        for number, rows in enumerate(filter(None, [*pieces, *(_sent(rng, log) for _ in range(3))])):
            night = rng.choice(nights)
            name = f"raw/{trial}" if f"raw/{trial}" not in night and rng.random() < 0.6 else f"raw/{trial}-{number}"
            night[name] = rows
    for night in nights:
        for name, rows in night.items():
            app.write(name, _saved(random.Random(rng.randrange(5)), rows))
        app.run()
    assert Counter(app.events("user_id, ts::VARCHAR, screen")) == truth


def test_events_at_one_instant_follow_the_sequence_then_an_ordered_file_then_content(project):
    app = project('[[sources]]\npreset = "ga4"\npath = "ga4/*"')

    def write(name, *groups):
        rows = "".join(
            f"{user},2024-03-01 10:00:0{second},{screen}\n" for user, second, screens in groups for screen in screens
        )
        app.write(f"raw/{name}", f"{HEADER}\n{rows}")

    write("forward", ("forward", 1, "fedcba"), ("other", 2, "a"))
    write("backward", ("other", 3, "a"), ("backward", 1, "abcdef"))
    write("by_user", ("by_user", 1, "fedcba"), ("by_user", 5, "z"), ("zed", 0, "a"))
    write("split_1", ("other", 0, "a"), ("split", 1, "fedc"))
    write("split_0", ("split", 1, "cba"), ("other", 4, "a"))
    write("unordered", ("other", 6, "a"), ("unordered", 1, "abcdef"), ("other", 7, "a"))

    def ga4(index, screen):
        parameters = [{"key": "firebase_screen", "value": {"string_value": screen}}]
        event = {"event_timestamp": "1709287201000000", "event_name": "screen_view", "event_params": parameters}
        return event | {
            "user_id": "ga4",
            "user_pseudo_id": "p",
            "batch_ordering_id": index // 3,
            "batch_event_index": index % 3,
        }

    events = random.Random(0).sample([ga4(*step) for step in enumerate("fedcba")], 6)
    app.write("ga4/intraday.json", events)
    app.write(
        "ga4/daily.json", [event | {"traffic_source": {"name": "x"}, "platform": "IOS"} for event in events[::-1]]
    )
    query = "SELECT user_id, string_agg(screen, '' ORDER BY tiebreak) FROM events WHERE second(ts) = 1 GROUP BY 1"
    found = dict(app.run().rows(query))
    by_content = found.pop("unordered")
    assert found == dict.fromkeys(["forward", "backward", "by_user", "split", "ga4"], "fedcba")
    assert app.rows("SELECT DISTINCT attributes FROM events WHERE user_id = 'ga4'") == [({"platform": "IOS"},)]

    write("unordered", ("other", 6, "a"), ("unordered", 1, "badcfe"), ("other", 7, "a"))
    (app.folder / "lake").rename(app.folder / "first lake")
    assert dict(app.run().rows(query))["unordered"] == by_content != "abcdef"


def test_a_file_that_proves_no_order_of_dates_takes_that_of_its_source(project):
    app = project()
    for name, day in (("a", "31/10/2024"), ("b", "01/11/2024")):
        app.write(f"raw/{name}.csv", f"{HEADER}\nu,{day} 10:00,home\n")
    app.run()
    app.write("raw/c.csv", f"{HEADER}\nu,02/11/2024 10:00,home\n")
    assert app.run().events("day::VARCHAR") == [("2024-10-31",), ("2024-11-01",), ("2024-11-02",)]


@pytest.mark.parametrize(("other", "expected"), [("12,5", [1100, 12.5]), ("12.5", [1.1, 12.5]), ("12", [12])])
def test_a_point_marks_thousands_only_beside_decimal_commas(read, other, expected):
    content = f"user_id;day;moderate_minutes;vigorous_minutes\na;2024-03-01;1.100;0\na;2024-03-02;{other};0\n"
    result = read(content, kind="activity")
    assert result.kept("moderate_minutes") == expected
    assert result.rejected == [(2, "the point in moderate_minutes is ambiguous")] * (len(expected) == 1)
