"""What is kept from night to night for the features, and a sample that is far smaller than the history."""

from dataclasses import replace
from datetime import timedelta

import pytest

from pulsepath.churn.features import Features
from pulsepath.engine.draft import Request
from pulsepath.engine.night import Night
from pulsepath.engine.units import open_run
from tests.churn.planted import DAY, K, ago, events, logins
from tests.sandbox import Sandbox

LOGINS = logins(600, seed=2)


def test_a_small_sample_is_the_start_of_a_large_one_and_its_chances_add_up(tmp_path):
    sandbox = Sandbox(tmp_path, checks=False).put("events", events(LOGINS))
    spells = [
        {"feed": "events", "user_id": user, "first_day": first, "last_day": first + timedelta(days=3)}
        for user, days in LOGINS.items()
        if (first := max(days) + timedelta(days=2)) < DAY - timedelta(days=3)
    ]
    sandbox.put("unobserved_spells", spells).build("past_references", "login_traits", day=DAY)
    draft = Night(sandbox.config, sandbox.store, Request(DAY), "test").prepare()

    def sample(run, most):
        churn = run.config.churn.model_copy(update={"max_training_rows": most})
        with replace(run, config=run.config.model_copy(update={"churn": churn})).opened() as capped:
            return Features(K, [], []).risk_sample(capped, DAY)[0].about.set_index(["user_id", "day"])

    with open_run(draft, draft.catalog.unit_of("churn_risk")) as run:
        small, large, whole = (sample(run, most) for most in (1_000, 15_000, 1_000_000))
    assert (len(small), len(large)) == (1_000, 15_000)
    assert small.index.isin(large.index).all()
    assert (whole["chance_drawn"] == 1).all()
    assert (1 / small["chance_drawn"]).sum() == pytest.approx(len(whole), rel=0.1)


def test_past_references_equal_a_rebuild_when_a_segment_is_new(tmp_path):
    def counts(segment, days):
        row = {"activity": "login", "breakdown": "segment", "segment": segment, "users": 40, "gap_squares": 40}
        return [row | {"day": day, "gap_days": 1 + day.toordinal() % 9} for day in days]

    old, new = counts("north", ago(*range(3, 90))), counts("south", ago(1))
    nightly = Sandbox(tmp_path / "nightly", checks=False).put("gap_counts", old)
    nightly.build("past_references", day=DAY - timedelta(days=3))
    nightly.put("gap_counts", new, append=True).build("past_references", day=DAY)
    rebuilt = Sandbox(tmp_path / "rebuilt", checks=False).put("gap_counts", old + new).build("past_references", day=DAY)
    rows = nightly.rows("FROM past_references ORDER BY ALL")
    assert rows == rebuilt.rows("FROM past_references ORDER BY ALL")
    assert {row[0] for row in rows} == {"north", "south"}
