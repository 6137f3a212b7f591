"""Public logs and format samples, against counts made with the standard library alone."""

import csv
import gzip
import json
import re

import fitdecode
import pytest

from tests.ingest.conftest import Project


def opened(path):
    return (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="")


def rows_of(path):
    with opened(path) as file:
        header, *rows = map(tuple, filter(None, csv.reader(file)))
    return header, rows


LOGS = {
    "start2cycle/raw_data.csv": ("events", "userId", 'columns = { user_id = "userId", screen = "event_target" }'),
    "stepik/submissions_train.csv.gz": ("events", "user_id", ""),
    "stepik/events_first2days.csv.gz": ("events", "user_id", 'columns = { event = "action" }'),
    "travel_se/events.csv.gz": ("events", "user_id", ""),
    "online_retail/online_retail.csv.gz": (
        "events",
        "CustomerID",
        'columns = { user_id = "CustomerID", timestamp = "InvoiceDate", segment = "Country" }',
    ),
    "fitabase/heartrate_seconds_8877689391.csv": ("heart_rate", "Id", 'preset = "fitabase"'),
    "fitabase/heartrate_minutes_4users.csv.gz": ("heart_rate", "Id", 'preset = "fitabase"'),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_real_log_gives_its_distinct_rows(shared, tmp_path, name):
    kind, user_column, settings = LOGS[name]
    path = shared / "data" / name
    header, rows = rows_of(path)
    user = header.index(user_column)
    named = [row for row in rows if row[user] not in ("", "undefined")]
    app = Project(tmp_path, f'[[sources]]\nkind = "{kind}"\npath = "{path}"\n{settings}', checks=False).run(kind)
    assert app.rows(f"SELECT count(*), count(DISTINCT user_id), (SELECT count(*) FROM rejected_rows) FROM {kind}") == [
        (len(set(named)), len({row[user] for row in named}), len(rows) - len(named))
    ]


def test_a_sources_own_sessions_keep_their_order(shared, tmp_path):
    """The navigation paper reports 824 sessions, 634 of which start at the coach."""
    path = shared / "data/start2cycle/start2cycle.csv"
    columns = '{ user_id = "session_id", session_id = "session_id", screen = "from" }'
    app = Project(tmp_path, f'[[sources]]\nkind = "events"\npath = "{path}"\ncolumns = {columns}', checks=False)
    assert app.run("sessions").rows("SELECT count(*), countif(screens[1] = 'coach') FROM sessions") == [(824, 634)]


def test_real_daily_summaries(shared, read):
    lifesnaps = {"user_id": "id", "day": "date"}
    lifesnaps |= {"moderate_minutes": "moderately_active_minutes", "vigorous_minutes": "very_active_minutes"}
    for name, column, settings in (
        ("fitabase/dailyActivity_merged.csv", "VeryActiveMinutes", {"preset": "fitabase"}),
        ("lifesnaps/daily_fitbit_sema_df_unprocessed.csv", "very_active_minutes", {"columns": lifesnaps}),
    ):
        header, rows = rows_of(shared / "data" / name)
        expected = [float(row[header.index(column)]) for row in rows if row[header.index(column)]]
        assert read(shared / "data" / name, kind="activity", **settings).kept("vigorous_minutes") == expected


def test_every_analytics_sample(shared, read):
    samples = sorted((shared / "data/formats/analytics").glob("*/*"))
    assert len(samples) == 10
    for path in samples:
        # Snowplow's two context tables are not event exports, so they take a mapping in place of the preset.
        context = {"columns": {"timestamp": "root_tstamp", "user_id": "root_id"}}
        result = read(path, **context if "context" in path.name else {"preset": path.parent.name})
        if path.suffix == ".csv":
            n_rows = len(rows_of(path)[1])
        else:
            n_rows = len(json.loads(path.read_text()) if path.suffix == ".json" else path.read_text().splitlines())
        # Four rows of this sample are dated from 28 hours to 18 days after they were received.
        n_ahead = 4 if path.name == "fivetran_amplitude_event_data.csv" else 0
        assert (len(result.kept("ts")), len(result.rejected)) == (n_rows - n_ahead, n_ahead), path.name
        if path.name == "snowplow_mobile_events.csv":
            assert len(list(filter(None, result.kept("screen")))) == path.read_text().count(",screen_view,")


WEARABLES = {
    "tcx": ("*.TCX.gz", r"<HeartRateBpm[^>]*>\s*<Value>(\d+)"),
    "apple_health": ("apple_*", r'<Record type="HKQuantityTypeIdentifierHeartRate"[^>]* value="([\d.]+)"'),
    "fitbit": ("fitbit_*", r'"(?:bpm|value)" ?: (\d+)(?:,\s*"confidence"|\s*\})'),
    "google_fit": ("googlefit_*", r'"fpVal": ([\d.]+)'),
    "fit": ("*.fit", None),
}


@pytest.mark.parametrize("preset", WEARABLES)
def test_every_wearable_sample(shared, read, preset):
    names, pattern = WEARABLES[preset]
    paths = list((shared / "data/formats/wearables").glob(names))
    assert paths
    for path in paths:
        if pattern:
            with opened(path) as file:
                expected = [float(bpm) for bpm in re.findall(pattern, file.read())]
        else:
            with fitdecode.FitReader(path, error_handling=fitdecode.ErrorHandling.IGNORE) as frames:
                records = [
                    frame for frame in frames if getattr(frame, "name", "") == "record" and hasattr(frame, "fields")
                ]
            expected = [bpm for record in records if (bpm := record.get_value("heart_rate", fallback=None)) is not None]
        result = read(path, preset=preset, user_id_pattern="formats/{user_id}/")
        assert result.kept("user_id", "bpm") == [("wearables", bpm) for bpm in expected], path.name
        assert expected
