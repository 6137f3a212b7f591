"""However the data arrives, and whatever was set before, the tables equal one rebuild's."""

import subprocess
import sys
from datetime import timedelta

import duckdb

from pulsepath import nightly
from pulsepath.steps import STEPS
from pulsepath.tables.catalog import load_catalog
from tests.lakes import LAST_DAY, Project, differing


def comparable(project):
    """Every public table but those that rest on what was issued, or on a model that starts from last night's."""
    catalog, kept = load_catalog(project.config), {}
    for unit in catalog.units:
        own_past = any(table.refresh == "record" or table.holds_models for table in unit.tables)
        if not own_past or unit.reads_sources:
            kept |= {table.name: table for table in unit.tables if kept.keys() >= set(unit.upstream)}
    return [table for table in kept.values() if not (table.internal or table.refresh == "record")]


def derived(project, since=LAST_DAY):
    """Their contents. Per-day tables hold only the days that were run, so those are compared from a day on."""
    tables = comparable(project)
    contents = project.tables([table.name for table in tables if table.refresh != "view" or table.dated_by is None])
    for table in tables:
        if table.refresh == "daily":
            place = list(table.columns).index(table.day_column)
            contents[table.name] = [row for row in contents[table.name] if row[place] >= since]
    return contents


def test_days_fed_one_at_a_time_some_late_equal_a_rebuild(small_app, tmp_path):
    first = LAST_DAY - timedelta(days=3)
    fed = small_app.copy(tmp_path / "fed").hold_back(first)
    months_late = sorted(fed.folder.glob("raw/clicks/*"))[2]
    months_late.rename(tmp_path / "late")
    for offset in range(4):
        day = first + timedelta(days=offset)
        if offset != 1:  # that day's files come with the next day's
            fed.deliver(day)
        if offset == 2:
            (tmp_path / "late").rename(months_late)
        fed.run("--date", day, "--until", "publish")
    rebuilt = small_app.copy(tmp_path / "rebuilt")
    assert rebuilt.cli("backfill", "--from", first, "--to", LAST_DAY) == 0
    contents = derived(fed, first)
    assert all(contents[name] for name in ("events", "sessions", "user_daily", "activity_daily", "engagement"))
    assert not differing(contents, derived(rebuilt, first))
    chains = ["transitions", "screens", "transition_changes"]  # built with the types of session, but not from them
    assert not differing(fed.tables(chains), rebuilt.tables(chains))


def test_a_changed_setting_leaves_nothing_stale(sunday, tmp_path):
    settings = '[sessions]\ngap_minutes = 1\n[metrics.app.homes]\nwhere = { screen = "home" }'
    changed = sunday.copy(tmp_path / "changed").configure(bottom=settings).run("--until", "publish")
    fresh = changed.copy(tmp_path / "fresh", lake=False)
    assert fresh.cli("backfill", "--from", LAST_DAY - timedelta(days=1), "--to", LAST_DAY) == 0
    names = [*derived(changed), "transitions", "screens", "transition_changes", "session_clusters"]
    assert {"sessions", "user_daily", "engagement"} <= set(differing(changed.tables(names), sunday.tables(names)))
    assert not differing(changed.tables(names), fresh.tables(names))
    for issued in ("FROM goals ORDER BY ALL", f"FROM churn_alerts WHERE day < '{LAST_DAY}' ORDER BY ALL"):
        assert changed.rows(issued) == sunday.rows(issued) != []


def test_more_shards_change_no_table(saturday, sunday, tmp_path):
    project = saturday.copy(tmp_path / "app").deliver(LAST_DAY).configure("shards = 3").run("--date", LAST_DAY)
    assert {file.shard for file in project.manifest.tables["sessions"].files} == {0, 1, 2}
    assert not differing(project.tables(), sunday.tables())


def test_steps_left_out_by_until_catch_up(saturday, sunday, tmp_path):
    project = saturday.copy(tmp_path / "app").deliver(LAST_DAY).run("--date", LAST_DAY, "--until", "sessions")
    assert project.rows("SELECT max(day) FROM sessions") != project.rows("SELECT max(day) FROM user_daily")
    assert not differing(project.run("--date", LAST_DAY).tables(), sunday.tables())


def test_tasks_can_be_repeated_or_left_out(saturday, sunday, tmp_path):
    project = saturday.copy(tmp_path / "app").deliver(LAST_DAY)
    for step in ["goals", "sessions", *(step.name for step in STEPS[5:]), "metrics", "publish"]:
        nightly.run_step(project.config, step, nightly.Request(LAST_DAY), "one run")
    assert project.manifest.version == sunday.manifest.version
    assert not differing(project.tables(), sunday.tables())


def test_running_an_old_day_again_changes_nothing_issued_or_scored(sunday, tmp_path):
    project = sunday.copy(tmp_path / "app").run("--date", LAST_DAY - timedelta(days=1))
    assert project.manifest.day == LAST_DAY
    assert not differing(project.tables(), sunday.tables())


def test_a_start_date_brings_a_first_goal_before_any_exercise_data(tmp_path):
    project = Project.of_clicks(tmp_path).configure(bottom='[[sources]]\nkind = "users"\npath = "users.csv"')
    project.clicks("clicks.csv", "ann,2026-03-01 10:00,home", "bob,2026-03-01 10:00,home")
    (tmp_path / "users.csv").write_text("user_id,programme_start\nann,2026-03-02\nbob,\n")
    assert project.run().rows("SELECT user_id, goal_met_minutes FROM goals") == [("ann", 120)]


def test_a_large_windowed_table_is_written_without_a_deadlock(tmp_path):
    project = Project.of_clicks(tmp_path)
    duckdb.execute(f"""
        COPY (SELECT i AS user_id, TIMESTAMP '2026-01-01' + to_days(i % 50) AS timestamp FROM range(400_000) AS t(i))
        TO '{tmp_path}/raw/clicks.csv'""")
    command = [sys.executable, "-m", "pulsepath", "run", "--until", "engagement"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=240)
    assert project.rows("SELECT count(*) FROM engagement") == [(400_000,)]
