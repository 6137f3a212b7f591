"""Files that are lost or altered: found, never built on, never an excuse to delete, and mended where they can be."""

import random
import shutil

import duckdb
import pytest

import pulsepath
from pulsepath.lake.store import LocalStore
from tests.lakes import Project, traces

EVENTS = "SELECT user_id, ts FROM events ORDER BY ALL"


@pytest.fixture(scope="module")
def two_nights(tmp_path_factory):
    project = Project.of_clicks(tmp_path_factory.mktemp("two nights"))
    for days in (["2025-08-01", "2025-11-01"], ["2025-11-02"]):
        for day in days:
            project.clicks(f"{day}.csv", *(f"person-{n},{day} 10:00:00,home" for n in range(3)))
        project.run("--until", "sessions")
    return project


@pytest.fixture
def project(two_nights, tmp_path):
    return two_nights.copy(tmp_path / "app")


def oldest_file(project, table):
    return project.lake / min(project.manifest.tables[table].files, key=lambda file: file.first_day).path


def spoil(path, how, rng):
    content = bytearray(path.read_bytes())
    path.unlink()
    if how == "flipped":
        content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    if how != "deleted":
        path.write_bytes(content[: rng.randrange(len(content))] if how == "truncated" else content)


def data_files(project):
    return set(project.lake.glob("data/*/*"))


