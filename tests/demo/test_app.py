import tomllib
from datetime import UTC, date, datetime, timedelta

import duckdb
import numpy as np
import pytest

from pulsepath.config.engagement import MetricSettings
from pulsepath.config.sources import Source
from pulsepath.demo import arrival_day, write_app
from pulsepath.demo.journeys import KINDS, OUTSIDE, transition_probabilities, walk
from pulsepath.errors import ConfigError

LAST_DAY = date(2025, 11, 9)
SMALL = {"users": 60, "days": 40, "last_day": LAST_DAY}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return write_app(tmp_path_factory.mktemp("app"), users=1000, days=200, last_day=LAST_DAY, daily_files=5)


@pytest.fixture(scope="module")
def ask(app):
    db = duckdb.connect()
    db.execute(f"""
        SET file_search_path = '{app.parent}/raw';
        CREATE TABLE users AS FROM 'users.csv';
        CREATE TABLE clicks AS SELECT *, parse_filename(filename, true)::DATE AS arrived FROM 'clicks/*.csv';
        CREATE TABLE good AS
        SELECT clicks.*, timezone(users.timezone, timestamp) AS local, local::DATE AS day, country, onboarding
        FROM clicks JOIN users ON userId = user_id WHERE year(timestamp) > 2000;
        CREATE TABLE visits AS FROM good WHERE event NOT IN ('reminder_delivered', 'app_uninstalled')""")
    return lambda sql: db.sql(sql).fetchall()


def test_the_config_is_valid_and_names_every_file(app):
    config = tomllib.loads(app.read_text())
    sources = [Source(**source) for source in config["sources"]]
    MetricSettings(**config["metrics"])
    named = {path for source in sources for path in app.parent.glob(source.path)}
    assert named == set((app.parent / "raw").rglob("*.*"))
    assert {path.suffix for path in named} == {".csv", ".jsonl", ".parquet"}
    assert len({source.kind for source in sources}) == 8


def test_walks_follow_the_planted_chains():
    kinds = np.arange(200_000) % len(KINDS)
    session, screen = walk(kinds, np.random.default_rng(0))
    first = np.append(True, session[1:] != session[:-1])
    counts = np.zeros_like(transition_probabilities())
    np.add.at(counts, (kinds[session], np.where(first, OUTSIDE, np.roll(screen, 1)), screen), 1)
    np.add.at(counts, (kinds, screen[np.roll(first, -1)], OUTSIDE), 1)
    visited = counts.sum(axis=2) > 3000
    assert visited.sum() > 40
    observed = counts[visited] / counts[visited].sum(axis=1, keepdims=True)
    np.testing.assert_allclose(observed, transition_probabilities()[visited], atol=0.03)


def test_people_keep_local_hours_and_a_weekly_rhythm(ask):
    for _, small_hours in ask("SELECT country, avg((hour(local) BETWEEN 2 AND 4)::INT) FROM good GROUP BY 1"):
        assert small_hours < 0.001
    logins = dict(ask("SELECT dayname(day), count(DISTINCT (userId, day)) FROM visits GROUP BY 1"))
    assert logins["Monday"] > 1.15 * logins["Saturday"]


def test_some_people_come_once_and_some_return_after_churning(ask):
    [(once, returned)] = ask("""
        WITH gaps AS (
            SELECT userId, day - lag(day) OVER (PARTITION BY userId ORDER BY day) AS gap
            FROM (SELECT DISTINCT userId, day FROM visits))
        SELECT avg((longest IS NULL)::INT), count_if(longest > 31) / count(*)
        FROM (SELECT max(gap) AS longest FROM gaps GROUP BY userId)""")
    assert 0.15 < once < 0.4
    assert 0.04 < returned < 0.25


def test_the_feed_has_duplicate_late_and_bad_rows_but_none_early(ask):
    [shares] = ask("""
        SELECT 1 - count(DISTINCT event_id) / count(*), avg((userId = 'undefined')::INT),
               avg((year(timestamp) < 2000)::INT) FROM clicks""")
    assert all(0 < share < 0.01 for share in shares)
    [(least, most)] = ask(f"SELECT min(arrived - day), max(arrived - day) FROM good WHERE arrived = '{LAST_DAY}'")
    assert least == 0 < most
    assert ask("SELECT count(*) FROM good WHERE day > arrived") == [(0,)]


def test_reminders_outlast_visits_and_nothing_follows_an_uninstall(ask):
    [(reminded_after_leaving, uninstalled, seen_afterwards)] = ask("""
        SELECT count_if(reminded > visited + 14), count(uninstalled),
            count_if(greatest(reminded, visited) > uninstalled)
        FROM (
            SELECT max(day) FILTER (event = 'reminder_delivered') AS reminded,
                max(day) FILTER (screen <> '') AS visited,
                max(day) FILTER (event = 'app_uninstalled') AS uninstalled
            FROM good GROUP BY userId)""")
    assert reminded_after_leaving > 300 and uninstalled > 100 and seen_afterwards == 0


