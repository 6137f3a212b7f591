"""From raw files to the export, on real Fitbit records."""

import json
from datetime import date

import pandas as pd
import pytest

import pulsepath
from pulsepath import nightly
from pulsepath.config import load_config
from pulsepath.outputs.goals import GOALS


def source(kind, path, **columns):
    mapping = ", ".join(f'{ours} = "{theirs}"' for ours, theirs in columns.items())
    return f'[[sources]]\nkind = "{kind}"\npath = "{path}"\ncolumns = {{ {mapping} }}\n'


def run(folder, sources, *days):
    (folder / "pulsepath.toml").write_text(sources)
    for day in days:
        nightly.run(load_config(folder / "pulsepath.toml"), day, until="goals")
    return pulsepath.connect(folder / "lake")


def test_lifesnaps_users_get_goals_that_follow_their_weeks(tmp_path, shared):
    path = shared / "data/lifesnaps/daily_fitbit_sema_df_unprocessed.csv"
    minutes = {"moderate_minutes": "moderately_active_minutes", "vigorous_minutes": "very_active_minutes"}
    db = run(
        tmp_path, source("activity", path, user_id="id", day="date", **minutes), date(2021, 6, 6), date(2021, 6, 13)
    )

    raw = pd.read_csv(path, dtype={"id": str}).dropna(subset=list(minutes.values()))
    week = raw[raw.date.between("2021-06-07", "2021-06-13")]
    done = (4 * week.moderately_active_minutes + 8 * week.very_active_minutes).groupby(week.id).sum()
    done = done[(done > 0) | (week.steps.groupby(week.id).sum() > 0)]  # with neither, the tracker was not worn
    goals = db.sql("FROM goals WHERE week_start = '2021-06-14'").df().set_index("user_id")
    assert set(goals.index) == set(raw[raw.date.between("2021-05-17", "2021-06-13")].id)
    assert goals.previous_met_minutes.dropna().to_dict() == done.to_dict()
    assert (goals.goal_met_minutes <= goals.previous_goal_met_minutes)[done.index[done < 120]].all()
    assert goals.goal_met_minutes[done.index[done >= 600]].median() == 600

    exported = [json.loads(line) for line in (tmp_path / "lake" / GOALS).read_text().splitlines()]
    assert {goal["user_id"]: goal["goal_met_minutes"] for goal in exported} == goals.goal_met_minutes.to_dict()


def test_fitabase_heart_rate_and_summaries_with_an_assumed_age(tmp_path, shared):
    folder = shared / "data/fitabase"
    seconds, summaries = folder / "heartrate_seconds_8877689391.csv", folder / "dailyActivity_merged.csv"
    minutes = {"moderate_minutes": "FairlyActiveMinutes", "vigorous_minutes": "VeryActiveMinutes"}
    (tmp_path / "users.csv").write_text("user_id,age\n8877689391,40\n")
    sources = source("heart_rate", seconds, user_id="Id", timestamp="Time", bpm="Value")
    sources += 'date_order = "month_first"\n' + source("users", "users.csv")
    sources += source("activity", summaries, user_id="Id", day="ActivityDate", **minutes)
    db = run(tmp_path, sources, date(2016, 5, 12))

    raw = pd.read_csv(seconds)
    bpm = raw.Value.groupby(pd.to_datetime(raw.Time, format="%m/%d/%Y %I:%M:%S %p").dt.floor("min")).mean()
    expected = (4 * (bpm >= 115.2) + 4 * (bpm >= 138.6)).groupby(bpm.index.date).agg(["sum", "count"])
    found = db.sql(
        "SELECT heart_rate_met_minutes, wear_minutes FROM activity_daily WHERE wear_minutes > 0 ORDER BY day"
    )
    assert found.fetchall() == [pytest.approx(day, rel=0.01) for day in expected.itertuples(index=False, name=None)]
    assert db.sql("SELECT count(*) FROM goals").fetchall() == [(33,)]