@pytest.mark.parametrize("lost", [["manifests"], ["manifests", "published.json"], ["manifests/00000002.json"]])
def test_lost_manifests_stop_a_run_and_nothing_is_deleted(project, capsys, lost):
    before = data_files(project)
    for path in (project.lake / name for name in lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    assert [project.cli("run", "--until", "ingest"), project.cli("run", "--until", "ingest")] == [1, 1]
    assert "manifests" in capsys.readouterr().err.splitlines()[-1]
    assert data_files(project) == before


def test_files_that_nothing_vouches_for_stay(project):
    """As when manifests are restored from a backup that is older than the data."""
    (project.lake / "manifests/00000002.json").unlink()
    (project.lake / "published.json").unlink(missing_ok=True)
    unlisted = {
        path for path in data_files(project) if str(path.relative_to(project.lake)) not in project.manifest.paths
    }
    (notes := project.lake / "data/0-notes.txt").write_text("mine")
    project.configure(bottom="[retention]\nversions = 1\nhours = 0").run("--until", "ingest")
    assert project.cli("upkeep") == 0
    assert unlisted and all(path.exists() for path in {*unlisted, notes})


@pytest.mark.parametrize(
    ("table", "how"), [("sessions", "flipped"), ("landed_events", "truncated"), ("landed_events", "deleted")]
)
def test_a_damaged_file_is_named_blocks_a_run_and_is_repaired(project, capsys, table, how):
    before, path = project.tables(["sessions"]), oldest_file(project, table)
    spoil(path, how, random.Random(0))
    assert project.cli("verify") == 1
    assert path.name in capsys.readouterr().out
    assert [project.cli("run"), project.cli("upkeep"), project.cli("status")] == [1, 1, 1]
    said = capsys.readouterr()
    assert path.name in said.out and said.err.count(path.name) >= 2

    assert [project.cli("verify", "--repair"), project.cli("verify")] == [0, 0]
    assert project.tables(["sessions"]) == before


def test_repair_says_what_is_beyond_it(project, capsys):
    (project.folder / "raw/2025-08-01.csv").unlink()
    spoil(oldest_file(project, "landed_events"), "truncated", random.Random(0))
    assert project.cli("verify", "--repair") == 1
    assert "BEYOND REPAIR: 3 row(s) of landed_events, dated between 2025-08-01 and" in capsys.readouterr().out
    assert project.run("--until", "sessions").rows("SELECT count(*) FROM sessions") == [(6,)]


def test_repair_falls_back_to_a_kept_version(project):
    project.clicks("late.csv", "person-9,2025-11-02 10:00:00,home")
    before = project.run("--until", "sessions").rows(EVENTS)
    shutil.rmtree(project.folder / "raw")
    unmerged = project.manifest.paths
    assert project.cli("upkeep") == 0
    merged = project.manifest.paths - unmerged
    assert any("landed_events" in path for path in merged)
    for path in merged:
        (project.lake / path).unlink()
    assert project.cli("verify", "--repair") == 0
    assert project.rows(EVENTS) == before


def test_no_other_writer_gets_in_during_a_repair(project, monkeypatch):
    spoil(oldest_file(project, "sessions"), "flipped", random.Random(0))
    taken, lock = [], LocalStore.lock
    monkeypatch.setattr(LocalStore, "lock", lambda store, name, **how: taken.append(name) or lock(store, name, **how))
    assert project.cli("verify", "--repair") == 0
    assert taken.count("writer") == 1


def test_a_damaged_old_manifest_is_only_a_warning(project, capsys):
    (project.lake / "manifests/00000001.json").write_text("")
    project.clicks("new.csv", "person-1,2025-11-03 10:00:00,home")
    project.run("--until", "ingest")
    assert [project.cli("upkeep"), project.cli("erase", "person-0"), project.cli("verify")] == [0, 0, 1]
    assert "manifests/00000001.json is damaged" in capsys.readouterr().err
    assert traces(project.lake, "person-0") == []


@pytest.mark.parametrize("with_spare", [True, False])
def test_a_rollback_gets_past_a_damaged_newest_manifest(project, capsys, with_spare):
    for name in ["manifests/00000002.json", *["published.json"] * (not with_spare)]:
        (project.lake / name).write_text("")
    assert project.cli("run") == 1
    assert project.cli("rollback", "--to", 1) == 0
    assert "warning: manifests/00000002.json" in capsys.readouterr().err
    assert len(project.rows(EVENTS)) == 6
    assert len(project.run("--until", "ingest").rows(EVENTS)) == 9


def test_damage_does_not_block_an_erasure(project):
    for table in ("sessions", "landed_events"):
        spoil(oldest_file(project, table), "truncated", random.Random(1))
    assert project.cli("erase", "person-0") == 0
    assert traces(project.lake, "person-0") == []
    with pytest.raises(duckdb.Error, match="damaged"):
        project.rows("SELECT count(*) FROM sessions")
    project.cli("verify", "--repair")
    assert project.rows("SELECT count(*), min(user_id) FROM sessions") == [(6, "person-1")]


def test_verify_finds_each_of_100_random_faults_that_a_reader_can_see(project, capsys):
    project.run("--until", "sessions")  # so that the views are those of the copy
    rng, manifest = random.Random(0), project.manifest
    stored = [name for name, state in manifest.tables.items() if state.files and not state.internal]
    query = " UNION ALL ".join(f"SELECT sum(hash(row)) FROM {name} AS row" for name in stored)

    def seen():
        try:
            with pulsepath.connect(project.lake) as ours, duckdb.connect(project.lake / "pulsepath.duckdb", True) as db:
                linked = [
                    sorted(path.read_bytes() for path in project.lake.glob(f"tables/{name}/*")) for name in stored
                ]
                return ours.execute(query).fetchall(), db.execute(query).fetchall(), linked
        except Exception:
            return None

    whole, visible = seen(), 0
    assert whole
    folders = ["data/*/*", "manifests/*", "*.*", "versions/*/*.duckdb"]
    files = sorted(path for pattern in folders for path in project.lake.glob(pattern))
    for _ in range(100):
        path = rng.choice(files)
        content = path.read_bytes()
        spoil(path, rng.choice(["flipped", "truncated", "deleted"]), rng)
        if seen() != whole:
            visible += 1
            assert project.cli("verify") == 1, path
        path.write_bytes(content)
    assert project.cli("verify") == 0
    assert visible >= 20