def test_android_alone_is_missing_for_five_days_long_ago(ask):
    missing = ask("SELECT day, any_value(os) FROM good GROUP BY day HAVING count(DISTINCT os) = 1 ORDER BY day")
    assert missing[:5] == [(LAST_DAY - timedelta(145 - n), "ios") for n in range(5)]
    assert all(day > LAST_DAY for day, _ in missing[5:])


def test_the_last_release_breaks_one_step_on_android(ask):
    shares = ask("""
        SELECT os, version, avg(coalesce(next = 'lesson', false)::INT)
        FROM (
            SELECT *, lead(screen) OVER (PARTITION BY userId, day ORDER BY timestamp) AS next
            FROM good WHERE screen <> '')
        WHERE screen = 'library' GROUP BY ALL""")
    assert len(shares) == 6
    for os, version, share in shares:
        assert share < 0.1 if (os, version) == ("android", 4.2) else share > 0.4


def test_the_new_onboarding_and_the_calls_bring_people_back(ask):
    second_day = dict(
        ask("""
        SELECT onboarding, avg(list_contains(days, days[1] + 1)::INT)
        FROM (SELECT onboarding, list(DISTINCT day ORDER BY day) AS days FROM visits GROUP BY userId, onboarding)
        GROUP BY onboarding""")
    )
    assert second_day["new"] > second_day["old"] + 0.15
    came_back = dict(
        ask("""
        SELECT status, avg(EXISTS (
            FROM visits WHERE userId = user_id AND day - calls.timestamp::DATE BETWEEN 1 AND 14)::INT)
        FROM 'calls/*.csv' AS calls GROUP BY status""")
    )
    assert came_back["contacted"] > came_back["held_out"] + 0.1


def test_watches_record_workouts_and_some_people_wear_two(ask):
    [(two_devices, users, active)] = ask("""
        SELECT count(DISTINCT user_id) FILTER (device_id <> 'watch'), count(DISTINCT user_id),
               avg((bpm >= 0.64 * (220 - age))::INT)
        FROM 'heart_rate/*.parquet' JOIN users USING (user_id)""")
    assert 0 < two_devices < users
    assert 0.5 < active < 0.95


def test_the_last_days_come_one_file_each(app):
    days = sorted(map(arrival_day, (app.parent / "raw" / "clicks").iterdir()))
    assert days[-7:] == [date(2025, 10, 31), *(LAST_DAY - timedelta(back) for back in range(5, -1, -1))]


def test_history_ends_yesterday_by_default(tmp_path):
    today = datetime.now(UTC).date()
    write_app(tmp_path, users=200, days=3)
    assert (today - max(map(arrival_day, tmp_path.glob("raw/clicks/*")))).days in (0, 1)  # 0 if midnight passed


@pytest.mark.parametrize("events", [20_000, 300_000])
def test_activity_scales_to_the_events_asked_for(tmp_path, events):
    write_app(tmp_path, users=500, days=120, last_day=LAST_DAY, events=events)
    [(rows,)] = duckdb.sql(f"SELECT count(*) FROM '{tmp_path}/raw/clicks/*.csv'").fetchall()
    assert rows == pytest.approx(events, rel=0.05)


@pytest.mark.parametrize(("users", "days"), [(1, 1), (2, 90), (300, 2)])
def test_tiny_apps_have_clicks(tmp_path, users, days):
    write_app(tmp_path, users=users, days=days, last_day=LAST_DAY, daily_files=days)
    assert (tmp_path / "raw" / "users.csv").read_text().count("\n") == users + 1
    assert any(tmp_path.glob("raw/clicks/*.csv"))


def test_a_second_demo_replaces_the_first_and_its_lake(tmp_path):
    write_app(tmp_path / "used", users=80, days=90, seed=1)
    (tmp_path / "used" / "lake").mkdir()
    (tmp_path / "used" / "lake" / "old.parquet").touch()
    for name in ("used", "fresh"):
        write_app(tmp_path / name, **SMALL)
        (tmp_path / name / "notes.txt").write_text("mine")
    write_app(tmp_path / "used", **SMALL)
    assert contents(tmp_path / "used") == contents(tmp_path / "fresh")


def test_the_seed_matters(tmp_path):
    first, second = (contents(write_app(tmp_path / str(seed), seed=seed, **SMALL).parent) for seed in (0, 1))
    assert first != second


@pytest.mark.parametrize("name", ["pulsepath.toml", "raw/users.csv", "raw/clicks/mine.csv"])
@pytest.mark.parametrize("after_a_demo", [False, True])
def test_other_peoples_files_are_refused_and_untouched(tmp_path, name, after_a_demo):
    if after_a_demo:
        write_app(tmp_path, **SMALL)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ConfigError, match="new"):
        write_app(tmp_path, **SMALL)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("argument", [{"users": 0}, {"days": 10**6}, {"seed": -1}])
def test_impossible_sizes_are_refused_before_anything_is_written(tmp_path, argument):
    with pytest.raises(ConfigError, match=next(iter(argument))):
        write_app(tmp_path / "app", **argument)
    assert not (tmp_path / "app").exists()
