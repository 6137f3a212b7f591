"""Random operations, some of them killed, against a model of which rows should exist.

PULSEPATH_STEPS=2000 makes it a long test, and PULSEPATH_SEED picks other histories. Only the first lake's tables are
also checked by Great Expectations, which takes half of the time.
"""

import itertools
import os
import random
import shutil
from dataclasses import dataclass, replace
from datetime import datetime

from pulsepath.lake.erasure import salted_hash
from tests.lakes import CLICKS_CONFIG, Project, killed, traces

STEPS_A_LAKE = 40


@dataclass(frozen=True)
class Version:
    files: frozenset = frozenset()
    forgotten: frozenset = frozenset()
    left_out: frozenset = frozenset()
    """Users whom its tables were built without."""
    hidden: frozenset = frozenset()


class World:
    def __init__(self, folder, rng):
        self.project, self.rng = Project.of_clicks(folder), rng
        self.users = [f"person-{letter}" for letter in "abcdefghij"]
        self.contents, self.erased, self.excluded = {}, set(), frozenset()
        self.versions = {0: Version()}
        self.exclude()
        self.deliver()
        self.run()

    @property
    def now(self):
        return self.versions[max(self.versions)]

    def deliver(self):
        """A file of any days, so often a late one, that repeats some rows of another."""
        rng, name = self.rng, f"{len(self.contents)}.csv"
        rows = {(rng.choice(self.users), datetime(2026, 1, rng.randint(1, 4), rng.randrange(24))) for _ in range(6)}
        rows |= set(rng.choice([[], *map(sorted, self.contents.values())])[:2])
        self.contents[name] = rows | {("keeper", datetime(2026, 1, 4, 0, len(self.contents)))}
        self.project.clicks(name, *(f"{user},{time},home" for user, time in sorted(self.contents[name])))

    def archive(self):
        for file in sorted(self.project.folder.glob("raw/*"))[:-1]:
            file.unlink()

    def exclude(self):
        self.excluded = frozenset(self.rng.sample(self.users, self.rng.choice([0, 1, 2])))
        patterns = [user.replace("person", "*") for user in sorted(self.excluded)]
        settings = f"[ingest]\nexclude_users = {patterns}\n[retention]\nversions = 3\nhours = 0\n"
        self.project.config_path.write_text(settings + CLICKS_CONFIG)

    def run(self):
        present = {file.name for file in self.project.folder.glob("raw/*")} - self.now.forgotten
        self.attempt(["run", "--until", "sessions"], self.rebuilt(files=self.now.files | present))

    def forget(self):
        if len(self.now.files) > 1:
            name = self.rng.choice(sorted(self.now.files))
            after = self.rebuilt(files=self.now.files - {name}, forgotten=self.now.forgotten | {name})
            self.attempt(["forget", f"raw/{name}"], after)

    def rollback(self):
        version = self.rng.choice([manifest.version for manifest in self.project.manifests])
        target = self.versions[version]
        forgotten = target.forgotten | (self.now.forgotten - target.files)
        self.attempt(["rollback", "--to", version], replace(target, forgotten=forgotten, hidden=self.now.hidden))

    def erase(self):
        user = self.rng.choice(self.users)
        finished = self.attempt(["erase", user], self.now, exits=(0, 1))
        journal = self.project.lake / "erasing.json"
        if finished or (user in journal.read_text() if journal.exists() else self.is_kept_out(user)):
            self.erased.add(user)

    def upkeep(self):
        self.attempt(["upkeep"], self.now)

    def rebuilt(self, **changes):
        return replace(self.now, left_out=self.excluded, hidden=self.excluded, **changes)

    def is_kept_out(self, user):
        return salted_hash(self.project.manifest.salt, user) in self.project.manifest.erased

    def attempt(self, command, outcome, exits=(0,)):
        """A killed command either published its version or did not. Any command first finishes a killed erasure."""
        changes, before = itertools.count(), self.now
        fatal = self.rng.choice([None, None, self.rng.randrange(8), self.rng.randrange(40)]) if before.files else None
        with killed(at=lambda _: next(changes) == fatal, just_after=self.rng.random() < 0.5) as deaths:
            assert self.project.cli(*command) in exits, command
        newest = self.project.manifest
        for version in range(max(self.versions) + 1, newest.version + 1):
            assert newest.kind != "failure"
            self.versions[version] = outcome if version == newest.version and newest.kind != "erasure" else before
        assert deaths or self.now == outcome or command[0] == "run", command
        return not deaths

    def check(self):
        unfinished = (self.project.lake / "erasing.json").exists()
        doubtful = self.erased if unfinished else set()
        gone = self.erased | self.now.left_out | self.now.hidden
        expected = {row for name in self.now.files for row in self.contents[name] if row[0] not in gone}
        events = [row for row in self.project.rows("SELECT user_id, ts FROM events") if row[0] not in doubtful]
        assert sorted(events) == sorted(expected)
        in_sessions = self.project.rows("SELECT user_id, sum(n_events) FROM sessions GROUP BY ALL")
        assert sum(n for user, n in in_sessions if user not in doubtful) == len(expected)


def test_the_lake_holds_the_rows_that_it_should(tmp_path, monkeypatch):
    steps, seed = int(os.environ.get("PULSEPATH_STEPS", "20")), int(os.environ.get("PULSEPATH_SEED", "0"))
    moves = ["deliver", "run"] * 3 + ["archive", "exclude", "forget", "rollback", "erase", "upkeep"]
    for lake, first in enumerate(range(0, steps, STEPS_A_LAKE), seed):
        rng = random.Random(lake)
        world = World(tmp_path / str(lake), rng)
        for step in range(first, min(first + STEPS_A_LAKE, steps)):
            move = rng.choice(moves)
            print(f"seed {lake}, step {step}: {move}")
            getattr(world, move)()
            world.check()
        assert world.project.cli("upkeep") == world.project.cli("verify") == 0
        assert [traces(world.project.lake, user) for user in world.erased] == [[]] * len(world.erased)
        shutil.rmtree(world.project.folder)
        monkeypatch.setattr("pulsepath.engine.units.audit", lambda run, unit: [])
