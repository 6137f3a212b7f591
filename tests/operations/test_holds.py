"""What holds a person back outlives a rollback, though the file that brought it is gone."""

import json
import sqlite3
from contextlib import closing

import pytest

from pulsepath.lake.manifest import write_manifest
from pulsepath.lake.store import open_store
from tests.lakes import Project, traces

HEADERS = {
    "activity": "user_id,day,moderate_minutes,vigorous_minutes",
    "events": "user_id,timestamp,screen",
    "users": "user_id,opted_out,exclude",
    "contacts": "user_id,timestamp",
    "external_factors": "user_id,day,factor",
    "goal_overrides": "user_id,day,action,max_met_minutes",
    "goals_given": "user_id,week_start,goal_met_minutes",
}
OPTED_OUT = "SELECT user_id FROM users WHERE opted_out ORDER BY ALL"


class App(Project):
    @classmethod
    def of(cls, folder, *kinds, more=""):
        sources = (f'[[sources]]\nkind = "{kind}"\npath = "{kind}-*.csv"\n{more}\n' for kind in kinds)
        (folder / "pulsepath.toml").write_text("".join(sources))
        return cls(folder)

    def night(self, name="", *, day=1, until="ingest", **files):
        """Takes in a file of each kind given, and then archives it."""
        for kind, rows in files.items():
            (self.folder / f"{kind}-{name}.csv").write_text("\n".join([HEADERS[kind], *rows.split(";"), ""]))
        self.run("--date", f"2026-03-{day:02}", "--until", until)
        for file in self.folder.glob("*.csv"):
            file.unlink()
        return self

    def does(self, *command):
        assert self.cli(*command) == 0
        return self


@pytest.fixture
def app(tmp_path):
    clicks = ";".join(f"{user},2026-03-01 10:00:00,home" for user in ("ann", "bob", "cat"))
    return App.of(tmp_path, "events", "users", "contacts").night("a", events=clicks, users="ann,false,false")


def test_opt_outs_exclusions_and_contacts_stay_and_the_events_go(app):
    later = {"users": "ann,true,false;bob,false,true", "contacts": "cat,2026-03-01 12:00:00;cat,never"}
    app.night("b", events="dan,2026-03-01 11:00:00,home;dan,never,home", **later)
    app.configure("shards = 2").night().does("rollback").does("rollback").night()
    assert app.rows(OPTED_OUT) == [("ann",)]
    assert app.rows("SELECT user_id FROM events ORDER BY ALL") == [("ann",), ("cat",)]
    assert app.rows("SELECT user_id FROM contacts") == [("cat",)]
    assert app.rows("SELECT file FROM rejected_rows") == [("contacts-b.csv",)]


def test_a_later_file_lifts_a_flag_and_a_rollback_does_not_undo_that_either(app):
    app.night("b", users="ann,true,false;bob,true,false").night("c", users="ann,false,")
    assert app.does("rollback", "--to", 1).night().rows(OPTED_OUT) == [("bob",)]


def test_forget_takes_out_a_wrong_file_and_a_rollback_undoes_that_beside_later_files(app):
    app.night("b", users="ann,true,false").does("rollback").does("forget", "users-b.csv")
    assert app.rows(OPTED_OUT) == []
    app.night("c", events="dan,2026-03-01 11:00:00,home", users="bob,true,false")
    assert app.does("rollback", "--to", 2).night().rows(OPTED_OUT) == [("ann",), ("bob",)]
    assert app.does("rollback", "--to", 4).night().rows(OPTED_OUT) == [("ann",), ("bob",)]
    assert app.manifest.forgotten == []


def test_a_file_that_was_rolled_back_does_not_share_its_number_with_a_later_one(app):
    app.night("b", events="dan,2026-03-01 11:00:00,home").does("rollback").night("c", users="ann,true,false")
    app.does("rollback", "--to", 2).does("forget", "events-b.csv")
    assert app.rows(OPTED_OUT) == [("ann",)]
    assert app.rows("FROM events WHERE user_id = 'dan'") == []


