import random
import threading
import time
from concurrent.futures import CancelledError
from contextlib import closing

import pytest

from pulsepath.engine.run import Run
from pulsepath.engine.scheduling import Job, Schedule
from tests.lakes import Project, differing


def nothing():
    pass


@pytest.mark.parametrize("side_by_side", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_a_job_follows_its_inputs_and_the_first_error_in_order_is_raised(seed, side_by_side):
    draw, jobs, written, too_early, finished = random.Random(seed), [], set(), [], []
    failing = {number: draw.choice(["write", "check"]) for number in draw.sample(range(30), 3)}

    def job(number):
        inputs, pause = set(draw.sample(range(number), min(number, 2))), draw.random() / 500

        def stage(name):
            time.sleep(pause)
            if failing.get(number) == name:
                raise ValueError(number)

        def write():
            too_early.extend(inputs - written)
            stage("write")
            written.add(number)
            return lambda: stage("check")

        return Job(write, [jobs[earlier] for earlier in inputs])

    with closing(Schedule(side_by_side=side_by_side)) as schedule:
        for number in range(30):
            jobs.append(job(number))
            schedule.add(jobs[-1])
        with pytest.raises(ValueError, match=f"^{min(failing)}$"):
            finished.extend(schedule.finish(each) for each in jobs)
    assert (len(finished), too_early) == (min(failing), [])


def test_a_job_does_not_wait_for_an_unrelated_earlier_one():
    later_is_done = threading.Event()

    def slow():
        assert later_is_done.wait(30)
        return nothing

    with closing(Schedule(side_by_side=True)) as schedule:
        schedule.add(first := Job(slow))
        for _ in range(5):
            schedule.add(Job(lambda: nothing, [first]))
        schedule.add(Job(lambda: later_is_done.set))
        schedule.finish(first)


def test_nothing_starts_after_a_failure():
    with closing(Schedule(side_by_side=True)) as schedule:
        schedule.add(broken := Job(lambda: 1 / 0))
        with pytest.raises(ZeroDivisionError):
            schedule.finish(broken)
        schedule.add(later := Job(lambda: nothing))
        with pytest.raises(CancelledError):
            schedule.finish(later)


@pytest.mark.parametrize(("rows_at_once", "size"), [(10**6, 5), (40, 3), (1, 1)])
def test_shards_that_share_a_plan_give_the_tables_of_a_rebuild(tmp_path, monkeypatch, rows_at_once, size):
    def visits(days, users):
        return [f"user{user},2026-03-{day:02d} 10:{user:02d},home" for day in days for user in users]

    nightly = Project.of_clicks(tmp_path / "nightly", "shards = 5")
    nightly.clicks("a.csv", *visits([1, 2, 4], range(20)))
    nightly.run("--until", "metrics")
    nightly.clicks("b.csv", *visits([5], range(25)), *visits([3], [7]))

    seen, map_shards = set(), Run.map_shards

    def noted(run, *arguments):
        if "sessions" in run.previous:
            seen.add(min(run.shards_at_once, run.shards))
        return map_shards(run, *arguments)

    monkeypatch.setattr(Run, "map_shards", noted)
    monkeypatch.setattr("pulsepath.engine.run._ROWS_IN_ONE_PLAN", rows_at_once)
    nightly.run("--until", "metrics")
    assert seen == {size}
    rebuilt = Project.of_clicks(tmp_path / "rebuilt")
    rebuilt.clicks("a.csv", *visits([1, 2, 4], range(20)), *visits([5], range(25)), *visits([3], [7]))
    names = ["events", "sessions", "user_daily", "user_segments", "feed_health"]
    assert not differing(nightly.tables(names), rebuilt.run("--until", "metrics").tables(names))


def test_builders_that_enter_one_library_by_different_doors_do_not_deadlock(tmp_path, monkeypatch):
    build = "def build(run):\n    run.write({!r}, 'SELECT 1 AS n')\n"
    modules = {
        "tangled/__init__.py": "import time\ntime.sleep(1)\nfrom tangled import part",
        "tangled/part.py": "",
        "by_the_top.py": f"import tangled\n{build.format('by_the_top')}",
        "by_a_part.py": f"import time\ntime.sleep(0.5)\nimport tangled.part\n{build.format('by_a_part')}",
    }
    project = Project.of_clicks(tmp_path / "app")
    for name, code in modules.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("by_the_top", "by_a_part"):
        (folder := project.folder / "tables" / name).mkdir(parents=True)
        (folder / "table.toml").write_text(
            f'step = "ingest"\ngrain = "One row."\nbuilder = "{name}:build"\nupstream = ["events"]\n'
            'key = ["n"]\ncolumns.n = { type = "INTEGER", meaning = "One." }'
        )
    project.clicks("a.csv", "ann,2026-01-05 10:00:00,home")
    assert project.run("--until", "ingest").rows("FROM by_the_top UNION ALL FROM by_a_part") == [(1,), (1,)]