def test_a_version_whose_numbers_clash_is_refused(app, capsys):
    """The first release gave the numbers of files that were rolled back to later ones."""
    app.night("b", events="dan,2026-03-01 11:00:00,home").does("rollback")
    write_manifest(open_store(app.config.lake_location), app.manifest.model_copy(update={"last_file_id": 0}))
    assert app.night("c", users="ann,true,false").cli("rollback", "--to", 2) == 1
    assert "name another with --to" in capsys.readouterr().err
    assert app.does("rollback", "--to", 1).night().rows(OPTED_OUT) == [("ann",)]


def test_an_erased_person_does_not_come_back_with_a_file_that_stays(app):
    app.night("b", users="ann,true,false;someone-erased,true,false").does("erase", "someone-erased")
    assert app.does("rollback").night().rows(OPTED_OUT) == [("ann",)]
    assert traces(app.lake, "someone-erased") == []


def test_damage_to_what_must_stay_is_repaired_first(app, capsys):
    app.night("b", users="ann,true,false").does("upkeep")
    [merged] = app.manifest.tables["landed_users"].files
    (app.lake / merged.path).unlink()
    assert app.cli("rollback") == 1
    assert "verify --repair" in capsys.readouterr().err
    assert app.does("verify", "--repair").does("rollback").night().rows(OPTED_OUT) == [("ann",)]


def test_a_cursor_goes_on_from_the_rows_that_stayed(tmp_path):
    def change(statement):
        with closing(sqlite3.connect(tmp_path / "app.db")) as db:
            db.executescript(statement)

    change("CREATE TABLE people (user_id, opted_out, revision); INSERT INTO people VALUES ('ann', 'false', 1)")
    source = '[[sources]]\nkind = "users"\nurl = "sqlite:///app.db"\ntable = "people"\ncursor = "revision"'
    app = App.of(tmp_path, "events").configure(bottom=source).night("a", events="ann,2026-03-01 10:00:00,home")
    change("UPDATE people SET opted_out = 'true', revision = 2")
    app.night().does("rollback")
    change("DELETE FROM people; INSERT INTO people VALUES ('bob', 'true', 3)")
    assert app.night().rows(OPTED_OUT) == [("ann",), ("bob",)]


def test_what_a_later_version_of_a_file_replaced_stays_replaced(tmp_path):
    app = App.of(tmp_path, "activity", "external_factors", more='on_rewrite = "replace"')
    app.night("a", day=9, activity="ann,2026-03-01,30,0", external_factors="ann,2026-03-01,busy")
    app.night("a", day=9, external_factors="ann,2026-03-09,chest pain").does("rollback").night(day=9)
    assert app.rows("SELECT factor FROM external_factors") == [("chest pain",)]


def test_pauses_and_limits_hold_even_while_the_lake_is_behind_their_day(tmp_path):
    def exported():
        rows = map(json.loads, (app.lake / "exports/goals/goals.jsonl").read_text().splitlines())
        return {
            row["user_id"]: (row["goal_met_minutes"], sum(workout["met_minutes"] for workout in row["workouts"]))
            for row in rows
        }

    app = App.of(tmp_path, "activity", "external_factors", "goal_overrides", "goals_given")
    app.night("a", until="goals", activity=";".join(f"{user},2026-03-01,30,0" for user in ("ann", "bob", "cat", "dan")))
    free = exported()
    later = {
        "external_factors": "ann,2026-03-03,chest pain",
        "goal_overrides": "bob,2026-03-04,pause,;cat,2026-03-04,limit,60",
        "goals_given": "dan,2026-03-02,0",
    }
    app.night("b", day=4, until="goals", **later)
    held = exported()
    assert [held[user][0] for user in sorted(held)] == [None, None, 60, None]

    app.does("rollback")
    assert exported() == held
    app.configure(bottom='[goals]\nwarning_words = ["seeing stars"]').night(until="goals").night(day=2, until="goals")
    assert {user: goal for user, (goal, _) in exported().items()} == {user: goal for user, (goal, _) in held.items()}

    app.does("forget", "external_factors-b.csv")
    assert exported()["ann"] == free["ann"]
    app.night("c", day=5, until="goals", goal_overrides="bob,2026-03-05,resume,")
    assert app.rows("SELECT user_id FROM current_goals WHERE status = 'paused'") == [("dan",)]
